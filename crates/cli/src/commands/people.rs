//! Accounts, tokens and the audit log.

use std::io::Write;

use anyhow::Result;
use baton_model::access::{self, Access, Named, NewToken, Secret};
use baton_model::account::{Account, Grant, Invitation};
use baton_model::audit::{Deed, DeedFilter};
use baton_model::paths;
use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use crate::output::{or_dash, remark, time};
use crate::session::Session;

#[derive(Args)]
pub struct Reach {
    /// Only in this project, and not in all
    #[arg(long)]
    only: bool,
}

impl Reach {
    fn project(&self, session: &Session) -> Result<Option<String>> {
        self.only.then(|| session.project().map(String::from)).transpose()
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Token {
    /// Print a new token; it cannot be shown again
    #[command(group(ArgGroup::new("holder").required(true)))]
    Create {
        /// For this member of the project, who joins the bus if need be
        #[arg(long, group = "holder", value_name = "ID")]
        member: Option<String>,
        /// For you or your script: viewer, operator or admin
        #[arg(long, group = "holder")]
        access: Option<Access>,
        /// For the runner of this name
        #[arg(long, group = "holder", value_name = "NAME")]
        runner: Option<String>,
        #[command(flatten)]
        reach: Reach,
        /// How long it lasts; 0 is for good [default: 90 with --access, else 0]
        #[arg(long, value_name = "N")]
        days: Option<u32>,
        /// What it is for
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        label: String,
    },
    /// List the tokens and sessions that you may revoke
    List,
    /// End one, with its open streams
    Revoke { id: String },
}

impl Token {
    pub fn run(self, session: &Session) -> Result<()> {
        let (client, address) = (session.client()?, paths::api("tokens"));
        match self {
            Self::Create { member, access, runner, reach, days, label } => {
                let project = if member.is_some() {
                    Some(session.make_project()?.into())
                } else {
                    reach.project(session)?
                };
                let Secret { secret } = client
                    .post(&address, &NewToken { access, member, runner, project, label, days })?;
                session.output.show(&json!({ "token": secret }), |_| secret.clone())
            }
            Self::List => {
                let all: Vec<access::Token> = client.get(&address)?;
                session.output.table(&all, ["ID", "FOR", "LAST USED", "EXPIRES", "LABEL"], |it| {
                    let [used, expires] =
                        [it.used_at, it.expires_at].map(|it| it.map_or("never".to_owned(), time));
                    [it.id.clone(), it.scope(), used, expires, it.label.clone()]
                })
            }
            Self::Revoke { id } => {
                client.tell(&format!("{address}/{}/revoke", paths::encode(&id)), &json!({}))?;
                session.output.confirm("")
            }
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum User {
    /// Give someone access. For a new account, print its invitation link
    Add {
        /// For single sign-on, their email address
        name: String,
        /// viewer, operator or admin
        #[arg(long)]
        access: Access,
        #[command(flatten)]
        reach: Reach,
    },
    /// List the accounts
    List,
    /// Print a link with which they choose a new password
    Invite { name: String },
    /// Remove an account, or with --only its access to this project
    Remove {
        name: String,
        #[command(flatten)]
        reach: Reach,
    },
}

impl User {
    pub fn run(self, session: &Session) -> Result<()> {
        let (client, address) = (session.client()?, paths::api("accounts"));
        let invitation: Invitation = match self {
            Self::Add { name, access, reach } => client.post(
                &address,
                &Grant { name, access: Some(access), project: reach.project(session)? },
            )?,
            Self::Invite { name } => client.post(&format!("{address}/invite"), &Named { name })?,
            Self::Remove { name, reach } if reach.only => client
                .post(&address, &Grant { name, access: None, project: reach.project(session)? })?,
            Self::Remove { name, .. } => {
                client.tell(&format!("{address}/remove"), &Named { name })?;
                return session.output.confirm("");
            }
            Self::List => {
                let all: Vec<Account> = client.get(&address)?;
                let row = |it: &Account| {
                    [it.name.clone(), it.signs_in.to_string(), it.rights.to_string()]
                };
                return session.output.table(&all, ["NAME", "SIGNS IN", "ACCESS"], row);
            }
        };
        if invitation.url.is_some() && !session.output.json {
            remark(&format!(
                "Send this to {}. It works once, within a week; single sign-on does not need it.",
                invitation.name
            ));
        }
        session.output.show(&invitation, |it| it.url.clone().unwrap_or_default())
    }
}

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    reach: Reach,
    /// Only what this account did
    #[arg(long, value_name = "NAME")]
    who: Option<String>,
    /// Print all of it as CSV, and not only the latest
    #[arg(long)]
    csv: bool,
}

impl Audit {
    pub fn run(self, session: &Session) -> Result<()> {
        let filter =
            DeedFilter { project: self.reach.project(session)?, who: self.who, before: None };
        let (client, query) = (session.client()?, serde_urlencoded::to_string(filter)?);
        if self.csv {
            let table = client.download(&paths::api(&format!("audit.csv?{query}")))?;
            return Ok(write!(
                std::io::stdout(),
                "{}",
                baton_model::text::printable(&String::from_utf8_lossy(&table))
            )?);
        }
        let mut all: Vec<Deed> = client.get(&paths::api(&format!("audit?{query}")))?;
        all.reverse();
        session.output.table(&all, ["WHEN", "WHO", "PROJECT", "WHAT"], |it| {
            [time(it.at), it.who.clone(), or_dash(it.project.as_ref()), it.what.clone()]
        })
    }
}
