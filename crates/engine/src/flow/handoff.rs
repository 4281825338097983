//! Making a handoff of a commit: a member's own, or that of several members' work combined.

use baton_model::Result;
use baton_model::attempt::Report;
use baton_model::chain::{FILES_NAMED, Handoff};
use baton_model::error::Error;
use baton_model::flow::{Input, Run};
use baton_model::packet::Part;
use baton_model::proof::bears_on_checks;

use super::Job;
use crate::Scope;
use crate::store::Tx;

impl Scope {
    /// From the run's holder, and not yet numbered. The inner error is the commit's own fault.
    pub(crate) async fn draft_handoff(
        &self,
        task: i64,
        run: &Run,
        commit: String,
        report: Report,
    ) -> Result<Result<Handoff, String>> {
        let (project, mirror) = (self.project.id, self.code(&run.target).await?);
        let tip = self.refresh(&run.target).await?;
        let Some(base) = mirror.base(&commit, run.latest_base(), &tip).await? else {
            return Ok(Err(format!("its commit shares no history with {}", run.target)));
        };
        let (changes, altered) =
            tokio::try_join!(mirror.changes(&base, &commit), mirror.altered(&base, &commit))?;
        if let Some(folder) = mirror.nested_repository(&commit, &changes).await? {
            let folder = folder.display();
            return Ok(Err(format!(
                "{folder} is a git repository of its own, so its files were not committed. \
                 Remove `{folder}/.git`, and run `git rm --cached {folder}`"
            )));
        }
        let mut left_out = Vec::new();
        for other in &run.unmerged {
            if !mirror.is_ancestor(other, &commit).await? {
                left_out.push(other.clone());
            }
        }
        let files = changes.keys().filter(|path| !path.starts_with(&run.packet_folder));
        let files: Vec<String> =
            files.take(FILES_NAMED).map(|it| it.to_string_lossy().into_owned()).collect();
        if let Some((outcome, file)) = report.outcome.zip(files.first()) {
            return Ok(Err(format!(
                "it reported the outcome {outcome}, and yet {file} is changed. Undo the changes, or hand them off with no outcome"
            )));
        }
        let checks = [run.checks(), run.merge_checks()].concat();

        if commit != run.head && commit != base {
            self.keep_commit(task, &run.target, &commit, Some(&base)).await?;
        }

        let mut db = self.read().await?;
        Ok(Ok(Handoff {
            id: 0,
            from: run.member_name(run.holder).to_owned(),
            objective: db.task(project, task).await?.title,
            report,
            commit,
            target: run.target.clone(),
            base,
            empty: files.is_empty(),
            files,
            changed_checks: altered
                .into_iter()
                .filter(|path| bears_on_checks(path, &checks))
                .take(FILES_NAMED)
                .collect(),
            left_out,
            contract_revision: db.packet(project, task).await?.base(&Part::CONTRACT),
        }))
    }
}

impl Tx {
    pub fn number_handoff(&mut self, input: &mut Input) {
        if let Input::HandedOff(handoff)
        | Input::HandedBack(handoff)
        | Input::Combined { handoff, .. } = input
        {
            handoff.id = self.next_id(|last| &mut last.handoff);
        }
    }
}

impl Job {
    pub(super) async fn combine(&self, run: &Run) -> Result<()> {
        let mirror = self.scope.project.mirror_of(&run.target)?;
        let (commit, conflicts) = mirror.combine(&run.head, &run.to_combine).await?;
        let handoff = self.scope.draft_handoff(self.task, run, commit, Report::default()).await?;
        let mut input = Input::Combined { handoff: handoff.map_err(Error::conflict)?, conflicts };
        let mut tx = self.scope.write().await?;
        tx.number_handoff(&mut input);
        self.scope.advance(&mut tx, self.task, Some(self.fence), input).await?;
        tx.commit().await
    }
}
