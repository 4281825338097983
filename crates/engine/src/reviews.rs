//! Handoffs that wait for a person.

use baton_model::access::Access;
use baton_model::chain::Review;
use baton_model::diff::FileDiff;
use baton_model::flow::Input;
use baton_model::task::Status;
use baton_model::{Result, text};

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

    /// What the handoff would bring to the target branch.
    pub async fn diff(&self, review: i64) -> Result<Vec<FileDiff>> {
        let (_, handoff) = self.read().await?.handoff(self.project.id, review).await?;
        self.project.mirror()?.diff(&handoff.base, &handoff.commit).await
    }

    /// Holds for that review's commit alone. Returns its task.
    pub async fn approve(&self, review: i64) -> Result<i64> {
        self.caller.require(Access::Operator, "approve work")?;
        self.decide(review, Input::Approve { review }).await
    }

    pub async fn reject(&self, review: i64, feedback: String) -> Result<i64> {
        self.caller.require(Access::Operator, "decide a review")?;
        text::check_filled("the feedback", &feedback, text::MAX_BODY)?;
        self.decide(review, Input::Reject { review, feedback }).await
    }

    async fn decide(&self, review: i64, decision: Input) -> Result<i64> {
        let (task, _) = self.read().await?.handoff(self.project.id, review).await?;
        self.apply(task, None, decision).await?;
        Ok(task)
    }
}
