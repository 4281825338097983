//! `baton schedule`.

use anyhow::Result;
use baton_model::environment::inheritable;
use baton_model::paths;
use baton_model::project::Pause;
use baton_model::schedule::{self, NewSchedule, ScheduleState};
use baton_model::text::headline;
use clap::Subcommand;

use crate::output::{remark, time};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Schedule {
    /// Add a schedule, or replace the one with that name
    Add {
        name: String,
        /// What is to be done each time
        goal: String,
        /// A team, a role or a member
        #[arg(long, value_name = "NAME", visible_aliases = ["team", "member"])]
        to: String,
        /// Minute, hour, day, month and weekday, as in '0 9 * * mon-fri'
        #[arg(long, value_name = "PATTERN", required_unless_present = "heartbeat")]
        cron: Option<String>,
        /// Such as Europe/Berlin [default: this machine's]
        #[arg(long, visible_alias = "tz")]
        zone: Option<String>,
        /// Such as 15m. A member that joined by itself gets a message, and no task
        #[arg(long, value_name = "INTERVAL", visible_alias = "every", conflicts_with = "cron")]
        heartbeat: Option<String>,
        /// Fire even while the last firing's work is unfinished
        #[arg(long)]
        overlap: bool,
    },
    /// List the schedules, with their next times
    List,
    /// Stop a schedule from firing
    Pause { name: String },
    /// Let it go on, from its next time
    Resume { name: String },
    /// Remove a schedule
    #[command(visible_alias = "rm")]
    Remove { name: String },
}

impl Schedule {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        let route =
            |name: &str, action: &str| format!("schedules/{}/{action}", paths::encode(name));
        match self {
            Self::Add { name, goal, to, cron, zone, heartbeat, overlap } => {
                let zone =
                    zone.or_else(|| jiff::tz::TimeZone::system().iana_name().map(str::to_owned));
                let schedule = schedule::Schedule {
                    name,
                    to,
                    goal,
                    cron,
                    zone,
                    heartbeat,
                    overlap,
                    paused: false,
                };
                let request =
                    NewSchedule { schedule, environment: inheritable(std::env::vars_os()) };
                let saved: ScheduleState = session.post("schedules", &request)?;
                remark(&times(&saved));
                output.show(&saved, |saved| saved.schedule.name.clone())
            }
            Self::List => {
                let all: Vec<ScheduleState> = session.get("schedules")?;
                output.show(&all, |all| all.iter().map(describe).collect::<Vec<_>>().join("\n"))
            }
            Self::Pause { ref name } | Self::Resume { ref name } => {
                let paused = matches!(self, Self::Pause { .. });
                output.show(&session.post(&route(name, "pause"), &Pause { paused })?, times)
            }
            Self::Remove { name } => {
                session.tell(&route(&name, "remove"), &())?;
                output.confirm(&format!("Removed the schedule '{name}'."))
            }
        }
    }
}

fn times(ScheduleState { when, upcoming, .. }: &ScheduleState) -> String {
    let next: Vec<&str> = upcoming.iter().map(|time| time.words.as_str()).collect();
    if next.is_empty() {
        format!("{when}. Paused.")
    } else {
        format!("{when}. Next: {}.", next.join("; "))
    }
}

fn describe(state: &ScheduleState) -> String {
    let schedule::Schedule { name, to, goal, .. } = &state.schedule;
    let last = state
        .firings
        .last()
        .map(|it| format!("    Last, {}: {}\n", time(it.due), it.outcome.phrase()));
    format!(
        "{name}, for {to}: {}\n    {}\n{}",
        headline(goal, 100),
        times(state),
        last.unwrap_or_default()
    )
}
