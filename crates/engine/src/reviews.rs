//! Handoffs that wait for a person.

use std::path::Path;
use std::sync::Arc;

use baton_model::access::Access;
use baton_model::attempt::Rejection;
use baton_model::chain::{Handoff, Review, Writing};
use baton_model::diff::FileDiff;
use baton_model::flow::Input;
use baton_model::task::Status;
use baton_model::{Error, Result};
use baton_runner::git::Mirror;

use crate::Scope;

impl Scope {
    /// The longest waiting first.
    pub async fn reviews(&self) -> Result<Vec<Review>> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let mut reviews = Vec::new();
        for task in db.all_tasks(project, Some(Status::InReview)).await? {
            reviews.extend(db.run(project, task.id).await?.and_then(|run| run.review(&task)));
        }
        reviews.sort_by_key(|review| review.id);
        Ok(reviews)
    }

    /// What the handoff would bring to the target branch, or else how it differs from another.
    pub async fn diff(&self, review: i64, since: Option<i64>) -> Result<Vec<FileDiff>> {
        let (mirror, handoff) = self.handed_off(review).await?;
        let Some(since) = since else { return mirror.diff(&handoff.base, &handoff.commit).await };
        let (its_mirror, earlier) = self.handed_off(since).await?;
        if !Arc::ptr_eq(&mirror, &its_mirror) {
            return Err(Error::invalid("only one of those handoffs is in a git repository"));
        }
        if earlier.base == handoff.base {
            return mirror.diff(&earlier.commit, &handoff.commit).await;
        }
        // What came with the target branch meanwhile is not the team's work.
        let (caught_up, _) = mirror.merged_tree(&earlier.commit, &handoff.base).await?;
        let (mut files, mut own, before) = tokio::try_join!(
            mirror.diff(&caught_up, &handoff.commit),
            mirror.changes(&handoff.base, &handoff.commit),
            mirror.changes(&earlier.base, &earlier.commit)
        )?;
        own.extend(before);
        files.retain(|file| Path::new(&file.path).ancestors().any(|it| own.contains_key(it)));
        Ok(files)
    }

    /// The files that the handoff adds or changes, to read whole.
    pub async fn writings(&self, review: i64) -> Result<Vec<Writing>> {
        let (mirror, handoff) = self.handed_off(review).await?;
        mirror.writings(&handoff.base, &handoff.commit).await
    }

    /// Those files as one, with its name. Where there are none, the summary is the result.
    pub async fn download(&self, review: i64) -> Result<(String, Vec<u8>)> {
        let (mirror, handoff) = self.handed_off(review).await?;
        let file = mirror.download(&handoff.base, &handoff.commit).await?;
        Ok(file.unwrap_or_else(|| ("result.md".to_owned(), (handoff.report.text() + "\n").into())))
    }

    async fn handed_off(&self, review: i64) -> Result<(Arc<Mirror>, Handoff)> {
        let (_, handoff) = self.read().await?.handoff(self.project.id, review).await?;
        Ok((self.project.mirror_of(&handoff.target)?, handoff))
    }

    /// Takes the last handoff of a run that has stopped, past the gates that it has not passed.
    pub async fn accept(&self, review: i64) -> Result<i64> {
        self.caller.require(Access::Operator, "override gates")?;
        self.decide(review, Input::Accept { review }).await
    }

    /// Holds for that review's commit alone. Returns its task.
    pub async fn approve(&self, review: i64) -> Result<i64> {
        self.caller.require(Access::Operator, "approve work")?;
        self.decide(review, Input::Approve { review }).await
    }

    pub async fn reject(&self, review: i64, feedback: Rejection) -> Result<i64> {
        self.caller.require(Access::Operator, "decide a review")?;
        feedback.validate()?;
        self.decide(review, Input::Reject { review, feedback }).await
    }

    async fn decide(&self, review: i64, decision: Input) -> Result<i64> {
        let (task, _) = self.read().await?.handoff(self.project.id, review).await?;
        self.apply(task, None, decision).await?;
        Ok(task)
    }
}
