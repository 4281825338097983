mod attempt;
pub mod bus;
mod call;
mod context;
mod hook;
mod import;
mod install;
mod issues;
mod mcp;
mod people;
mod project;
mod proposal;
mod review;
mod run;
mod runner;
mod schedule;
pub mod server;
mod settings;
mod share;
mod status;
mod summary;
mod task;
mod team;
mod wait;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use baton_model::text::MAX_DOCUMENT;
use clap::Subcommand;

pub use self::run::Agent;
use crate::local;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the server in the foreground, and print a sign-in link
    Serve(Box<local::Serve>),
    /// Work for a server on another machine; or list, drain and remove runners
    #[command(args_conflicts_with_subcommands = true)]
    Runner {
        #[command(flatten)]
        options: local::Runner,
        #[command(subcommand)]
        command: Option<runner::Runner>,
    },
    /// Put a backup into the database, with the server stopped
    Restore(local::Restore),
    /// Copy everything to another database, such as Postgres, with the server stopped
    Move(local::Move),
    #[command(flatten)]
    Client(ClientCommand),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ClientCommand {
    /// See or stop the local server
    #[command(subcommand)]
    Server(server::Server),
    /// Open the dashboard with a one-time sign-in link
    Open {
        /// Print the link instead
        #[arg(long)]
        print: bool,
    },
    /// Run a scripted team on a sample repository; needs no agent CLI and no key
    Demo,
    /// Create, list and revoke bearer tokens
    #[command(subcommand)]
    Token(people::Token),
    /// Invite people, and say what they may do
    #[command(subcommand)]
    User(people::User),
    /// List who did what
    Audit(people::Audit),
    /// Have Slack, or a program of yours, told of what needs a person
    #[command(subcommand)]
    Webhook(hook::Webhook),
    /// Save all that is stored to a file, while the server runs
    Backup { file: PathBuf },
    /// Add, list, set up and archive projects
    #[command(subcommand)]
    Project(project::Project),
    /// Add, list and export teams, and list the roles for them
    #[command(subcommand)]
    Team(team::Team),
    /// Give a team a goal, and print the id of its task
    Run(run::Run),
    /// Put one agent on one task, and print the task's id
    Agent(Agent),
    /// Start a new run from any handoff, and print the id of its task
    Fork(run::Fork),
    /// Sum up the project: what needs you, what is under way and what is ready
    Status,
    /// List each recent run with its outcome, its cost and what you have to do
    Summary {
        /// How far back to go for runs that have ended
        #[arg(long, value_name = "N", default_value_t = baton_model::recap::DEFAULT_HOURS)]
        hours: u32,
    },
    /// Pause every run and end every spawned peer, in all projects
    StopAll,
    /// Go on with the runs that stop-all paused
    ResumeAll,
    /// Check git, confinement and each agent CLI, at no cost
    Doctor,
    /// Keep secrets for the roles that name them
    #[command(subcommand)]
    Secret(settings::Secret),
    /// Serve Baton's tools to an agent, over MCP on stdio
    Mcp(mcp::Mcp),
    /// Make, list or revoke secret A2A links to a team or member
    Share(share::Share),
    /// Call an A2A agent
    Call(call::Call),
    /// Keep the A2A agents that teams can have as members
    #[command(subcommand)]
    Peer(share::Peer),
    /// Work with the board
    #[command(subcommand)]
    Task(task::Task),
    /// Read and write a run's shared context
    Context(context::Context),
    /// Have work start at set times
    #[command(subcommand)]
    Schedule(schedule::Schedule),
    /// Decide on the work that waits for you
    #[command(subcommand)]
    Review(review::Review),
    /// Messages, claims and peers: the a2a command set
    #[command(subcommand)]
    Bus(bus::Bus),
    /// Make a2a, a2a-spawn, a2a-watchdog, a2a-lease and agent in a folder, as links to this program
    Link { folder: PathBuf },
    /// Install the /a2a skill for agent CLIs
    Skill {
        /// A folder of skills [default: ~/.claude/skills and ~/.agents/skills]
        folder: Option<PathBuf>,
    },
    /// Bring in GitHub or Beads issues, a CSV of tasks, packets, roles, a shared context or an a2a database
    Import(import::Import),
    /// Write the board as Beads' issues.jsonl
    Export {
        /// [default: stdout]
        file: Option<PathBuf>,
    },
    /// Print a shell's completions for baton and a2a
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    Attempt(attempt::Attempt),
}

impl ClientCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Server(command) => command.run(session),
            Self::Open { print } => server::open(session, print),
            Self::Demo => server::demo(session),
            Self::Token(command) => command.run(session),
            Self::User(command) => command.run(session),
            Self::Audit(command) => command.run(session),
            Self::Webhook(command) => command.run(session),
            Self::Backup { file } => {
                server::back_up(session, &baton_model::paths::api("backup"), &file)
            }
            Self::Project(command) => command.run(session),
            Self::Team(command) => command.run(session),
            Self::Run(command) => command.run(session),
            Self::Task(command) => command.run(session),
            Self::Review(command) => command.run(session),
            Self::Bus(command) => command.run(session),
            Self::Link { folder } => install::link(session, &folder),
            Self::Skill { folder } => install::skill(session, folder),
            Self::Import(command) => command.run(session),
            Self::Export { file } => import::export(session, file),
            Self::Agent(command) => command.run(session),
            Self::Fork(command) => command.run(session),
            Self::Status => status::status(session),
            Self::Summary { hours } => summary::summary(session, hours),
            Self::StopAll => project::stop_all(session, true),
            Self::ResumeAll => project::stop_all(session, false),
            Self::Doctor => settings::doctor(session),
            Self::Secret(command) => command.run(session),
            Self::Mcp(command) => command.run(session),
            Self::Share(command) => command.run(session),
            Self::Call(command) => command.run(&session.output),
            Self::Peer(command) => command.run(session),
            Self::Context(command) => command.run(session),
            Self::Schedule(command) => command.run(session),
            Self::Completions { shell } => install::completions(shell),
            Self::Attempt(command) => command.run(session),
        }
    }
}

/// A UTF-8 file, or standard input for `-`.
fn read_text(path: &Path) -> Result<String> {
    // No text within the server's limit is longer than this in bytes.
    let text = String::from_utf8(read_bytes(path, 4 * MAX_DOCUMENT)?);
    text.ok().with_context(|| {
        format!("cannot read {}: it is not UTF-8 text; save it as UTF-8", path.display())
    })
}

fn read_bytes(path: &Path, most: usize) -> Result<Vec<u8>> {
    let read = || {
        let source: Box<dyn Read> = match path == Path::new("-") {
            true => Box::new(std::io::stdin()),
            false => Box::new(std::fs::File::open(path)?),
        };
        let mut bytes = Vec::new();
        source.take(most as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= most, "it is over {most} bytes");
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
