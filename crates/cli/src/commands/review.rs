use anyhow::Result;
use baton_model::diff::FileDiff;
use baton_model::proof::tally;
use baton_model::review;
use baton_model::task::TaskDetail;
use baton_model::text::{self, short_commit};
use clap::Subcommand;
use serde_json::json;

use super::attempt::Rejection;
use crate::output::remark;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Review {
    /// List the handoffs that wait for a decision
    List,
    /// Print a review's chain of handoffs, check results and diff
    Show { id: i64 },
    /// Start that commit's dev server, and print its address
    Preview {
        id: i64,
        /// Stop it, before its hour is up
        #[arg(long)]
        stop: bool,
    },
    /// Approve that commit; the last approval of a run merges it
    Approve {
        id: i64,
        /// Words for the author, which stay in the task's chain
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        note: String,
        /// Follow the run until it ends or needs you again
        #[arg(long)]
        wait: bool,
    },
    /// Send the work back to its author
    Reject {
        id: i64,
        #[command(flatten)]
        rejection: Rejection,
    },
}

impl Review {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::List => {
                let header = ["ID", "TASK", "COMMIT", "INTO", "CHECKS", "CONFLICTS", "TITLE"];
                output.table(&session.get::<Vec<review::Review>>("reviews")?, header, |review| {
                    let commit =
                        if review.empty { "no changes" } else { short_commit(&review.commit) };
                    [
                        review.id.to_string(),
                        review.task.to_string(),
                        review.outcome.map_or(commit, |it| it.title()).into(),
                        review.target.clone(),
                        tally(&review.checks),
                        text::tasks(&review.conflicts_with),
                        review.title.clone(),
                    ]
                })
            }
            Self::Show { id } => show(session, &session.get(&format!("reviews/{id}"))?),
            Self::Preview { id, stop: true } => {
                session.tell(&format!("reviews/{id}/preview/stop"), &json!({}))?;
                output.confirm("")
            }
            Self::Preview { id, stop: false } => {
                let preview: review::Preview =
                    session.post(&format!("reviews/{id}/preview"), &json!({}))?;
                remark(
                    "Open it in a private window, or from the review's page: its code is not yet approved.",
                );
                output.show(&preview, |it| it.url.clone())
            }
            Self::Approve { id, note, wait } => {
                let detail: TaskDetail =
                    session.post(&format!("reviews/{id}/approve"), &review::Assent { note })?;
                match wait {
                    true => super::wait::wait(
                        session,
                        &detail.task.id.to_string(),
                        false,
                        detail.chain.len().saturating_sub(1),
                    ),
                    false => output.show(&detail, |it| {
                        let lack = it.task.reason.as_ref().filter(|_| {
                            it.run.as_ref().is_some_and(|run| !run.approved_by.is_empty())
                        });
                        format!(
                            "Approved review {id} of task {}.{}",
                            it.task.id,
                            lack.map(|it| format!(" {it}")).unwrap_or_default()
                        )
                    }),
                }
            }
            Self::Reject { id, rejection } => {
                let detail: TaskDetail =
                    session.post(&format!("reviews/{id}/reject"), &rejection.request())?;
                output.show(&detail, |detail| format!("Sent task {} back.", detail.task.id))
            }
        }
    }
}

fn show(session: &Session, review: &review::Review) -> Result<()> {
    let detail: TaskDetail = session.get(&format!("tasks/{}", review.task))?;
    let files: Vec<FileDiff> = session.get(&format!("reviews/{}/diff", review.id))?;
    session.output.show(&json!({ "review": review, "task": detail, "diff": files }), |_| {
        let diff = patches(&files);
        let cautions: String = review.cautions().iter().map(|it| format!("Note: {it}\n")).collect();
        let dissent: String =
            review.dissent.iter().map(|it| format!("{} dissents: {}\n", it.by, it.text)).collect();
        format!("{}\n{cautions}{dissent}{diff}", super::task::describe(&detail))
    })
}

pub fn patches(files: &[FileDiff]) -> String {
    let patch = |FileDiff { path, added, removed, patch, .. }: &FileDiff| {
        patch.clone().unwrap_or_else(|| format!("{path}: +{added} -{removed}, too large to show\n"))
    };
    if files.is_empty() { "No changes.\n".to_owned() } else { files.iter().map(patch).collect() }
}
