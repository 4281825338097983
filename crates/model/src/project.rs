use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub name: String,
    /// Absent for a project that is only a bus and a board.
    pub path: Option<String>,
    /// The branch that runs merge into. Absent where the folder had none when it was added.
    pub target: Option<String>,
    /// The sample project, whose members are scripts.
    pub demo: bool,
}

/// A project, with how many of its tasks are under way or wait for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectSummary {
    #[serde(flatten)]
    pub project: Project,
    pub in_progress: i64,
    pub in_review: i64,
    pub blocked: i64,
}

/// Adding a project that is already there returns it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewProject {
    pub name: Option<String>,
    pub path: Option<String>,
    pub target: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Demo {
    pub project: String,
    pub task: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerStatus {
    pub url: String,
    pub pid: u32,
    pub version: String,
}
