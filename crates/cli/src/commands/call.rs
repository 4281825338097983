//! `baton call`: the A2A client. It needs no server.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use baton_a2a::{Client, Following, News, Trace, peer_table};
use baton_model::a2a::{Part, State, Task};
use baton_model::call::Address;
use baton_model::text::{headline, printable};
use clap::{ArgGroup, Args, ValueEnum};

use super::{read_bytes, read_text};
use crate::output::{Output, remark};

const TABLES: [&str; 2] = ["agent/AGENTS.md", "AGENTS.md"];
const MAX_LISTED: usize = 1000;
const MAX_FILE: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Action {
    Chat,
    GetCard,
    ListTasks,
    #[value(alias = "get-task")]
    Get,
    #[value(alias = "cancel-task")]
    Cancel,
}

#[derive(Args)]
#[command(group = ArgGroup::new("agent").required(true).multiple(true))]
pub struct Call {
    /// The agent's address, or its card's
    #[arg(long, group = "agent")]
    url: Option<String>,
    /// Its name in the table of peers
    #[arg(long, value_name = "NAME", group = "agent")]
    agent_name: Option<String>,
    /// That table [default: agent/AGENTS.md, or else AGENTS.md]
    #[arg(long, value_name = "FILE")]
    agents_file: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "chat")]
    action: Action,
    /// What to say, or - for stdin
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "action",
        required_if_eq("action", "chat")
    )]
    query: Option<String>,
    /// A file to send with it
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The task to get, cancel or continue
    #[arg(long, alias = "task-id", value_name = "ID", required_if_eq_any([("action", "get"), ("action", "cancel")]))]
    task: Option<String>,
    /// The conversation that a new task belongs to
    #[arg(long, value_name = "ID")]
    context: Option<String>,
    /// Print the answer as it comes
    #[arg(long)]
    stream: bool,
    /// Keep the files of the answer in this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// A bearer token [default: with --url, $A2A_TOKEN]
    #[arg(long)]
    token: Option<String>,
    /// Trust only the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Trust any certificate
    #[arg(long, conflicts_with = "ca")]
    insecure: bool,
}

