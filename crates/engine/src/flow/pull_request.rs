//! The merging stage, where approved work lands by a pull request that others merge.

use std::time::{Duration, Instant};

use baton_model::error::Code;
use baton_model::flow::{Input, Progress, Run};
use baton_model::github::{PullRequest, closing_line};
use baton_model::{Error, Result, paths, text};
use baton_runner::git::Upstream;
use baton_runner::github::GitHub;
use serde_json::{Value, json};

use super::Job;
use crate::github::objections;

const FIRST_LOOK: Duration = Duration::from_millis(500);
const LATER_LOOKS: Duration = Duration::from_secs(60);
/// How long the machine is kept awake for CI to answer.
const CI: Duration = Duration::from_secs(60 * 60);
/// Before a person is told that GitHub does not answer.
const QUIET_TRIES: u32 = 5;
/// GitHub takes 65,536 characters.
const MAX_CHAIN: usize = 60_000;
const GITHUB: &str = "GitHub";

struct Landing<'a> {
    job: &'a Job,
    run: &'a Run,
    progress: Progress,
    /// Once it has the approved commit.
    request: Option<PullRequest>,
    is_proven: bool,
}

impl Job {
    pub(super) async fn follow_pull_request(&self, run: &Run, progress: &Progress) -> Result<()> {
        let request = run.pull_request.clone().filter(|_| run.waits_for_pull_request());
        let mut landing =
            Landing { job: self, run, progress: progress.clone(), request, is_proven: false };
        let (mut github, mut pause, mut failures) = (self.github().await?, FIRST_LOOK, 0);
        let (began, mut awake) = (Instant::now(), Some(self.scope.engine.stay_awake()));
        loop {
            awake.take_if(|_| began.elapsed() > CI);
            let obstacle = match landing.go_on(&mut github).await {
                Ok(true) => return Ok(()),
                Ok(false) => {
                    failures = 0;
                    None
                }
                Err(error) if error.code == Code::Conflict => return Err(error),
                Err(error) => {
                    // The person may have signed in since.
                    (github, failures) = (self.github().await?, failures + 1);
                    let is_lasting = error.code != Code::Unavailable || failures >= QUIET_TRIES;
                    let cause = self.scope.mask(error.detail).await?;
                    is_lasting.then(|| {
                        format!(
                            "The pull request is held up, and is tried again by itself: {cause}"
                        )
                    })
                }
            };
            self.note(&mut landing.progress, Progress { obstacle, landing: false }).await?;
            tokio::time::sleep(pause).await;
            pause = LATER_LOOKS.min(pause.mul_f32(1.3));
        }
    }

    async fn github(&self) -> Result<GitHub> {
        let remote = self.scope.settings().await?.pull_requests;
        self.scope.github(remote.ok_or_else(|| Error::conflict("pull requests are turned off"))?)
    }
}

