//! The commands that a member runs inside its attempt, and a person on their own turn.

use anyhow::{Context, Result, bail};
use baton_model::attempt::{self, Conclusion, Finding, Report, Usage};
use baton_model::flow::Delegation;
use baton_model::task::{Note, Status, Task, TaskDetail};
use baton_model::text::short_commit;
use clap::{Args, Subcommand};
use serde_json::json;

use super::task::route;
use crate::output::remark;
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
        /// Something that is still open
        #[arg(long = "question", value_name = "TEXT", allow_hyphen_values = true)]
        questions: Vec<String>,
        /// Why you change nothing: no-change or cannot-reproduce
        #[arg(long)]
        outcome: Option<Conclusion>,
        /// Where you disagree with the result. The person is shown this
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        dissent: Option<String>,
        #[command(flatten)]
        own: OwnTask,
    },
    /// As a member: send the task back to its author, or refuse it
    Reject {
        #[command(flatten)]
        rejection: Rejection,
        #[command(flatten)]
        own: OwnTask,
    },
    /// As a member: acknowledge the handoff that you were given
    Accept {
        /// How you understand it
        #[arg(
            long,
            value_name = "TEXT",
            default_value = "",
            hide_default_value = true,
            allow_hyphen_values = true
        )]
        plan: String,
        #[command(flatten)]
        own: OwnTask,
    },
    /// As a lead: make a subtask, and print its id
    Delegate {
        /// A member's name, role or capability
        member: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Wait for it, and print its result instead
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        own: OwnTask,
    },
    /// Move a run's work, or as a lead one of your subtasks, to another member
    Reassign { task: String, member: String },
    /// As a member: add to the run's spending
    Usage {
        #[arg(long, value_name = "N")]
        tokens: u64,
        #[arg(long, value_name = "X")]
        usd: Option<f64>,
        #[command(flatten)]
        own: OwnTask,
    },
}

#[derive(Args)]
pub struct OwnTask {
    /// For `done` and `reject` by a person whose turn it is [default: your own]
    #[arg(long, env = "BATON_TASK", value_name = "ID")]
    task: Option<String>,
}

impl OwnTask {
    fn route(&self, rest: &str) -> Result<String> {
        let task = self.task.as_ref().context(
            "this command is for a member at work, and neither BATON_TASK nor --task names a task",
        )?;
        Ok(route(task, rest))
    }
}

#[derive(Args)]
pub struct Rejection {
    /// What has to change
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "findings"
    )]
    feedback: Option<String>,
    /// One point, as 'SEVERITY:FILE:LINE: what to change', with critical, major or minor
    #[arg(long = "finding", value_name = "FINDING")]
    findings: Vec<Finding>,
}

impl Rejection {
    pub fn request(self) -> attempt::Rejection {
        attempt::Rejection { feedback: self.feedback.unwrap_or_default(), findings: self.findings }
    }
}

impl Attempt {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Done { summary, steps, constraints, questions, outcome, dissent, own } => {
                session.tell(
                    &own.route("done")?,
                    &Report { summary, steps, constraints, questions, outcome, dissent },
                )?;
                output.confirm("Recorded. It is handed on when your turn ends.")
            }
            Self::Reject { rejection, own } => {
                session.tell(&own.route("reject")?, &rejection.request())?;
                output.confirm("Recorded. It goes back when your turn ends.")
            }
            Self::Accept { plan, own } => {
                session.tell(&own.route("accept")?, &Note { text: plan })?;
                output.confirm("")
            }
            Self::Delegate { member, text, wait, own } => {
                let delegation =
                    Delegation { to: member, instructions: text, wait, ..Delegation::default() };
                let subtask: Task = session.post(&own.route("delegate")?, &delegation)?;
                if wait {
                    print_result(session, subtask.id)
                } else {
                    output.show(&subtask, |it| it.id.to_string())
                }
            }
            Self::Reassign { task, member } => {
                let task: Task =
                    session.post(&route(&task, "reassign"), &json!({ "to": member }))?;
                output.show(&task, |it| it.id.to_string())
            }
            Self::Usage { tokens, usd, own } => {
                session.tell(&own.route("usage")?, &Usage { tokens, usd, ..Usage::default() })?;
                output.confirm("")
            }
        }
    }
}

/// It waits through the subtask's escalations, since a person may yet get it going.
fn print_result(session: &Session, id: i64) -> Result<()> {
    let detail = loop {
        let detail: TaskDetail =
            session.post(&format!("tasks/{id}/await"), &json!({ "wait": 600 }))?;
        if detail.task.status.is_final() {
            break detail;
        }
    };
    let result = detail.task.result.clone().unwrap_or_default();
    if detail.task.status != Status::Done {
        bail!("task {id} is {}. {result}", detail.task.status);
    }
    if let Some(run) = detail.run.as_ref().filter(|run| run.maker.is_some()) {
        remark(&format!(
            "Its work joins yours when you hand off, or now with `git merge {}`.",
            short_commit(&run.head)
        ));
    }
    session.output.show(&detail, |_| result)
}
