//! Starts a member's process, with its workspace and its brief.

use baton_model::Result;
use baton_model::attempt::Attempt;
use baton_model::brief::Brief;
use baton_model::environment::Environment;
use baton_model::flow::Run;
use baton_model::project::Settings;
use baton_model::runtime::Runtime;
use baton_model::{Error, text};
use baton_runner::git::Identity;
use baton_runner::runtime::{Assignment, Session};
use baton_runner::workspace::Workspace;

use super::Job;
use super::files::Files;

/// Says which turn the checkout was set up for.
const SET_UP: &str = "set-up";

/// What Baton puts into a checkout that stays out of its commits.
pub fn private_paths<'a>(run: &'a Run, settings: &'a Settings) -> Vec<&'a str> {
    run.private_paths().into_iter().chain(settings.copies.iter().map(String::as_str)).collect()
}

impl Job {
    /// Its environment lacks what ends with an attempt.
    pub(super) fn workspace(&self, run: &Run, settings: &Settings) -> Workspace {
        self.workspace_for(run, &self.starter(run), settings)
    }

    pub(super) fn workspace_for(
        &self,
        run: &Run,
        starter: &Environment,
        settings: &Settings,
    ) -> Workspace {
        let (member, runtime) = (&run.team.members[run.holder], run.drive().0);
        let mut variables = self.scope.member_environment(&member.id, starter, runtime);
        let (task, identity) = (self.task.to_string(), Identity::of(&member.id));
        let own = [
            ("BATON_TASK", task.as_str()),
            // Nobody is there to type a passphrase or close an editor.
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "commit.gpgsign"),
            ("GIT_CONFIG_VALUE_0", "false"),
            ("GIT_EDITOR", "true"),
        ];
        variables.extend(
            own.into_iter()
                .chain(identity.variables())
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        let root = self.scope.project.member_folder(self.task, run);
        // One role's secrets must not be left where another's member lives.
        let home =
            self.scope.project.home_of(&format!("{}/{}", run.roles[run.holder].name, member.id));
        self.scope.workspace(root, home, runtime, variables, settings)
    }

    pub(super) async fn start<'a>(
        &'a self,
        run: &'a Run,
        attempt: &Attempt,
        workspace: &'a Workspace,
        settings: &Settings,
    ) -> Result<(Session, Files<'a>)> {
        let (project, mirror) = (self.scope.project.id, self.scope.project.mirror_of(&run.target)?);
        // The first turn starts from a mirror that was refreshed as the run began.
        if run.handoff.is_some() {
            self.scope.refresh(&run.target).await?;
        }
        let resumed =
            workspace.prepare(&mirror, &run.head, run.turn, &private_paths(run, settings)).await?;
        let is_remote = run.drive().0 == Runtime::A2a;
        let trouble = if is_remote { None } else { self.set_up_once(run, workspace).await? };
        let files = Files::open(self, run, workspace).await?;
        let (detail, context) =
            (self.scope.task(self.task).await?, self.scope.context(self.task).await?);
        if is_remote {
            return Ok((
                self.call_remote(run, attempt, workspace, &detail, &context).await?,
                files,
            ));
        }
        let mut db = self.scope.read().await?;
        let mut heard = Vec::new();
        for attempt in detail.attempts.iter().filter(|it| it.turn == run.turn) {
            heard.extend(db.messages(project, &attempt.heard).await?);
        }
        drop(db);
        let mut brief = Brief::new(run, &detail, &context, resumed.then_some(&heard));
        brief.assignment.extend(
            trouble.map(|trouble| format!("\n## Your checkout is not set up\n\n{trouble}\n")),
        );
        let (runtime, model) = run.drive();
        let assignment = Assignment {
            member: &run.team.members[run.holder],
            runtime,
            model,
            role: &run.roles[run.holder],
            brief: &brief,
            usd_left: self.share_of_money(run).await?,
            conversation: attempt.conversation.clone(),
            users: &self.scope.inherited(&self.starter(run), runtime),
        };
        Ok((Session::start(workspace, &assignment)?, files))
    }

    /// Returns a failure that the team's own work may have caused, and so may mend.
    async fn set_up_once(&self, run: &Run, workspace: &Workspace) -> Result<Option<String>> {
        let turn = run.turn.to_string().into_bytes();
        if workspace.read_aside(SET_UP).as_ref() == Some(&turn) {
            return Ok(None);
        }
        let bench = self.scope.bench(self.task, run, run.latest_base()).await?;
        let Some(failure) = bench.set_up()?.run(workspace, &run.head).await? else {
            return workspace.write_aside(SET_UP, &turn).map(|_| None);
        };
        let output = text::tail(&failure.output, 2000);
        let trouble = format!(
            "the set-up command `{}` failed: {output}",
            text::headline(&failure.command, 200)
        );
        if run.head == run.base { Err(Error::invalid(trouble)) } else { Ok(Some(trouble)) }
    }

    /// Those who work side by side each get a part, since a cost is known only once it is spent.
    async fn share_of_money(&self, run: &Run) -> Result<f64> {
        let (mut db, project) = (self.scope.read().await?, self.scope.project.id);
        let ((settings, today), in_project) = (
            db.budget(project, self.scope.engine.now()).await?,
            db.count_busy_runs(project).await?,
        );
        drop(db);
        let root = self.root(run).await?;
        let in_run = root.live_branches().count().clamp(1, root.allowance.parallel as usize);
        let of_the_day = (settings.daily_usd - today.usd.unwrap_or(0.0)) / in_project.max(1) as f64;
        let own = root.account_of(&run.spender()).usd_left();
        Ok((root.usd_left() / in_run as f64).min(of_the_day).min(own).max(0.001))
    }
}
