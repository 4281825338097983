//! Starts a member's process, with its workspace and its brief.

use baton_model::attempt::Attempt;
use baton_model::brief::Brief;
use baton_model::environment::Environment;
use baton_model::flow::{PLAIN_FOLDER, Run};
use baton_model::project::Settings;
use baton_model::runtime::Runtime;
use baton_model::{Error, Result, text};
use baton_runner::machine::Tenant;
use baton_runner::outpost::{Bytes, Preparation, Prepared, SeatAt, Stock};
use baton_runner::runtime::{Charge, Session};
use baton_runner::workspace::Workspace;

use super::Job;
use super::files::Files;
use super::placement::Slot;

/// Says which attempt last worked in a checkout.
const ATTEMPT: &str = "attempt";

/// Where an attempt works.
pub(super) struct Place {
    /// For one on a runner, it holds only a copy of the packet.
    pub workspace: Workspace,
    pub seat: Option<SeatAt>,
}

/// What Baton puts into a checkout that stays out of its commits.
pub fn private_paths<'a>(run: &'a Run, settings: &'a Settings) -> Vec<&'a str> {
    run.private_paths().into_iter().chain(settings.copies.iter().map(String::as_str)).collect()
}

impl Job {
    pub(super) fn workspace(&self, run: &Run, settings: &Settings) -> Workspace {
        self.scope.site(&self.starter(run), settings).members_workspace(&Tenant::of(self.task, run))
    }

    pub(super) fn place(&self, run: &Run, settings: &Settings, slot: &Slot, attempt: i64) -> Place {
        let Some(connection) = &slot.runner else {
            return Place { workspace: self.workspace(run, settings), seat: None };
        };
        let copy = self.scope.project.passing_folder().join(format!("attempt-{attempt}"));
        let workspace = self.scope.site(&Environment::new(), settings).bare_workspace(copy);
        Place { workspace, seat: Some(self.scope.seat_at(connection, self.task, attempt)) }
    }

    /// Another server may have led the project then.
    pub(super) async fn has_checkout_of(&self, run: &Run, attempt: &Attempt) -> Result<bool> {
        let workspace = self.workspace(run, &self.scope.settings().await?);
        Ok(workspace.read_aside(ATTEMPT) == Some(attempt.id.to_string().into()))
    }

    /// `variables` are for a runner to give its member.
    async fn prepare(
        &self,
        run: &Run,
        place: &Place,
        settings: &Settings,
        variables: Environment,
    ) -> Result<Prepared> {
        let (mirror, private) = (self.mirror(run).await?, private_paths(run, settings));
        // The first turn starts from a mirror that was refreshed as the run began.
        if run.handoff.is_some() {
            self.scope.refresh(&run.target).await?;
        }
        let bench = self.scope.bench(self.task, run, run.latest_base()).await?;
        let Some(seat) = &place.seat else {
            let is_resumed =
                place.workspace.prepare(&mirror, &run.head, run.turn, &private).await?;
            let set_up_failure = match run.drive().0 {
                Runtime::A2a => None,
                _ => bench.set_up()?.run_once(&place.workspace, &run.head, run.turn).await?,
            };
            return Ok(Prepared { is_resumed, set_up_failure });
        };
        let stock =
            Stock { project: seat.id.project.clone(), of_plain_folder: run.target == PLAIN_FOLDER };
        let commits = [&run.head, run.latest_base()].into_iter().chain(&run.unmerged);
        seat.link.stock(stock.clone(), &mirror, &Vec::from_iter(commits.cloned())).await?;
        let folder = bench.set_up()?.folder;
        let copy =
            |path: &String| Some((path.clone(), Bytes(std::fs::read(folder.join(path)).ok()?)));
        let preparation = Preparation {
            stock,
            project: self.scope.project.name.clone(),
            tenant: Tenant::of(self.task, run),
            settings: settings.clone(),
            variables,
            servers_data: self.scope.engine.0.machine.secrets(),
            copies: settings.copies.iter().filter_map(copy).collect(),
            packet_folder: run.packet_folder.clone(),
            private: private.into_iter().map(String::from).collect(),
            base: run.latest_base().clone(),
            head: run.head.clone(),
            turn: run.turn,
        };
        seat.prepare(preparation).await
    }

    pub(super) async fn start<'a>(
        &'a self,
        run: &'a Run,
        attempt: &Attempt,
        place: &'a Place,
        settings: &Settings,
        variables: Environment,
    ) -> Result<(Session, Files<'a>)> {
        let (project, workspace) = (self.scope.project.id, &place.workspace);
        let Prepared { is_resumed, set_up_failure } =
            self.prepare(run, place, settings, variables).await?;
        let trouble = set_up_failure.map(|failure| {
            let (command, output) =
                (text::headline(&failure.command, 200), text::tail(&failure.output, 2000));
            format!("the set-up command `{command}` failed: {output}")
        });
        // Otherwise the team's own work may have caused it, and so may mend it.
        if let Some(trouble) = trouble.as_ref().filter(|_| run.head == run.base) {
            return Err(Error::invalid(trouble));
        }
        let files = Files::open(self, run, place).await?;
        workspace.write_aside(ATTEMPT, attempt.id.to_string().as_bytes())?;
        let (detail, context) =
            (self.scope.task(self.task).await?, self.scope.context(self.task).await?);
        if run.drive().0 == Runtime::A2a {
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
        let mut brief = Brief::new(run, &detail, &context, is_resumed.then_some(&heard));
        brief.assignment.extend(
            trouble.map(|trouble| format!("\n## Your checkout is not set up\n\n{trouble}\n")),
        );
        let (runtime, model) = run.drive();
        let charge = Charge {
            member: run.team.members[run.holder].clone(),
            runtime,
            model: model.map(String::from),
            role: run.roles[run.holder].clone(),
            brief,
            usd_left: self.share_of_money(run).await?,
            conversation: attempt.conversation.clone(),
        };
        let session = match &place.seat {
            Some(seat) => seat.start(charge).await?,
            None => Session::start(
                workspace,
                &charge,
                &self.scope.engine.0.machine.inherited(&self.starter(run), runtime),
            )?,
        };
        Ok((session, files))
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
        let share = (root.usd_left() / in_run as f64).min(of_the_day);
        Ok(run.accounts_in(&root).iter().map(|it| it.usd_left()).fold(share, f64::min).max(0.001))
    }
}
