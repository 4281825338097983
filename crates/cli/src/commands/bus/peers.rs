//! Spawning and watching peers: `a2a spawn` and `stop`, `a2a-spawn`, `a2a-watchdog` and `a2a-lease`.

use std::time::Duration;

use anyhow::{Result, ensure};
use baton_model::environment::{AgentCli, inheritable};
use baton_model::member::{Member, NewDuty, NewPeer, Patience, Patrol, StopPeers};
use clap::builder::FalseyValueParser;
use clap::{Args, Subcommand};
use serde_json::json;

use super::values;
use crate::commands::read_text;
use crate::output::remark;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Peers {
    /// Start an agent CLI as a peer in this folder, and print its pid
    Spawn {
        name: String,
        #[arg(long)]
        role: Option<String>,
        /// Its instructions
        #[arg(long, allow_hyphen_values = true)]
        prompt: Option<String>,
        /// claude, opencode or pi
        #[arg(long, default_value = "claude")]
        cli: AgentCli,
        #[command(flatten)]
        options: PeerOptions,
    },
    /// Stop one spawned peer, or all of them
    Stop { name: Option<String> },
    /// Make a pass of the watchdog now; it also runs by itself
    Watchdog(Watchdog),
    /// Promise to check in at intervals, and be woken if you do not
    Lease(Lease),
}

#[derive(Args)]
pub struct PeerOptions {
    #[arg(long)]
    model: Option<String>,
    /// For pi
    #[arg(long)]
    provider: Option<String>,
    /// Where its output goes [default: a2a-NAME.log in the temporary folder]
    #[arg(long, value_name = "FILE")]
    log: Option<String>,
    /// A tool that Claude Code may use without asking, such as Edit or 'Bash(npm test)'
    #[arg(long, value_name = "TOOL")]
    allow: Vec<String>,
    /// Let it do anything without asking
    #[arg(long, alias = "dangerously-skip-permissions")]
    #[arg(env = "A2A_SKIP_PERMISSIONS", value_parser = FalseyValueParser::new())]
    skip_permissions: bool,
    /// Stop it after this long [default: 120]
    #[arg(long)]
    minutes: Option<f64>,
    /// Have Claude Code stop once it has spent this much [default: 25]
    #[arg(long)]
    usd: Option<f64>,
}

/// Starts an agent CLI as a peer in this folder, with a brief of your own, and prints its pid.
#[derive(Args)]
pub struct Launch {
    /// claude, opencode or pi
    #[arg(long)]
    cli: AgentCli,
    #[arg(long)]
    id: String,
    /// Its whole brief
    #[arg(long, value_name = "FILE", value_parser = read_kit)]
    kit_file: String,
    #[command(flatten)]
    options: PeerOptions,
    /// Ignored, as by the tool that this replaces
    #[arg(last = true, hide = true)]
    rest: Vec<String>,
}

/// Makes a pass of the watchdog now. It also runs by itself, with the default times.
#[derive(Args)]
pub struct Watchdog {
    /// Repeat at this interval
    #[arg(long = "loop", value_name = "SECONDS", num_args = 0..=1)]
    #[arg(default_missing_value = "60", value_parser = values::positive)]
    interval: Option<u32>,
    /// The least time that a check-in may be late
    #[arg(long, value_name = "SECONDS", env = "A2A_WD_MIN_GRACE_S")]
    #[arg(default_value_t = Patience::default().grace_seconds)]
    grace: u32,
    /// The least time between two wake-ups of one member
    #[arg(long, value_name = "SECONDS", env = "A2A_WD_COOLDOWN_S")]
    #[arg(default_value_t = Patience::default().cooldown_seconds)]
    cooldown: u32,
}

/// Has a member check in at intervals, by this command or a heartbeat, and be woken if it does not.
#[derive(Args)]
pub struct Lease {
    id: String,
    seconds: u32,
    #[arg(default_value = "on", value_parser = ["on", "off"])]
    duty: String,
}

fn read_kit(path: &str) -> Result<String, String> {
    read_text(path.as_ref()).map_err(|error| format!("{error:#}"))
}

impl Peers {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Spawn { name, role, prompt, cli, options } => {
                spawn(session, NewPeer { role, prompt, ..options.peer(name, cli)? })
            }
            Self::Stop { name } => {
                let stopped: Vec<String> =
                    session.post("peers/stop", &StopPeers { id: name.clone() })?;
                ensure!(
                    name.is_none() || !stopped.is_empty(),
                    "no peer of that name that Baton spawned is running"
                );
                session.output.show(&stopped, |names| match names.is_empty() {
                    true => "(no spawned peers are running)".to_owned(),
                    false => format!("stopped {}", names.join(", ")),
                })
            }
            Self::Watchdog(command) => command.run(session),
            Self::Lease(command) => command.run(session),
        }
    }
}

impl PeerOptions {
    fn peer(self, id: String, cli: AgentCli) -> Result<NewPeer> {
        Ok(NewPeer {
            id,
            cli,
            role: None,
            prompt: None,
            kit: None,
            model: self.model.filter(|model| !model.is_empty()),
            provider: self.provider.filter(|provider| !provider.is_empty()),
            folder: std::env::current_dir()?.to_string_lossy().into_owned(),
            log: self.log,
            allow: self.allow,
            skip_permissions: self.skip_permissions,
            minutes: self.minutes,
            usd: self.usd,
            environment: inheritable(std::env::vars_os()),
        })
    }
}

fn spawn(session: &Session, mut peer: NewPeer) -> Result<()> {
    // The server's temporary folder may be another.
    peer.log = Some(peer.log_file(&std::env::temp_dir()).to_string_lossy().into_owned());
    session.make_bus()?;
    let member: Member = session.post("peers", &peer)?;
    let pid = member.process.map_or(0, |process| process.pid);
    session
        .output
        .show(&json!({ "id": member.id, "pid": pid, "log": peer.log }), |_| pid.to_string())
}

impl Launch {
    pub fn run(self, session: &Session) -> Result<()> {
        spawn(
            session,
            NewPeer { kit: Some(self.kit_file), ..self.options.peer(self.id, self.cli)? },
        )
    }
}

impl Watchdog {
    pub fn run(self, session: &Session) -> Result<()> {
        let patience = Patience { grace_seconds: self.grace, cooldown_seconds: self.cooldown };
        let pass = |session: &Session| {
            session.output.show(
                &session.post("watchdog/patrol", &patience)?,
                |Patrol { paused, exited, woken }: &Patrol| {
                    let exited = exited.iter().map(|name| format!("{name} exited\n"));
                    let woken = woken.iter().map(|name| format!("woke {name}\n"));
                    paused
                        .then(|| "paused\n".to_owned())
                        .into_iter()
                        .chain(exited)
                        .chain(woken)
                        .collect()
                },
            )
        };
        let Some(interval) = self.interval else { return pass(session) };
        loop {
            // A new session each time, since a server that has restarted has a new token.
            if let Err(error) =
                pass(&Session::new(session.named_project.clone(), session.output.json))
            {
                remark(&format!("a2a-watchdog: {error:#}"));
            }
            std::thread::sleep(Duration::from_secs(interval.into()));
        }
    }
}

impl Lease {
    pub fn run(self, session: &Session) -> Result<()> {
        let every_seconds = (self.duty == "on").then_some(self.seconds);
        let member: Member =
            session.post("members/duty", &NewDuty { id: self.id, every_seconds })?;
        session.output.show(&member, |member| match every_seconds {
            Some(seconds) => format!("'{}' is on duty, and checks in every {seconds} s", member.id),
            None => format!("'{}' is off duty", member.id),
        })
    }
}
