//! Finding tasks, and changing them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::task::{Give, MAX_LABEL, MAX_LABELS, Status, Task, TaskName, any_priority};
use crate::{Error, Result, text};

/// One status on the board: how many tasks have it, and the first of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Column {
    pub status: Status,
    pub count: i64,
    pub tasks: Vec<Task>,
}

words! {
    #[derive(Default)]
    Order, "order" {
        #[default]
        Oldest = "oldest",
        /// By priority; then what waits on other tasks; then what has ended, the latest first.
        Urgent = "urgent",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TaskFilter {
    /// `open` is what can start. `blocked` includes what waits on a dependency.
    pub status: Option<Status>,
    /// Only what is blocked until a person acts.
    pub needs_person: bool,
    #[serde(deserialize_with = "any_priority")]
    pub priority: Option<u8>,
    pub label: Option<String>,
    /// A member, team or role.
    pub assignee: Option<String>,
    pub parent: Option<i64>,
    /// Words that are all in the title, labels or ids.
    pub q: Option<String>,
    pub order: Order,
    /// Only tasks with a higher id, for paging through the oldest first.
    pub after: Option<i64>,
    pub offset: Option<u32>,
    pub limit: Option<u32>,
    /// Adds each task's contract, as `description`.
    pub descriptions: bool,
}

/// What is absent stays as it is. Labels and dependencies are added and removed, never replaced,
/// so that two edits at once both hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskEdit {
    /// All of them change, or none does.
    pub tasks: Vec<TaskName>,
    pub title: Option<String>,
    /// The title that the editor saw. If it is another by now, the edit is a conflict.
    pub title_was: Option<String>,
    #[serde(deserialize_with = "any_priority")]
    pub priority: Option<u8>,
    pub add_labels: Vec<String>,
    pub remove_labels: Vec<String>,
    pub add_dependencies: Vec<TaskName>,
    pub remove_dependencies: Vec<TaskName>,
    /// `""` for none.
    pub parent: Option<TaskName>,
    /// A member. `""` also takes it back from a team or role that has not started on it.
    pub assignee: Option<String>,
    pub give: Option<Give>,
    pub status: Option<Status>,
    /// Goes with a move to `blocked` or `failed`.
    pub reason: Option<String>,
}

impl TaskEdit {
    /// Whether it decides who works on a task, or what became of it.
    pub fn directs(&self) -> bool {
        self.assignee.is_some() || self.give.is_some() || self.status.is_some()
    }

    /// Applies the title, priority and labels.
    pub fn describe(&self, task: &mut Task) -> Result<()> {
        // Each is compared with every label of every task, within one write.
        if self.remove_labels.len() > MAX_LABELS {
            return Err(Error::invalid(format!("an edit removes at most {MAX_LABELS} labels")));
        }
        self.remove_labels.iter().try_for_each(|it| text::check("a label", it, MAX_LABEL))?;
        if let Some(title) = &self.title {
            if self.title_was.as_ref().is_some_and(|was| ![was, title].contains(&&task.title)) {
                return Err(Error::conflict(format!(
                    "the title was changed to \"{}\" meanwhile, so \"{title}\" was not saved",
                    task.title
                )));
            }
            task.title.clone_from(title);
        }
        task.priority = self.priority.unwrap_or(task.priority);
        task.labels.retain(|label| !self.remove_labels.iter().any(|it| text::same(it, label)));
        task.labels.extend(self.add_labels.iter().cloned());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_removes_no_more_than_a_task_can_have() {
        let removes = |count: usize, length: usize| {
            let remove_labels = vec!["a".repeat(length); count];
            TaskEdit { remove_labels, ..TaskEdit::default() }.describe(&mut Task::default()).is_ok()
        };
        assert!(removes(MAX_LABELS, MAX_LABEL));
        assert!(!removes(MAX_LABELS + 1, 1) && !removes(1, MAX_LABEL + 1));
    }
}
