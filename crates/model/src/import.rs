//! Bringing in files from other tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::task::Give;
use crate::text::count;

/// All the files of one import together.
pub const MAX_IMPORT: usize = 256 << 20;
/// All the files that one request carries.
pub const MAX_UPLOAD: usize = 48 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Import {
    /// A file or folder on the server's machine. A relative one is within the project's folder.
    pub path: Option<String>,
    pub files: Vec<Upload>,
    /// Gives each open task that has no subtasks and nobody on it to a team or role.
    pub give: Option<Give>,
    /// Says what would happen, and changes nothing.
    pub preview: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    pub name: String,
    pub base64: String,
}

/// How much was new.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    pub tasks: usize,
    /// Tasks that were here, and that the files changed.
    pub updated: usize,
    pub unchanged: usize,
    pub dependencies: usize,
    pub comments: usize,
    /// Documents and attachments of packets.
    pub documents: usize,
    pub context_entries: usize,
    pub roles: Vec<String>,
    pub members: usize,
    pub messages: usize,
    /// Tasks that start by themselves as they become ready.
    pub given: usize,
    /// The first of the new tasks.
    pub titles: Vec<String>,
    /// The first of the updated tasks, each with what changes.
    pub updates: Vec<String>,
    /// What the contracts would have Baton run.
    pub commands: Vec<String>,
    /// What was read differently than it was written, or left as it was.
    pub notes: Vec<String>,
}

impl Imported {
    /// Such as "2 new tasks". None if nothing changes.
    pub fn changes(&self) -> Vec<String> {
        let counts = [
            (self.tasks, "new task"),
            (self.updated, "updated task"),
            (self.dependencies, "dependency link"),
            (self.comments, "comment"),
            (self.documents, "packet file"),
            (self.context_entries, "shared context item"),
            (self.roles.len(), "role"),
            (self.members, "member"),
            (self.messages, "message"),
        ];
        let counts = counts.into_iter().filter(|&(number, _)| number > 0);
        let given = (self.given > 0).then(|| format!("{} set to start", count(self.given, "task")));
        counts.map(|(number, noun)| count(number, noun)).chain(given).collect()
    }
}
