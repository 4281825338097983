use anyhow::{Context, Result};
use baton_model::chain;
use baton_model::diff::FileDiff;
use baton_model::task::TaskDetail;
use baton_model::text::short_commit;
use clap::Subcommand;
use serde_json::json;

use super::attempt::Rejection;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Review {
    /// List the handoffs that wait for a decision
    List,
    /// Print a review's chain of handoffs, check results and diff
    Show { id: i64 },
    /// Approve that commit; the last approval of a run merges it
    Approve {
        id: i64,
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
        let open = || session.get::<Vec<chain::Review>>("reviews");
        match self {
            Self::List => output.table(
                &open()?,
                ["ID", "TASK", "COMMIT", "INTO", "CHECKS", "TITLE"],
                |review| {
                    let passed = review.checks.iter().filter(|check| check.passed).count();
                    let checks = match review.checks.len() {
                        0 => "none".to_owned(),
                        all => format!("{passed}/{all} passed"),
                    };
                    let commit =
                        if review.empty { "no changes" } else { short_commit(&review.commit) };
                    [
                        review.id.to_string(),
                        review.task.to_string(),
                        commit.into(),
                        review.target.clone(),
                        checks,
                        review.title.clone(),
                    ]
                },
            ),
            Self::Show { id } => {
                let review = open()?.into_iter().find(|review| review.id == id);
                show(session, &review.with_context(|| format!("review {id} is not open"))?)
            }
            Self::Approve { id, wait } => {
                let detail: TaskDetail =
                    session.post(&format!("reviews/{id}/approve"), &json!({}))?;
                match wait {
                    true => super::run::wait(session, &detail.task.id.to_string(), false),
                    false => output.show(&detail, |it| {
                        format!("Approved review {id} of task {}.", it.task.id)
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

fn show(session: &Session, review: &chain::Review) -> Result<()> {
    let detail: TaskDetail = session.get(&format!("tasks/{}", review.task))?;
    let files: Vec<FileDiff> = session.get(&format!("reviews/{}/diff", review.id))?;
    session.output.show(&json!({ "review": review, "task": detail, "diff": files }), |_| {
        let diff = patches(&files);
        let cautions: String = review.cautions().iter().map(|it| format!("Note: {it}\n")).collect();
        format!("{}\n{cautions}{diff}", super::task::describe(&detail))
    })
}

pub fn patches(files: &[FileDiff]) -> String {
    let patch = |FileDiff { path, added, removed, patch, .. }: &FileDiff| {
        patch.clone().unwrap_or_else(|| format!("{path}: +{added} -{removed}, too large to show\n"))
    };
    if files.is_empty() { "No changes.\n".to_owned() } else { files.iter().map(patch).collect() }
}
