//! Handoffs that wait for a person.

use std::path::Path;
use std::sync::Arc;

use baton_model::access::Access;
use baton_model::attempt::Rejection;
use baton_model::chain::{FILES_NAMED, Handoff, Writing};
use baton_model::diff::FileDiff;
use baton_model::flow::Input;
use baton_model::review::{Assent, Review};
use baton_model::task::Status;
use baton_model::{Error, Result, text};
use baton_runner::git::Mirror;

use crate::Scope;
use crate::bus::Notice;

/// How many of the oldest are compared with each other, since the pairs grow fast.
const COMPARED: usize = 60;

impl Scope {
    /// The longest waiting first.
    pub async fn reviews(&self) -> Result<Vec<Review>> {
        self.reviews_among(None).await
    }

    pub async fn review(&self, id: i64) -> Result<Review> {
        let review = self.reviews_among(Some(id)).await?.pop();
        review.ok_or_else(|| Error::not_found(format!("review {id} is not open")))
    }

    async fn reviews_among(&self, only: Option<i64>) -> Result<Vec<Review>> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let (mut reviews, mut rivals) = (Vec::new(), Vec::new());
        for task in db.all_tasks(project, Some(Status::InReview)).await? {
            let Some(run) = db.run(project, task.id).await? else { continue };
            reviews.extend(run.review(&task).filter(|it| only.is_none_or(|id| id == it.id)));
            let lands = run.delivery.lands() && run.parent.is_none();
            rivals.extend(run.handoff.filter(|_| lands).map(|it| (task.id, it)));
        }
        drop(db);
        reviews.sort_by_key(|review| review.id);
        rivals.sort_by_key(|it| it.1.id);
        rivals.truncate(COMPARED);
        let is_open = |commit: &String| rivals.iter().any(|it| it.1.commit == *commit);
        self.project.conflicts.lock().retain(|(one, other), _| is_open(one) && is_open(other));
        for review in &mut reviews {
            let Some((_, own)) = rivals.iter().find(|it| it.0 == review.task) else { continue };
            for (task, other) in rivals.iter().filter(|it| it.0 != review.task) {
                review.conflicts_with.extend(self.conflict(own, other).await.then_some(*task));
            }
            review.conflicts_with.sort_unstable();
        }
        Ok(reviews)
    }

    async fn conflict(&self, one: &Handoff, other: &Handoff) -> bool {
        let is_cut_short = |it: &Handoff| it.files.len() >= FILES_NAMED;
        let may_meet = is_cut_short(one)
            || is_cut_short(other)
            || one.files.iter().any(|it| other.files.contains(it));
        if !may_meet || one.target != other.target {
            return false;
        }
        let pair = (
            one.commit.clone().min(other.commit.clone()),
            one.commit.clone().max(other.commit.clone()),
        );
        if let Some(&known) = self.project.conflicts.lock().get(&pair) {
            return known;
        }
        // A review can be read without this, so git's failure is not the list's.
        let merged = async { self.code(&one.target).await?.merged_tree(&pair.0, &pair.1).await };
        let Ok((_, conflicts)) = merged.await else { return false };
        *self.project.conflicts.lock().entry(pair).or_insert(conflicts.is_some())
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
        Ok((self.code(&handoff.target).await?, handoff))
    }

    /// Takes the last handoff of a run that has stopped, past the gates that it has not passed.
    pub async fn accept(&self, review: i64) -> Result<i64> {
        self.caller.require(Access::Operator, "override gates")?;
        self.decide(review, Input::Accept { review }).await
    }

    /// Holds for that review's commit alone. Returns its task.
    pub async fn approve(&self, review: i64, Assent { note }: Assent) -> Result<i64> {
        self.caller.require(Access::Operator, "approve work")?;
        text::check("the note", &note, text::MAX_BODY)?;
        let (note, by) =
            (self.mask(text::normalize(note.trim())).await?, self.caller.author().to_owned());
        let mut tx = self.write().await?;
        let (task, handoff) = tx.handoff(self.project.id, review).await?;
        if !note.is_empty() && tx.member(self.project.id, &handoff.from).await?.is_some() {
            let words = format!("{by} approved your work, with this note:\n\n{note}");
            self.notify(&mut tx, Notice::on_task(&handoff.from, task, words)).await?;
        }
        self.advance(&mut tx, task, None, Input::Approve { review, by, note }).await?;
        tx.commit().await.map(|()| task)
    }

    pub async fn reject(&self, review: i64, feedback: Rejection) -> Result<i64> {
        self.caller.require(Access::Operator, "decide a review")?;
        feedback.validate()?;
        let feedback = self.mask(feedback).await?;
        self.decide(review, Input::Reject { review, feedback }).await
    }

    async fn decide(&self, review: i64, decision: Input) -> Result<i64> {
        let (task, _) = self.read().await?.handoff(self.project.id, review).await?;
        self.apply(task, None, decision).await?;
        Ok(task)
    }
}
