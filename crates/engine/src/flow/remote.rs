//! What a member on another server needs that one here does not.

use std::time::Duration;

use baton_a2a::{Client, Trace};
use baton_model::Result;
use baton_model::a2a::Part;
use baton_model::attempt::{Attempt, AttemptStatus};
use baton_model::brief;
use baton_model::context::SharedContext;
use baton_model::error::Code;
use baton_model::flow::{Run, Stage};
use baton_model::packet::MAX_ATTACHMENT;
use baton_model::runtime::Runtime;
use baton_model::task::TaskDetail;
use baton_runner::runtime::{Errand, Session};
use baton_runner::workspace::Workspace;

use super::Job;

const CANCELING: Duration = Duration::from_secs(10);

impl Job {
    pub(super) async fn call_remote(
        &self,
        run: &Run,
        attempt: &Attempt,
        workspace: &Workspace,
        detail: &TaskDetail,
        context: &SharedContext,
    ) -> Result<Session> {
        let (mut changes, mut files, mut room) = (Vec::new(), Vec::new(), MAX_ATTACHMENT as i64);
        if let Some(handoff) = &run.handoff {
            changes = self.mirror(run).await?.diff(&handoff.base, &handoff.commit).await?;
        }
        for revision in detail.packet.attachments() {
            room -= revision.size;
            if room >= 0 {
                let (_, bytes) =
                    self.scope.content(self.task, &revision.part, Some(revision.revision)).await?;
                files.push(Part::of_file(&revision.part.to_string(), &bytes));
            }
        }
        let brief = self.scope.mask(brief::for_remote(run, detail, context, &changes)).await?;
        Ok(Session::remote(Errand {
            address: self.scope.address_of(&run.team.members[run.holder]).await?,
            brief,
            files,
            conversation: attempt.conversation.clone(),
            checkout: workspace.checkout(),
        }))
    }

    /// Cancels the remote task of an attempt that is not going to be picked up again.
    pub(super) async fn call_off_remote(&self, run: &Run) -> Result<()> {
        if run.team.members.iter().all(|it| it.runtime() != Runtime::A2a) {
            return Ok(());
        }
        let last = self.scope.read().await?.last_attempt(self.scope.project.id, self.task).await?;
        let goes_on = |it: &Attempt| {
            matches!(run.stage, Stage::Working { .. })
                && it.turn == run.turn
                && run.drive().0 == Runtime::A2a
        };
        let Some(mut attempt) =
            last.filter(|it| it.status != AttemptStatus::Finished && !goes_on(it))
        else {
            return Ok(());
        };
        let member = run.team.members.iter().find(|it| it.id == attempt.member);
        let Some((member, task)) =
            member.zip(attempt.conversation.as_mut().and_then(|it| it.task.take()))
        else {
            return Ok(());
        };
        let cancel = async {
            Client::connect(&self.scope.address_of(member).await?, Trace::default())
                .await?
                .cancel(&task)
                .await
        };
        let problem = match tokio::time::timeout(CANCELING, cancel).await {
            Ok(outcome) => outcome
                .err()
                .filter(|it| ![Code::Conflict, Code::NotFound].contains(&it.code))
                .map(|it| it.detail),
            Err(_) => Some("it did not answer".to_owned()),
        };
        let mut tx = self.scope.write().await?;
        tx.save_attempt(&mut attempt).await?;
        if let Some(problem) = problem {
            let text = format!(
                "{} may still be at work, on its task {task}, which could not be canceled: {problem}.",
                member.id
            );
            tx.remark(self.task, text)?;
        }
        tx.commit().await
    }
}
