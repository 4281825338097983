use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub name: String,
    /// Absent for a project that is only a bus and a board.
    pub path: Option<String>,
    /// The branch that runs merge into. Absent where the folder had none when it was added.
    pub target: Option<String>,
    /// The sample project, whose members are scripts.
    pub demo: bool,
    /// Whether its watchdog is paused.
    pub paused: bool,
    /// Whether a run's packet goes into its commits.
    pub commits_packets: bool,
}

/// A project, with how many of its tasks are under way or wait for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectSummary {
    #[serde(flatten)]
    pub project: Project,
    pub in_progress: i64,
    pub in_review: i64,
    /// Leaves out those that only wait for other tasks.
    pub blocked: i64,
}

/// Adding a project that is already there returns it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewProject {
    pub name: Option<String>,
    pub path: Option<String>,
    pub target: Option<String>,
    /// Gives `path` to the named project, if that has no folder or its folder has gone.
    pub attach: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub commits_packets: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub paused: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Refuses if any work is under way.
    #[serde(default)]
    pub if_idle: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Demo {
    pub project: String,
    pub task: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ServerStatus {
    pub url: String,
    pub pid: u32,
    pub version: String,
    /// The SQLite file, or `postgres`.
    pub store: String,
}
