//! `baton share` and `baton peer`: who may call this project by A2A, and whom its teams call.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use baton_model::a2a::Version;
use baton_model::call::{self, Address, NewRemote, NewShare, Probe, Probed, Remote};
use baton_model::paths::encode;
use baton_model::text::normalize;
use clap::{Args, Subcommand};
use serde_json::json;

use super::read_text;
use crate::output::time;
use crate::session::Session;

#[derive(Args)]
pub struct Share {
    /// A team or member. With none, lists the links
    name: Option<String>,
    /// Speak only 1.0 or 0.3, with a card that is strictly valid
    #[arg(long, value_name = "VERSION", requires = "name")]
    a2a: Option<Version>,
    /// Refuse push notifications, so that its callers cannot have Baton send requests
    #[arg(long, requires = "name")]
    no_push: bool,
    /// End the links of that name, or the one with that id
    #[arg(long, requires = "name", conflicts_with_all = ["a2a", "no_push"])]
    revoke: bool,
}

impl Share {
    pub fn run(self, session: &Session) -> Result<()> {
        match self.name {
            None => session.output.table(
                &session.get::<Vec<call::Share>>("shares")?,
                ["ID", "NAME", "A2A", "MADE"],
                |it| {
                    [
                        it.id.clone(),
                        it.name.clone(),
                        it.version.map_or("both", Version::as_str).to_owned(),
                        time(it.created_at),
                    ]
                },
            ),
            Some(name) if self.revoke => {
                session.tell(&format!("shares/{}/revoke", encode(&name)), &json!({}))?;
                session.output.confirm("")
            }
            Some(name) => {
                let share: call::Share = session
                    .post("shares", &NewShare { name, version: self.a2a, no_push: self.no_push })?;
                session.output.show(&share, |it| it.url.clone().unwrap_or_default())
            }
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Peer {
    /// Save an A2A agent, for a team's member to name as its `peer`
    Add {
        name: String,
        url: String,
        /// Its bearer token; - is stdin
        #[arg(long, value_name = "FILE")]
        token_file: Option<PathBuf>,
        /// Trust only the certificates in this PEM file
        #[arg(long, value_name = "FILE")]
        ca: Option<PathBuf>,
    },
    /// List them
    List,
    /// See whether one answers
    Check { name: String },
    /// Forget one
    Remove { name: String },
}

impl Peer {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Add { name, url, token_file, ca } => {
                let read = |file: Option<&Path>| {
                    file.map(|it| read_text(it).map(|text| normalize(&text))).transpose()
                };
                let address = Address {
                    url,
                    token: read(token_file.as_deref())?,
                    ca: read(ca.as_deref())?,
                    trusts_anyone: false,
                };
                session.make_project()?;
                output.show(
                    &session.post::<Remote>("remotes", &NewRemote { name: Some(name), address })?,
                    |it| it.name.clone(),
                )
            }
            Self::List => output.table(
                &session.get::<Vec<Remote>>("remotes")?,
                ["NAME", "AT", "DOES"],
                |it| [it.name.clone(), it.origin.clone(), it.description.clone()],
            ),
            Self::Check { name } => {
                let probed: Probed =
                    session.post(&format!("remotes/{}/probe", encode(&name)), &Probe::default())?;
                ensure!(probed.problem.is_none(), "{}", probed.problem.unwrap_or_default());
                output.show(&probed, |it| {
                    format!("A2A {}, in {} ms", it.version.map_or("", Version::as_str), it.millis)
                })
            }
            Self::Remove { name } => {
                session.tell(&format!("remotes/{}/remove", encode(&name)), &json!({}))?;
                output.confirm("")
            }
        }
    }
}
