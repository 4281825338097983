//! Runs checks, and finds out whose fault a failure is.

use std::path::PathBuf;
use std::sync::Arc;

use baton_model::Result;
use baton_model::environment::Environment;
use baton_model::flow::{Delivery, Run};
use baton_model::project::Settings;
use baton_model::proof::{Cause, CheckResult};
use baton_runner::checks;
use baton_runner::git::Mirror;
use baton_runner::set_up::SetUp;
use baton_runner::workspace::Workspace;

use crate::Scope;
use crate::store::hash;

/// Where the code of commits that build on one base is run.
pub(crate) struct Bench<'a> {
    pub scope: &'a Scope,
    pub mirror: Arc<Mirror>,
    pub settings: Settings,
    pub starter: Arc<Environment>,
    /// A commit of the target branch.
    pub base: String,
    pub folder: PathBuf,
}

impl Scope {
    pub(crate) async fn bench(&self, task: i64, run: &Run, base: &str) -> Result<Bench<'_>> {
        let mut settings = self.settings().await?;
        // A rehearsal runs nothing of the project's own.
        if run.delivery == Delivery::Rehearsal {
            (settings.set_up, settings.copies) = Default::default();
        }
        if !settings.copies.is_empty() {
            self.renew_masks().await?;
        }
        Ok(Bench {
            scope: self,
            mirror: self.code(&run.target).await?,
            settings,
            starter: self.project.starter(run),
            base: base.to_owned(),
            folder: self.project.run_folder(task, run).join("checks"),
        })
    }
}