impl Call {
    pub fn run(self, output: &Output) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = runtime.block_on(Client::connect(&self.address()?, Trace::default()))?;
        let task = self.task.as_deref().unwrap_or_default();
        match self.action {
            Action::Chat => runtime.block_on(self.chat(&client, output)),
            Action::GetCard => output.show(&client.card, |card| format!("{card:#}")),
            Action::ListTasks => output.table(
                &runtime.block_on(client.list(MAX_LISTED))?,
                ["ID", "STATE", "ASKED"],
                |task| {
                    let asked =
                        task.history.iter().flatten().next().map(|it| headline(&it.text(), 80));
                    [
                        task.id.clone(),
                        task.status.state.word().to_owned(),
                        asked.unwrap_or_default(),
                    ]
                },
            ),
            Action::Get => {
                let task = runtime.block_on(client.get(task))?;
                output.show(&task, |task| {
                    format!("{}\n{}", task.status.state.word(), task.answer())
                })?;
                self.save_files(&task).and_then(|()| check_fate(&task))
            }
            Action::Cancel => output.show(&runtime.block_on(client.cancel(task))?, |task| {
                task.status.state.word().to_owned()
            }),
        }
    }

    fn address(&self) -> Result<Address> {
        let (mut token, mut ca) = (self.token.clone(), self.ca.clone());
        let url = match (&self.url, &self.agent_name) {
            (None, Some(name)) => {
                let usual = || TABLES.map(Path::new).into_iter().find(|it| it.exists());
                let file = self
                    .agents_file
                    .as_deref()
                    .or_else(usual)
                    .context("there is no AGENTS.md here; name one with --agents-file")?;
                let row = peer_table::find(&read_text(file)?, name)
                    .with_context(|| file.display().to_string())?;
                if let (None, Some(variable)) = (&token, &row.token_variable) {
                    token =
                        Some(std::env::var(variable).ok().with_context(|| {
                            format!("set {variable} to the token for '{name}'")
                        })?);
                }
                ca = ca.or(row.ca.map(|path| file.with_file_name("").join(path)));
                row.url
            }
            (url, _) => {
                token = token.or(std::env::var("A2A_TOKEN").ok());
                url.clone().unwrap_or_default()
            }
        };
        Ok(Address {
            url,
            token,
            ca: ca.as_deref().map(read_text).transpose()?,
            trusts_anyone: self.insecure,
        })
    }

    async fn chat(&self, client: &Client, output: &Output) -> Result<()> {
        let query = match self.query.as_deref().unwrap_or_default() {
            "-" => read_text(Path::new("-"))?,
            words => words.to_owned(),
        };
        let mut parts = vec![Part::of_text(query)];
        for file in &self.files {
            parts.push(Part::of_file(
                &file.file_name().unwrap_or_default().to_string_lossy(),
                &read_bytes(file, MAX_FILE)?,
            ));
        }
        let mut following = Following::new(client, true);
        if let Some(task) = &self.task {
            following.pick_up(task).await?;
        }
        let context = self.context.clone().unwrap_or_else(|| following.task.context_id.clone());
        following.send(&baton_a2a::message(parts, self.task.as_deref(), Some(&context))).await?;

        let (is_live, mut printed) = (self.stream && !output.json, String::new());
        loop {
            let news = following
                .next()
                .await
                .with_context(|| format!("task {} may still be going", following.task.id))?;
            match news {
                None => break,
                Some(News::Status(state, words)) if !state.is_settled() && !words.is_empty() => {
                    remark(&words)
                }
                Some(News::Part(part)) if is_live => {
                    let gap = if printed.is_empty() || printed.ends_with('\n') { "" } else { "\n" };
                    let piece =
                        part.text.clone().unwrap_or_else(|| format!("{gap}{}\n", part.describe()));
                    write!(stdout(), "{}", printable(&piece)).and_then(|()| stdout().flush())?;
                    printed += &piece;
                }
                Some(_) => {}
            }
        }
        let task = following.task;
        if !printed.is_empty() && !printed.ends_with('\n') {
            writeln!(stdout())?;
        }
        let last_word = || {
            task.last_word()
                .map(|it| it.text())
                .filter(|it| !printed.contains(it.trim_end()))
                .unwrap_or_default()
        };
        output.show(&task, |task| if is_live { last_word() } else { task.answer() })?;
        self.save_files(&task)?;
        check_fate(&task)?;
        ensure!(
            task.status.state != State::InputRequired,
            "it waits for an answer; give that with --task {}",
            task.id
        );
        Ok(())
    }

    /// An agent cannot choose where they go, or replace a file.
    fn save_files(&self, task: &Task) -> Result<()> {
        let Some(folder) = &self.save else { return Ok(()) };
        let mut files: Vec<(&str, Vec<u8>)> = Vec::new();
        for part in task.artifact_parts() {
            let (name, Some(bytes)) = (part.filename.as_deref().unwrap_or("file"), part.bytes()?)
            else {
                continue;
            };
            match files.last_mut().filter(|it| it.0 == name) {
                Some(file) => file.1.extend(bytes),
                None => files.push((name, bytes)),
            }
        }
        for (name, bytes) in files {
            let path = folder.join(name.trim_start_matches('.').replace(['/', '\\'], "-"));
            let write = || {
                std::fs::create_dir_all(folder)
                    .and_then(|()| std::fs::File::create_new(&path)?.write_all(&bytes))
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

fn check_fate(task: &Task) -> Result<()> {
    match task.status.state {
        state @ (State::Failed | State::Canceled | State::Rejected | State::AuthRequired) => {
            bail!("task {} is {}", task.id, state.word())
        }
        _ => Ok(()),
    }
}
