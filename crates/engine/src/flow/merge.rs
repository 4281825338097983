//! The merging stage: build the merge in the mirror, check it, then land it when that is safe.

use std::time::Duration;

use baton_model::chain::{Action, Handoff};
use baton_model::flow::{Input, Progress, Run};
use baton_model::{Error, Result};
use baton_runner::git::{Identity, Merge};

use super::Job;

/// Nothing tells us when the user tidies up, so we look: often at first, then less so.
const FIRST_LOOK: Duration = Duration::from_millis(250);
const LATER_LOOKS: Duration = Duration::from_secs(5);

/// A merge that has passed its checks.
struct Candidate {
    /// The target's tip that it was built on.
    onto: String,
    commit: String,
}

impl Job {
    pub(super) async fn merge(&self, run: &Run, progress: &Progress) -> Result<()> {
        let handoff =
            run.handoff.as_ref().ok_or_else(|| Error::conflict("nothing was handed off"))?;
        let (project, mirror) = (&self.scope.project, self.scope.project.mirror()?);
        let mut progress = progress.clone();
        let mut candidate: Option<Candidate> = None;
        let mut pause = FIRST_LOOK;
        loop {
            let place_in_queue = project.merge_queue.lock().await;
            let tip = mirror.refresh(&run.target).await?;
            let merge = match candidate.take().filter(|built| built.onto == tip) {
                Some(built) => built,
                None => {
                    // After a crash, this is what tells whether it had landed.
                    if let Some(commit) = mirror.landed_as(&handoff.commit, &tip).await? {
                        return self.report(Input::Merged { commit }).await;
                    }
                    self.note(&mut progress, Progress::default()).await?;
                    let Some(commit) = self.build(run, handoff, &tip).await? else { return Ok(()) };
                    Candidate { onto: tip, commit }
                }
            };
            let Some(obstacle) = self.try_landing(run, &merge, &mut progress).await? else {
                return self.report(Input::Merged { commit: merge.commit }).await;
            };
            // A target that moved is no obstacle: the merge is built again on its new tip.
            if mirror.origin.tip(&run.target).await? == merge.onto {
                let obstacle =
                    Some(format!("The merge into {} is waiting: {obstacle}.", run.target));
                self.note(&mut progress, Progress { obstacle, landing: false }).await?;
                candidate = Some(merge);
                drop(place_in_queue);
                tokio::time::sleep(pause).await;
                pause = LATER_LOOKS.min(pause.mul_f32(1.2));
            }
        }
    }

    /// A merge commit that passes the checks, or nothing if the work had to go back.
    async fn build(&self, run: &Run, handoff: &Handoff, tip: &str) -> Result<Option<String>> {
        let (mirror, target) = (self.scope.project.mirror()?, &run.target);
        let send_back =
            async |feedback| self.report(Input::MergeRefused { feedback }).await.map(|()| None);

        // Merging would bring back the commits that were taken off, and nobody approved those.
        if !mirror.is_ancestor(&handoff.base, tip).await? {
            let base = &handoff.base;
            return send_back(format!(
                "The history of {target} was rewritten after your work was reviewed. Move only \
                 your own commits onto it, with `git rebase --onto origin/{target} {base}`."
            ))
            .await;
        }
        let (message, by) =
            (self.commit_message(run, handoff).await?, mirror.origin.identity().await?);
        match mirror.merge(tip, &handoff.commit, &message, &by).await? {
            Merge::Conflicts(files) => {
                send_back(format!(
                    "Your work now conflicts with {target}, in: {}. \
                     Run `git merge origin/{target}` and resolve the conflicts.",
                    files.join(", ")
                ))
                .await
            }
            Merge::Clean { commit, already_checked }
                if already_checked || run.checks().is_empty() =>
            {
                Ok(Some(commit))
            }
            Merge::Clean { commit, .. } => {
                let proof = self.check(run, &commit).await?;
                let passed = proof.passed();
                self.report(Input::Checked(proof)).await?;
                Ok(passed.then_some(commit))
            }
        }
    }

    /// Returns what was in the way, if it did not land.
    async fn try_landing(
        &self,
        run: &Run,
        merge: &Candidate,
        progress: &mut Progress,
    ) -> Result<Option<String>> {
        let (mirror, Candidate { onto, commit }) = (self.scope.project.mirror()?, merge);
        if let Some(obstacle) = mirror.obstacle(&run.target, onto, commit).await? {
            return Ok(Some(obstacle));
        }
        // This write is what a cancellation races against. Whichever commits first wins.
        self.note(progress, Progress { landing: true, ..progress.clone() }).await?;
        Ok(mirror.land(&run.target, onto, commit).await.err().map(|refusal| refusal.detail))
    }

    async fn note(&self, progress: &mut Progress, new: Progress) -> Result<()> {
        if *progress != new {
            self.report(Input::MergeProgressed(new.clone())).await?;
            *progress = new;
        }
        Ok(())
    }

    async fn commit_message(&self, run: &Run, handoff: &Handoff) -> Result<String> {
        let chain = self.scope.read().await?.chain(self.scope.project.id, self.task).await?;
        let approval = chain.iter().rev().find_map(|step| match step.action {
            Action::Approved { .. } => Some(format!("Approved-by: {}", step.by)),
            Action::Overrode { .. } => Some(format!("Gates-overridden-by: {}", step.by)),
            _ => None,
        });
        let co_authors = run.team.members.iter().map(|member| {
            let Identity { name, email } = Identity::of(&member.id);
            format!("Co-authored-by: {name} <{email}>\n")
        });
        Ok(format!(
            "{}\n\nBaton-Task: {}\nBaton-Team: {}\n{}\n{}",
            handoff.objective,
            self.task,
            run.team.name,
            approval.unwrap_or_default(),
            co_authors.collect::<String>(),
        ))
    }
}
