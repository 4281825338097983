//! Times a Baton binary through its public interfaces, checks its replies, and prints each figure
//! beside its baseline.

mod a2a;
mod browser;
mod bus;
mod chromium;
mod client;
mod flow;
mod http;
mod live;
mod paperclip;
mod postgres;
mod report;
mod seed;
mod site;
mod sweep;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    #[arg(long, value_name = "FILE")]
    baton: PathBuf,
    /// The Go `a2a`, to run beside it
    #[arg(long, value_name = "FILE")]
    a2a_tool: Option<PathBuf>,
    /// An A2A agent on loopback that completes each task, in memory
    #[arg(long, value_name = "URL")]
    agent_in_memory: Option<String>,
    /// The same, with its tasks in SQLite
    #[arg(long, value_name = "URL")]
    agent_on_sqlite: Option<String>,
    /// A Paperclip on loopback, to which it adds a company
    #[arg(long, value_name = "URL")]
    paperclip: Option<String>,
    #[arg(skip)]
    paperclip_figures: Option<paperclip::Figures>,
    /// The largest project of the sweep
    #[arg(long, value_name = "N", default_value_t = 50_000)]
    most_tasks: usize,
    /// The folder of a Postgres socket, with a user `baton`
    #[arg(long, value_name = "FOLDER", env = "BATON_TEST_POSTGRES")]
    postgres: Option<String>,
    /// [default: all]
    groups: Vec<Group>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Group {
    Bus,
    Http,
    A2a,
    Flow,
    Live,
    Browser,
    Postgres,
    Sweep,
}

// One thread, so that on two cores the server has the other.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut options = Options::parse();
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: files.maximum, ..files },
    )?;
    if let Some(url) = &options.paperclip {
        options.paperclip_figures = Some(paperclip::measure(url).await?);
    }
    report::begin();
    for group in Group::value_variants()
        .iter()
        .filter(|it| options.groups.is_empty() || options.groups.contains(it))
    {
        match group {
            Group::Bus => bus::measure(&options).await?,
            Group::Http => http::measure(&options).await?,
            Group::A2a => a2a::measure(&options).await?,
            Group::Flow => flow::measure(&options).await?,
            Group::Live => live::measure(&options).await?,
            Group::Browser => browser::measure(&options).await?,
            Group::Sweep => sweep::measure(&options).await?,
            Group::Postgres => postgres::measure(&options).await?,
        }
    }
    Ok(())
}
