//! The commands that a member runs inside its attempt.

use anyhow::{Context, Result};
use baton_model::attempt::{Rejection, Report, Usage};
use clap::Subcommand;

use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Attempt {
    /// As a member: hand the task on
    Done {
        /// The current state of the work
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: String,
        /// A step that is complete
        #[arg(long = "step", value_name = "TEXT", allow_hyphen_values = true)]
        steps: Vec<String>,
        /// Something that the next member must respect
        #[arg(long = "constraint", value_name = "TEXT", allow_hyphen_values = true)]
        constraints: Vec<String>,
    },
    /// As a member: send the task back to its author
    Reject {
        /// What has to change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        feedback: String,
    },
    /// As a member: add to the run's spending
    Usage {
        #[arg(long, value_name = "N")]
        tokens: u64,
        #[arg(long, value_name = "X")]
        usd: Option<f64>,
    },
}

impl Attempt {
    pub fn run(self, session: &Session) -> Result<()> {
        let task: i64 = std::env::var("BATON_TASK")
            .ok()
            .and_then(|task| task.parse().ok())
            .context("this command is for a member at work, and BATON_TASK names no task")?;
        match self {
            Self::Done { summary, steps, constraints } => {
                session
                    .tell(&format!("tasks/{task}/done"), &Report { summary, steps, constraints })?;
                session.output.confirm("Recorded. Your work is handed on when you finish.")
            }
            Self::Reject { feedback } => {
                session.tell(&format!("tasks/{task}/reject"), &Rejection { feedback })?;
                session.output.confirm("Recorded. The task goes back when you finish.")
            }
            Self::Usage { tokens, usd } => {
                session.tell(
                    &format!("tasks/{task}/usage"),
                    &Usage { tokens, usd, ..Usage::default() },
                )?;
                session.output.confirm("")
            }
        }
    }
}