impl Bench<'_> {
    pub fn workspace(&self, folder: PathBuf) -> Workspace {
        self.scope.site(&self.starter, &self.settings).bare_workspace(folder)
    }

    pub fn set_up(&self) -> Result<SetUp<'_>> {
        Ok(SetUp {
            folder: self.scope.project.mirror()?.origin.path.clone(),
            copies: &self.settings.copies,
            command: &self.settings.set_up,
            mirror: &self.mirror,
            base: &self.base,
            cache: &self.scope.project.set_up_cache,
            bare_workspace: Box::new(|folder| self.workspace(folder)),
        })
    }

    /// Each failure comes with its cause. Those among `asked_for` are what the work was to put
    /// right, so their failing on the base says nothing.
    pub async fn judge(
        &self,
        commit: &str,
        commands: &[String],
        asked_for: &[String],
    ) -> Result<Vec<CheckResult>> {
        if let Some(known) =
            self.known(commit, commands).await?.filter(|all| all.iter().all(|it| it.passed))
        {
            return Ok(known);
        }
        let mut results = self.run_twice(commit, commands).await?;
        for result in results.iter_mut().filter(|it| !it.passed && it.cause.is_none()) {
            result.cause = asked_for.contains(&result.command).then_some(Cause::New);
        }
        self.compare_with_base(commands, &mut results).await.map(|()| results)
    }

    /// One run at most, and none if these files have had one.
    pub async fn glance(&self, commit: &str, commands: &[String]) -> Result<Vec<CheckResult>> {
        if let Some(known) = self.known(commit, commands).await? {
            return Ok(known.into_iter().map(|it| CheckResult { cause: None, ..it }).collect());
        }
        let results = self.run_once(commit, commands).await?;
        self.remember(commit, commands, &results).await.map(|()| results)
    }

    /// Gives a cause to each failure that has none.
    pub async fn compare_with_base(
        &self,
        commands: &[String],
        results: &mut [CheckResult],
    ) -> Result<()> {
        let is_open = |it: &CheckResult| !it.passed && it.cause.is_none();
        let Some(needed) = up_to_last(commands, results, is_open) else { return Ok(()) };
        // Many runs meet the same failure at once, and one look serves them all.
        let _alone = self.scope.project.checking_base.lock().await;
        // A failure that reads otherwise may have been an outage, and so be over.
        let has_a_twin = |old: &CheckResult| {
            results.iter().any(|it| it.command == old.command && (it.passed || it.reads_like(old)))
        };
        let on_base =
            match self.known(&self.base, needed).await?.filter(|all| !all.iter().any(is_open)) {
                Some(known)
                    if known.iter().filter(|it| it.cause == Some(Cause::Base)).all(has_a_twin) =>
                {
                    known
                }
                Some(_) => {
                    self.settle(&self.base, needed, self.run_once(&self.base, needed).await?)
                        .await?
                }
                None => self.run_twice(&self.base, needed).await?,
            };
        for result in results.iter_mut().filter(|it| is_open(it)) {
            let failed = |it: &&CheckResult| {
                it.command == result.command && !it.passed && it.cause != Some(Cause::Flaky)
            };
            result.base_output = on_base.iter().find(failed).map(|it| it.output.clone());
            result.cause =
                Some(if result.base_output.is_some() { Cause::Base } else { Cause::New });
        }
        Ok(())
    }

    /// A second run follows a failure. One that passes then is flaky, and the rest get no cause yet.
    pub async fn run_twice(&self, commit: &str, commands: &[String]) -> Result<Vec<CheckResult>> {
        let mut results = self.run_once(commit, commands).await?;
        let mut stumble = None;
        while let Some(needed) = up_to_last(commands, &results, |it| !it.passed) {
            let again = self.run_once(commit, needed).await?;
            if let [failure @ CheckResult { is_set_up: true, .. }] = &results[..]
                && !again.iter().any(|it| it.is_set_up)
            {
                // That was the checks' first run.
                stumble = Some(CheckResult { cause: Some(Cause::Flaky), ..failure.clone() });
                results = again;
                continue;
            }
            for result in results.iter_mut().filter(|it| !it.passed) {
                result.cause = again
                    .iter()
                    .any(|it| it.command == result.command && it.passed)
                    .then_some(Cause::Flaky);
            }
            break;
        }
        self.settle(commit, commands, stumble.into_iter().chain(results).collect()).await
    }

    /// Has whatever is later built on these files find their failures already there.
    async fn settle(
        &self,
        commit: &str,
        commands: &[String],
        results: Vec<CheckResult>,
    ) -> Result<Vec<CheckResult>> {
        let as_base = |it: &CheckResult| CheckResult {
            cause: it.cause.or((!it.passed).then_some(Cause::Base)),
            ..it.clone()
        };
        self.remember(commit, commands, &Vec::from_iter(results.iter().map(as_base)))
            .await
            .map(|()| results)
    }

    async fn run_once(&self, commit: &str, commands: &[String]) -> Result<Vec<CheckResult>> {
        let engine = &self.scope.engine;
        let (_awake, _slot) = (engine.stay_awake(), engine.0.check_slots.acquire().await);
        let mut workspace = self.workspace(self.folder.clone());
        workspace.lend_ports()?;
        let results = checks::run(&workspace, commit, &self.set_up()?, commands).await;
        workspace.clear().await?;
        self.scope.mask(results?).await
    }

    /// One for each command. A check may need what those before it did, so they are part of it.
    async fn keys(&self, commit: &str, commands: &[String]) -> Result<Vec<String>> {
        let mut key =
            format!("{} {}", self.mirror.tree(commit).await?, self.set_up()?.fingerprint());
        let next = |command| {
            key = hash(format!("{key} {command}"));
            key.clone()
        };
        Ok(commands.iter().map(next).collect())
    }

    async fn known(&self, commit: &str, commands: &[String]) -> Result<Option<Vec<CheckResult>>> {
        if commands.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let (keys, mut results) = (self.keys(commit, commands).await?, Vec::new());
        let mut db = self.scope.read().await?;
        for key in keys {
            match db.check_result(self.scope.project.id, &key, self.scope.engine.now()).await? {
                Some(result) => results.push(CheckResult { reused: true, ..result }),
                None => return Ok(None),
            }
        }
        Ok(Some(results))
    }

    async fn remember(
        &self,
        commit: &str,
        commands: &[String],
        results: &[CheckResult],
    ) -> Result<()> {
        if commands.iter().eq(results.iter().map(|it| &it.command)) {
            let (keys, mut tx) = (self.keys(commit, commands).await?, self.scope.write().await?);
            for (key, result) in keys.iter().zip(results) {
                tx.save_check_result(key, result).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

/// The commands that have to be run to reach each such result. For the set-up's, that is all.
fn up_to_last<'a>(
    commands: &'a [String],
    results: &[CheckResult],
    is_meant: impl Fn(&CheckResult) -> bool,
) -> Option<&'a [String]> {
    let last = results.iter().rfind(|it| is_meant(it))?;
    Some(
        commands.iter().rposition(|it| *it == last.command).map_or(commands, |at| &commands[..=at]),
    )
}
