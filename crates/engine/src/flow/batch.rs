//! Checks the merges that wait as one, and halves a batch that fails.

use baton_model::Result;
use baton_model::flow::{Delivery, Input, Progress, Run};
use baton_model::proof::{CheckResult, Proof};

use super::Job;

const LARGEST: usize = 8;

struct Rider {
    task: i64,
    run: Run,
    /// Its work, merged onto that of the riders before it.
    commit: String,
}

impl Job {
    /// For the job whose turn it is, with `commit` its own merge onto `tip`. Returns whether it
    /// landed with others. Those left out of a half have their turn next.
    pub(super) async fn land_batch(&self, run: &Run, tip: &str, commit: &str) -> Result<bool> {
        let own = Rider { task: self.task, run: run.clone(), commit: commit.to_owned() };
        let (mut batch, mirror) = (self.gather(own, tip).await?, self.scope.project.mirror()?);
        while let [_, .., last] = &batch[..] {
            if mirror.obstacle(&run.target, tip, &last.commit).await?.is_none()
                && let Some(checks) = self.try_together(&batch, tip, &last.commit).await?
            {
                return self.land_together(&batch, tip, &last.commit, &checks).await;
            }
            batch.truncate(batch.len().div_ceil(2));
        }
        Ok(false)
    }

    async fn gather(&self, own: Rider, tip: &str) -> Result<Vec<Rider>> {
        let (project, mirror) = (&self.scope.project, self.scope.project.mirror()?);
        let has_checks = |run: &Run| !run.checks().is_empty() || !run.merge_checks().is_empty();
        let waiting = if has_checks(&own.run) {
            project.merge_queue.waiting.lock().clone()
        } else {
            Vec::new()
        };
        let (target, mut onto, mut batch) = (own.run.target.clone(), own.commit.clone(), vec![own]);
        for (task, fence) in waiting {
            let run = self.scope.read().await?.run(project.id, task).await?;
            let Some(run) = run.filter(|run| run.fence == fence) else {
                project.merge_queue.waiting.lock().retain(|it| *it != (task, fence));
                continue;
            };
            if batch.len() < LARGEST
                && (run.delivery, &run.target) == (Delivery::Merge, &target)
                && !mirror.is_ancestor(&run.head, &onto).await?
                && mirror.is_ancestor(run.latest_base(), tip).await?
                && let Ok(commit) = self.merge_onto(task, &run, &onto).await?
            {
                onto.clone_from(&commit);
                batch.push(Rider { task, run, commit });
            }
        }
        Ok(batch)
    }

    /// Runs the checks of all. Returns the results, if each of the batch may land with them.
    async fn try_together(
        &self,
        batch: &[Rider],
        tip: &str,
        commit: &str,
    ) -> Result<Option<Vec<CheckResult>>> {
        let (bench, mut all) = (self.scope.bench(self.task, &batch[0].run, tip).await?, Vec::new());
        for suite in [Run::checks, Run::merge_checks] {
            let mut commands = Vec::new();
            for command in batch.iter().flat_map(|it| suite(&it.run)) {
                commands.extend(Some(command).filter(|it| !commands.contains(it)));
            }
            let mut results = bench.glance(commit, &commands).await?;
            let is_excused = |check: &CheckResult| {
                batch.iter().all(|it| it.run.excused.contains(&check.command))
            };
            if !results.iter().all(|it| it.passed || is_excused(it)) {
                return Ok(None);
            }
            bench.compare_with_base(&commands, &mut results).await?;
            if results.iter().any(CheckResult::faults_the_work) {
                return Ok(None);
            }
            all.extend(results);
        }
        Ok(Some(all))
    }

    async fn land_together(
        &self,
        batch: &[Rider],
        tip: &str,
        commit: &str,
        checks: &[CheckResult],
    ) -> Result<bool> {
        let tell_all = async |input: &(dyn Fn(&Rider) -> Vec<Input> + Sync)| {
            let mut tx = self.scope.write().await?;
            for rider in batch {
                for input in input(rider) {
                    self.scope.advance(&mut tx, rider.task, Some(rider.run.fence), input).await?;
                }
            }
            tx.commit().await
        };
        let landing = |rider: &Rider| {
            let with = batch.iter().map(|it| it.task).filter(|&it| it != rider.task).collect();
            let proof = Proof { commit: commit.to_owned(), checks: checks.to_vec(), with };
            vec![
                Input::Checked(proof),
                Input::MergeProgressed(Progress { obstacle: None, landing: true }),
            ]
        };
        // One write, which fails as a whole if any of them has been canceled or changed meanwhile.
        if let Err(error) = tell_all(&landing).await {
            return self.unless_moved_on(Err(error)).map(|()| false);
        }
        let has_landed =
            self.scope.project.mirror()?.land(&batch[0].run.target, tip, commit).await.is_ok();
        let ending = |rider: &Rider| match has_landed {
            true => vec![Input::Merged { commit: rider.commit.clone() }],
            false => vec![Input::MergeProgressed(Progress::default())],
        };
        tell_all(&ending).await.map(|()| has_landed)
    }
}
