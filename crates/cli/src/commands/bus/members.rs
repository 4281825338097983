use anyhow::Result;
use baton_model::member::{Heartbeat, Member, Origin, Presence, Registration, Removal};
use clap::Subcommand;
use serde::Serialize;
use serde_json::json;

use super::format::{epoch_seconds, now};
use super::{As, values};
use crate::output::or_dash;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Members {
    /// Join the bus, which is made if need be
    #[command(allow_negative_numbers = true)]
    Register {
        id: String,
        #[arg(long)]
        role: Option<String>,
        #[arg(long, allow_hyphen_values = true)]
        prompt: Option<String>,
        #[arg(long)]
        cli: Option<String>,
        /// When this process ends, the member is marked done and its claims are freed
        #[arg(long, value_parser = values::positive)]
        pid: Option<u32>,
        /// Update the member if it is there, keeping what is not given
        #[arg(long)]
        upsert: bool,
    },
    /// Take a member off the bus
    Unregister { id: String },
    /// List the members
    List,
    /// Say that you are active, idle, blocked or done
    Status {
        status: Presence,
        #[command(flatten)]
        who: As,
    },
    /// Show that you are alive, and renew your claims
    Heartbeat {
        #[command(flatten)]
        who: As,
        /// active, working, idle or error
        #[arg(long, default_value = "active")]
        status: Presence,
    },
    /// List the members that have not been seen lately
    HeartbeatCheck {
        #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = values::seconds)]
        grace: f64,
    },
}

#[derive(Serialize)]
struct Row {
    id: String,
    role: Option<String>,
    prompt: Option<String>,
    cli: Option<String>,
    status: Presence,
    pid: Option<u32>,
    created_at: f64,
    last_seen: f64,
    origin: Origin,
}

impl From<Member> for Row {
    fn from(
        Member { id, role, prompt, cli, status, process, created_at, last_seen, origin, .. }: Member,
    ) -> Self {
        let (created_at, last_seen) = (epoch_seconds(created_at), epoch_seconds(last_seen));
        Self {
            id,
            role,
            prompt,
            cli,
            status,
            pid: process.map(|it| it.pid),
            created_at,
            last_seen,
            origin,
        }
    }
}

impl Members {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        let all = || {
            session
                .get::<Vec<Member>>("members")
                .map(|all| all.into_iter().map(Row::from).collect::<Vec<_>>())
        };
        let beat = |As { member }, status| {
            session
                .post::<Member>("heartbeat", &Heartbeat { member, status: Some(status) })
                .map(Row::from)
        };
        match self {
            Self::Register { id, role, prompt, cli, pid, upsert } => {
                let project = session.make_bus()?;
                let member: Member = session
                    .post("members", &Registration { id, role, prompt, cli, pid, upsert })?;
                output.show(&Row::from(member), |it| {
                    format!("registered agent '{}' in project '{project}'", it.id)
                })
            }
            Self::Unregister { id } => {
                let removed: bool = session.post("members/remove", &Removal { id })?;
                let removed = u8::from(removed);
                output
                    .show(&json!({ "removed": removed }), |_| format!("removed {removed} agent(s)"))
            }
            Self::List => match all()? {
                none if none.is_empty() => {
                    output.show(&none, |_| "(no agents registered)".to_owned())
                }
                members => output.table(&members, ["ID", "ROLE", "CLI", "STATUS", "PID"], |it| {
                    let pid = or_dash(it.pid.map(|pid| pid.to_string()).as_ref());
                    [
                        it.id.clone(),
                        or_dash(it.role.as_ref()),
                        or_dash(it.cli.as_ref()),
                        it.status.to_string(),
                        pid,
                    ]
                }),
            },
            Self::Status { status, who } => {
                let Row { id, last_seen, .. } = beat(who, status)?;
                let facts = json!({ "agent": id, "status": status, "last_seen": last_seen });
                output.show(&facts, |_| format!("agent '{id}' status -> {status}"))
            }
            Self::Heartbeat { who, status } => output.show(&beat(who, status)?, |it| {
                format!("heartbeat '{}' -> {status} at {:.3}", it.id, it.last_seen)
            }),
            Self::HeartbeatCheck { grace } => {
                let (mut stale, now) = (all()?, epoch_seconds(now()));
                stale.retain(|it| it.origin != Origin::Team && it.last_seen < now - grace);
                stale.sort_by(|a, b| a.last_seen.total_cmp(&b.last_seen));
                output.show(&stale, |stale| {
                    let lines = stale.iter().map(|it| {
                        format!(
                            "  {:<20} status={:<10} last_seen={:.0}s ago\n",
                            it.id,
                            it.status,
                            now - it.last_seen
                        )
                    });
                    match stale.is_empty() {
                        true => "all agents healthy (no stale heartbeats)".to_owned(),
                        false => format!(
                            "Stale agents (last_seen > {grace}s ago):\n{}",
                            lines.collect::<String>()
                        ),
                    }
                })
            }
        }
    }
}