impl Landing<'_> {
    /// Returns whether the run has left this stage.
    async fn go_on(&mut self, github: &mut GitHub) -> Result<bool> {
        let upstream = self.job.scope.upstream(&github.remote)?;
        match self.request.clone() {
            Some(request) => self.look(github, &upstream, &request).await,
            None => self.publish(github, &upstream).await,
        }
    }

    /// Each step can be done again after a crash.
    async fn publish(&mut self, github: &mut GitHub, upstream: &Upstream) -> Result<bool> {
        let (job, run, mirror) = (self.job, self.run, self.job.scope.project.mirror()?);
        if let Some(PullRequest { number, .. }) = &run.pull_request {
            let state = github.get(&github.within(&format!("pulls/{number}"))).await?;
            if state["state"] == "closed" && state["merged"] != true {
                return job.report(Input::Declined).await.map(|()| true);
            }
        }
        if !self.is_proven {
            let tip = job.scope.refresh(&run.target).await?;
            if let Some(commit) = mirror.landed_as(&run.head, &tip).await? {
                return job.report(Input::Merged { commit }).await.map(|()| true);
            }
            let Some(merge) = job.build(run, &tip).await? else { return Ok(true) };
            if !job.prove_merge(run, &tip, &merge).await? {
                return Ok(true);
            }
            self.is_proven = true;
        }
        let branch = self.branch();
        let theirs = mirror.fetch_upstream(upstream, &branch).await?;
        let earlier = run.pull_request.clone().unwrap_or_default();
        if let Some(theirs) = theirs.as_ref().filter(|it| **it != earlier.commit)
            && !mirror.is_ancestor(theirs, &run.head).await?
        {
            return job
                .report(Input::MergeRefused { feedback: self.keep_theirs() })
                .await
                .map(|()| true);
        }
        // This write is what a cancellation races against.
        let landing = Progress { landing: true, ..self.progress.clone() };
        job.note(&mut self.progress, landing).await?;
        mirror.push(upstream, &run.head, &branch, theirs.as_deref()).await?;
        let pushed = Progress { landing: false, ..self.progress.clone() };
        job.note(&mut self.progress, pushed).await?;
        let opened = self.open(github, &branch).await?;
        let request = PullRequest {
            number: opened["number"]
                .as_u64()
                .ok_or_else(|| Error::unavailable("GitHub gave the pull request no number"))?,
            url: opened["html_url"].as_str().unwrap_or_default().to_owned(),
            commit: run.head.clone(),
            told: earlier.told,
        };
        job.report(Input::Pushed(request.clone())).await?;
        (self.request, self.progress) = (Some(request), Progress::default());
        Ok(false)
    }

    fn keep_theirs(&self) -> String {
        format!(
            "Others have pushed to the pull request. Run `git merge origin/{}` to keep their commits.",
            self.branch()
        )
    }

    /// Others may run Baton on the same repository, with the same task numbers.
    fn branch(&self) -> String {
        let project = text::tail(&self.job.scope.project.uuid, 6);
        format!("baton/task-{}-{project}{}", self.job.task, self.run.number)
    }

    async fn open(&self, github: &mut GitHub, branch: &str) -> Result<Value> {
        let Job { scope, task, .. } = self.job;
        let detail = scope.task(*task).await?;
        // Fenced, so that nothing a member wrote can mention people or close other issues.
        let report = scope.task_report(*task).await?;
        let chain = report.rsplit_once("\n## Handoffs\n").map_or("", |it| it.1).trim();
        let body = format!(
            "{}The handoffs of Baton task {task}:\n\n{}",
            closing_line(detail.task.old_id.as_deref())
                .map(|line| line + "\n\n")
                .unwrap_or_default(),
            text::fenced(text::tail(chain, MAX_CHAIN)),
        );
        let owner = github.remote.repository.split('/').next().unwrap_or_default();
        let address = github.within(&format!(
            "pulls?state=all&head={}",
            paths::encode(&format!("{owner}:{branch}"))
        ));
        let is_ours = |it: &Value| {
            it["state"] == "open"
                || !it["merged_at"].is_null() && it["head"]["sha"] == self.run.head
        };
        match github.list(&address, None).await?.into_iter().find(is_ours) {
            Some(known) => {
                github
                    .send(
                        "PATCH",
                        &github.within(&format!("pulls/{}", known["number"])),
                        &json!({ "body": body }),
                    )
                    .await
            }
            None => {
                let title = text::headline(&detail.task.title, 250);
                let request = json!({ "title": title, "body": body, "head": branch, "base": self.run.target });
                github.send("POST", &github.within("pulls"), &request).await
            }
        }
    }

    async fn look(
        &self,
        github: &mut GitHub,
        upstream: &Upstream,
        request: &PullRequest,
    ) -> Result<bool> {
        let (job, run, mirror) = (self.job, self.run, self.job.scope.project.mirror()?);
        let state = github.get(&github.within(&format!("pulls/{}", request.number))).await?;
        let input = if state["merged"] == true {
            // Tasks that depend on this one start from there.
            mirror.fetch_upstream(upstream, &run.target).await?;
            Input::Merged {
                commit: state["merge_commit_sha"].as_str().unwrap_or(&run.head).to_owned(),
            }
        } else if state["state"] == "closed" {
            Input::Declined
        } else {
            // GitHub's word can be out of date, so git has the last, here and below.
            if state["mergeable"] == false
                && job.build(run, &job.scope.refresh(&run.target).await?).await?.is_none()
            {
                return Ok(true);
            }
            let mut head = run.head.clone();
            if state["head"]["sha"] != head
                && let Some(theirs) = mirror.fetch_upstream(upstream, &self.branch()).await?
            {
                head = theirs;
            }
            let Some((mut feedback, told)) = objections(github, request, &head).await? else {
                return Ok(false);
            };
            feedback.feedback.extend((head != run.head).then(|| self.keep_theirs()));
            Input::Objected {
                by: GITHUB.to_owned(),
                feedback: job.scope.mask(feedback).await?,
                told,
            }
        };
        job.report(input).await.map(|()| true)
    }
}
