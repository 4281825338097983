//! Who is on the bus.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::{BATON, OWNER, WATCHDOG};
use crate::environment::{AgentCli, Environment};
use crate::message::is_broadcast;
use crate::{Error, Millis, Result, text};

pub const MAX_MEMBER_NAME: usize = 256;
/// How long a spawned peer runs, unless another time is given.
pub const PEER_MINUTES: f64 = 120.0;

pub fn check_member_name(name: &str) -> Result<()> {
    if is_broadcast(name)
        || [OWNER, BATON, WATCHDOG].iter().any(|taken| name.eq_ignore_ascii_case(taken))
    {
        return Err(Error::invalid(format!("'{name}' is reserved; give the member another name")));
    }
    text::check_line("a member's name", name, MAX_MEMBER_NAME)
}

words! {
    Presence, "member status" {
        Active = "active",
        Working = "working",
        Idle = "idle",
        Blocked = "blocked",
        Error = "error",
        Done = "done",
    }
}

words! {
    /// Nobody else may speak for a member that Baton starts.
    Origin, "origin" {
        Joined = "joined",
        /// Baton starts it for a team's runs.
        Team = "team",
        /// Baton started it as a peer, and it still runs.
        Spawned = "spawned",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub id: String,
    pub origin: Origin,
    pub status: Presence,
    pub role: Option<String>,
    pub prompt: Option<String>,
    pub cli: Option<String>,
    pub process: Option<WatchedProcess>,
    /// The id of the server that spawned it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub duty: Option<Duty>,
    pub created_at: Millis,
    pub last_seen: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WatchedProcess {
    pub pid: u32,
    /// Tells it from a later process with the same pid. Absent if it had already gone.
    pub birth: Option<String>,
    /// The machine that it is on.
    pub host: String,
}

/// A promise to check in at intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Duty {
    pub every: Millis,
    pub due_at: Millis,
    pub woken_at: Option<Millis>,
}

impl Duty {
    pub const fn starting(every: Millis, now: Millis) -> Self {
        Self { every, due_at: now + every, woken_at: None }
    }

    /// When the watchdog next wakes a member that has not checked in.
    pub fn wake_at(&self, patience: Patience) -> Millis {
        let overdue = self.due_at + (i64::from(patience.grace_seconds) * 1000).max(2 * self.every);
        let rested =
            self.woken_at.map_or(0, |woken| woken + i64::from(patience.cooldown_seconds) * 1000);
        overdue.max(rested)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Patience {
    /// The least time that a check-in may be late.
    pub grace_seconds: u32,
    /// The least time between two wake-ups of one member.
    pub cooldown_seconds: u32,
}

impl Default for Patience {
    fn default() -> Self {
        Self { grace_seconds: 600, cooldown_seconds: 600 }
    }
}

/// What one pass of the watchdog did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Patrol {
    pub paused: bool,
    pub exited: Vec<String>,
    pub woken: Vec<String>,
}

impl Member {
    pub fn new(id: &str, origin: Origin, now: Millis) -> Self {
        Self {
            id: id.to_owned(),
            origin,
            status: if origin == Origin::Team { Presence::Idle } else { Presence::Active },
            role: None,
            prompt: None,
            cli: None,
            process: None,
            server: None,
            duty: None,
            created_at: now,
            last_seen: now,
        }
    }

    /// Whether a claim can be passed to it without its asking again.
    pub fn can_inherit(&self) -> bool {
        self.origin != Origin::Team && self.status != Presence::Done
    }

    /// Takes what the registration gives, and keeps the rest.
    pub fn describe(&mut self, registration: &Registration) {
        let Registration { role, prompt, cli, .. } = registration;
        for (field, given) in
            [(&mut self.role, role), (&mut self.prompt, prompt), (&mut self.cli, cli)]
        {
            if let Some(given) = given.as_ref().filter(|given| !given.is_empty()) {
                *field = Some(given.trim().to_owned());
            }
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Registration {
    pub id: String,
    pub role: Option<String>,
    pub prompt: Option<String>,
    pub cli: Option<String>,
    /// A process on the server's machine. When it ends, so does the member.
    pub pid: Option<u32>,
    /// Updates a member that is already there.
    #[serde(default)]
    pub upsert: bool,
}

impl Registration {
    pub fn validate(&self) -> Result<()> {
        check_member_name(&self.id)?;
        let fields = [
            ("the role", &self.role, 512),
            ("the cli", &self.cli, 128),
            ("the prompt", &self.prompt, text::MAX_BODY),
        ];
        for (what, given, max) in fields {
            given
                .iter()
                .filter(|it| !it.is_empty())
                .try_for_each(|it| text::check_filled(what, it, max))?;
        }
        match self.pid {
            Some(0) => Err(Error::invalid("a pid must be a positive integer")),
            _ => Ok(()),
        }
    }
}

/// A sign of life. It renews the member's claims and its duty.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Heartbeat {
    #[serde(rename = "as")]
    pub member: Option<String>,
    pub status: Option<Presence>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewDuty {
    pub id: String,
    /// Without it, the member goes off duty.
    pub every_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Removal {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopPeers {
    /// All of them, if absent.
    pub id: Option<String>,
}

/// For an operation whose only input is who does it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct As {
    #[serde(rename = "as")]
    pub member: Option<String>,
}

// No `Debug`: the environment holds keys.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct NewPeer {
    pub id: String,
    pub cli: AgentCli,
    pub role: Option<String>,
    pub prompt: Option<String>,
    /// The whole brief, in place of Baton's own.
    pub kit: Option<String>,
    pub model: Option<String>,
    pub provider: Option<String>,
    /// The full path of where it works.
    pub folder: String,
    /// The file that its output goes to. By default, `a2a-NAME.log` in the temporary folder.
    pub log: Option<String>,
    /// Tools that Claude Code may use without asking, besides `a2a`.
    #[serde(default)]
    pub allow: Vec<String>,
    #[serde(default)]
    pub skip_permissions: bool,
    pub minutes: Option<f64>,
    /// Only Claude Code can be held to this.
    pub usd: Option<f64>,
    #[serde(default)]
    pub environment: Environment,
}

impl NewPeer {
    pub fn log_file(&self, temporary: &Path) -> PathBuf {
        let default = || temporary.join(format!("a2a-{}.log", text::project_name(&self.id)));
        self.log.as_ref().map_or_else(default, |log| Path::new(&self.folder).join(log))
    }
}
