//! The server itself, and ways in to it.

use std::path::Path;

use anyhow::{Context, Result};
use baton_model::access::Secret;
use baton_model::paths;
use baton_model::project::{Demo, ServerStatus};
use baton_model::text::grouped;
use clap::Subcommand;
use serde_json::json;

use crate::client::Client;
use crate::home::Home;
use crate::output::remark;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Server {
    /// Print its address, process id and version; fails if none runs
    Status,
    /// Stop it and its members; their runs go on when it next starts
    Stop,
}

impl Server {
    pub fn run(self, session: &Session) -> Result<()> {
        let client = Client::running()?.context("no server is running")?;
        let status: ServerStatus = client.get(&paths::api("server"))?;
        if let Self::Stop = self {
            let home = Home::find()?;
            let is_local = home.running_server()?.is_some_and(|local| local.status == status);
            client.tell(&paths::api("server/stop"), &json!({}))?;
            if is_local {
                home.wait_for_exit()?;
            }
        }
        let state = if let Self::Stop = self { "stopped" } else { "running" };
        session.output.show(&status, |ServerStatus { url, pid, version, .. }| {
            format!("Baton {version} is {state} at {url} (pid {pid})")
        })
    }
}

pub fn back_up(session: &Session, address: &str, file: &Path) -> Result<()> {
    let bytes = session.client()?.save(address, file)?;
    session.output.show(&json!({ "file": file, "bytes": bytes }), |_| {
        format!(
            "Wrote and checked {} ({} bytes). It leaves out secrets.key and your repositories.",
            file.display(),
            grouped(bytes)
        )
    })
}

fn sign_in_link(client: &Client, page: Option<&str>) -> Result<String> {
    let Secret { secret } = client.post(&paths::api("sign-in-codes"), &json!({}))?;
    let public = client.get::<ServerStatus>(&paths::api("server"))?.public_url;
    Ok(format!("{}{}", public.as_ref().unwrap_or(&client.url), paths::sign_in(&secret, page)))
}

pub fn open(session: &Session, print: bool) -> Result<()> {
    let board = session.named_project.as_ref().map(|name| paths::project_page(name, "board"));
    let url = sign_in_link(session.client()?, board.as_deref())?;
    if print || session.output.json || open::that(&url).is_err() {
        session.output.show(&json!({ "url": url }), |_| url.clone())?;
    }
    Ok(())
}

pub fn demo(session: &Session) -> Result<()> {
    let client = session.client()?;
    let Demo { project, task } = client.post(&paths::api("demo"), &json!({}))?;
    let url = sign_in_link(client, Some(&paths::task_page(&project, task)))?;
    remark(&format!(
        "A demo has started in project '{project}'. Its members are scripted; the rest is real.\n\
         Follow it with `baton --project {project} task wait {task}`, or in the browser:"
    ));
    session.output.show(&json!({ "project": project, "task": task, "url": url }), |_| url.clone())
}
