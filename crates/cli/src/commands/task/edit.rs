//! The commands that change tasks.

use anyhow::Result;
use baton_model::board::TaskEdit;
use baton_model::task::{Status, Task, parse_priority};
use clap::Subcommand;

use super::{detail, names};
use crate::commands::run::{give, point_out_flaws};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Changes {
    /// Change one task or several; all of them change, or none
    #[command(visible_alias = "update")]
    Edit {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[arg(long)]
        title: Option<String>,
        #[arg(long, value_parser = parse_priority)]
        priority: Option<u8>,
        /// Add a label
        #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
        labels: Vec<String>,
        #[arg(long = "remove-label", value_name = "LABEL", value_delimiter = ',')]
        remove_labels: Vec<String>,
        /// '' for none
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
        /// '' for nobody
        #[arg(long, value_name = "MEMBER")]
        assignee: Option<String>,
        /// open also reopens a task that has ended
        #[arg(long)]
        status: Option<Status>,
        /// Why it is blocked or has failed
        #[arg(long, value_name = "TEXT", requires = "status")]
        reason: Option<String>,
    },
    /// Have a team or role start on tasks, each as soon as it is ready
    Give {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[arg(long, value_name = "NAME", visible_aliases = ["team", "role"])]
        to: String,
        /// The branch to merge into [default: the project's]
        #[arg(long, value_name = "BRANCH")]
        target: Option<String>,
    },
    /// Say which task waits for which
    #[command(subcommand)]
    Dep(Dep),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Dep {
    /// Have DEPENDENT wait until PREREQUISITE is done
    Add { dependent: String, prerequisite: String },
    /// Undo that
    #[command(visible_alias = "rm")]
    Remove { dependent: String, prerequisite: String },
}

impl Changes {
    pub fn run(self, session: &Session) -> Result<()> {
        let nothing = TaskEdit::default();
        let edit = match self {
            Self::Edit {
                ids,
                title,
                priority,
                labels,
                remove_labels,
                parent,
                assignee,
                status,
                reason,
            } => {
                let (tasks, parent) = (names(&ids), names(parent.as_slice()).pop());
                TaskEdit {
                    tasks,
                    title,
                    priority,
                    add_labels: labels,
                    remove_labels,
                    parent,
                    assignee,
                    status,
                    reason,
                    ..nothing
                }
            }
            Self::Give { ids, to, target } => {
                if let [id] = ids.as_slice() {
                    point_out_flaws(&detail(session, id)?.packet.contract);
                }
                TaskEdit { tasks: names(&ids), give: Some(give(to, target)), ..nothing }
            }
            Self::Dep(Dep::Add { dependent, prerequisite }) => TaskEdit {
                tasks: names(&[dependent]),
                add_dependencies: names(&[prerequisite]),
                ..nothing
            },
            Self::Dep(Dep::Remove { dependent, prerequisite }) => TaskEdit {
                tasks: names(&[dependent]),
                remove_dependencies: names(&[prerequisite]),
                ..nothing
            },
        };
        let tasks: Vec<Task> = session.post("tasks/edit", &edit)?;
        session.output.show(&tasks, |tasks| {
            tasks.iter().map(|task| super::show::standing(task) + "\n").collect()
        })
    }
}
