//! The merging stage: build the merge in the mirror, check it, then land it when that is safe.

use std::collections::BTreeSet;
use std::time::Duration;

use baton_model::Result;
use baton_model::chain::{Action, Step};
use baton_model::flow::{Input, Progress, Run, Stage};
use baton_model::github::closing_line;
use baton_model::proof::Proof;
use baton_runner::git::{Identity, Merge, Mirror};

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

/// Merges take turns, so that each is checked against the target that it lands on.
#[derive(Default)]
pub(crate) struct MergeQueue {
    turn: tokio::sync::Mutex<()>,
    /// The tasks that could go along with whichever has the turn, oldest first, each with its fence.
    pub(super) waiting: parking_lot::Mutex<Vec<(i64, i64)>>,
}

impl Job {
    pub(super) async fn merge(&self, run: &Run, progress: &Progress) -> Result<()> {
        let (queue, mirror) = (&self.scope.project.merge_queue, self.scope.project.mirror()?);
        let mut progress = progress.clone();
        let mut candidate: Option<Candidate> = None;
        let mut pause = FIRST_LOOK;
        loop {
            queue
                .waiting
                .lock()
                .extend(progress.obstacle.is_none().then_some((self.task, self.fence)));
            let place_in_queue = queue.turn.lock().await;
            queue.waiting.lock().retain(|&(task, _)| task != self.task);
            let tip = self.tip(&mirror, &run.target).await?;
            let merge = match candidate.take().filter(|built| built.onto == tip) {
                Some(built) => built,
                None => {
                    // After a crash, this is what tells whether it had landed.
                    if let Some(commit) = mirror.landed_as(&run.head, &tip).await? {
                        return self.report(Input::Merged { commit }).await;
                    }
                    self.note(&mut progress, Progress::default()).await?;
                    let Some(commit) = self.build(run, &tip).await? else { return Ok(()) };
                    if self.land_batch(run, &tip, &commit).await? {
                        return Ok(());
                    }
                    if mirror.origin.tip(&run.target).await? != tip {
                        continue;
                    }
                    if !self.prove_merge(run, &tip, &commit).await? {
                        return Ok(());
                    }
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

    /// A repository that is elsewhere can be out of reach for a while, which is waited out.
    async fn tip(&self, mirror: &Mirror, target: &str) -> Result<String> {
        let mut tries = 0;
        loop {
            match mirror.refresh(target).await {
                Err(_) if mirror.is_of_url() && tries < 60 => tokio::time::sleep(LATER_LOOKS).await,
                outcome => return outcome,
            }
            tries += 1;
        }
    }

    /// A merge commit, or nothing if the work had to go back.
    pub(super) async fn build(&self, run: &Run, tip: &str) -> Result<Option<String>> {
        match self.merge_onto(self.task, run, tip).await? {
            Ok(commit) => Ok(Some(commit)),
            Err(feedback) => self.report(Input::MergeRefused { feedback }).await.map(|()| None),
        }
    }

    /// The inner error is for the work's author.
    pub(super) async fn merge_onto(
        &self,
        task: i64,
        run: &Run,
        tip: &str,
    ) -> Result<Result<String, String>> {
        let (mirror, target, base) = (self.scope.project.mirror()?, &run.target, run.latest_base());
        // Merging would bring back the commits that were taken off, and nobody approved those.
        if !mirror.is_ancestor(base, tip).await? {
            return Ok(Err(format!(
                "The history of {target} was rewritten after your work was reviewed. Move only \
                 your own commits onto it, with `git rebase --onto origin/{target} {base}`."
            )));
        }
        let (message, by) =
            (self.commit_message(task, run).await?, mirror.origin.identity().await?);
        Ok(match mirror.merge(tip, &run.head, &message, &by).await? {
            Merge::Clean(commit) => Ok(commit),
            Merge::Conflicts(files) => Err(format!(
                "Your work now conflicts with {target}, in: {}. \
                 Run `git merge origin/{target}` and resolve the conflicts.",
                files.join(", ")
            )),
        })
    }

    /// Whether the merge may land. If not, the run has gone back to its author or to a person.
    pub(super) async fn prove_merge(&self, run: &Run, tip: &str, commit: &str) -> Result<bool> {
        let (bench, mut checks) = (self.scope.bench(self.task, run, tip).await?, Vec::new());
        let shown = run.proof.iter().filter(|it| it.commit == run.head).flat_map(|it| &it.checks);
        let has_had_checks =
            run.checks().iter().all(|command| shown.clone().any(|it| it.command == *command));
        if !has_had_checks
            || bench.mirror.tree(commit).await? != bench.mirror.tree(&run.head).await?
        {
            checks = bench.judge(commit, &run.checks(), &run.criteria).await?;
        }
        if !checks.iter().any(|it| it.faults_the_work()) {
            checks.extend(bench.judge(commit, &run.merge_checks(), &[]).await?);
        }
        let proof = Proof { commit: commit.to_owned(), checks, with: Vec::new() };
        let may_land = run.may_land_with(&proof);
        if proof.checks.is_empty() {
            return Ok(may_land);
        }
        let mut tx = self.scope.write().await?;
        let run =
            self.scope.advance(&mut tx, self.task, Some(self.fence), Input::Checked(proof)).await?;
        if run.stage == Stage::Reviewing {
            let review = tx.next_id(|last| &mut last.handoff);
            self.scope.advance(&mut tx, self.task, None, Input::Renumbered { review }).await?;
        }
        tx.commit().await.map(|()| may_land)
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

    pub(super) async fn note(&self, progress: &mut Progress, new: Progress) -> Result<()> {
        if *progress != new {
            self.report(Input::MergeProgressed(new.clone())).await?;
            *progress = new;
        }
        Ok(())
    }

    async fn commit_message(&self, task: i64, run: &Run) -> Result<String> {
        let (mut db, project) = (self.scope.read().await?, self.scope.project.id);
        let (chain, old_id) =
            (db.chain(project, task).await?, db.task(project, task).await?.old_id);
        let approval = |step: &Step| match &step.action {
            Action::Approved { commit, .. } if *commit == run.head => {
                Some(format!("Approved-by: {}", step.who()))
            }
            Action::Overrode { commit, .. } if *commit == run.head => {
                Some(format!("Gates-overridden-by: {}", step.who()))
            }
            _ => None,
        };
        let approvals = Vec::from_iter(BTreeSet::from_iter(chain.iter().filter_map(approval)));
        let co_authors = run.team.members.iter().map(|member| {
            let Identity { name, email } = Identity::of(&member.id);
            format!("Co-authored-by: {name} <{email}>\n")
        });
        Ok(format!(
            "{}\n\n{}Baton-Task: {task}\nBaton-Team: {}\n{}\n{}",
            run.handoff.as_ref().map_or("", |it| &it.objective),
            closing_line(old_id.as_deref()).map(|line| line + "\n\n").unwrap_or_default(),
            run.team.name,
            approvals.join("\n"),
            co_authors.collect::<String>(),
        ))
    }
}
