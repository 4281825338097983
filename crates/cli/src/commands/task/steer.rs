//! What a person does with a run, besides reviewing it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use baton_model::chain::{Handoff, Writing};
use baton_model::diff::FileDiff;
use baton_model::flow::Resumption;
use baton_model::question::{Decision, Permission};
use clap::Subcommand;
use serde_json::json;

use super::{detail, route};
use crate::commands::review::patches;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Steering {
    /// End a run's processes, and keep their files until it is resumed
    Pause { id: String },
    /// Go on with a run that has stopped for you, with more of any limit that it used up
    Resume {
        id: String,
        /// Added to the next brief
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        guidance: String,
        /// Another of the team's members, to take the work over
        #[arg(long)]
        member: Option<String>,
        /// The run's new limit on money
        #[arg(long, value_name = "X")]
        usd: Option<f64>,
        /// Its new limit on tokens
        #[arg(long, value_name = "N")]
        tokens: Option<u64>,
        /// Its new limit on minutes of work
        #[arg(long, value_name = "X")]
        minutes: Option<f64>,
        /// Its new limit on messages
        #[arg(long, value_name = "N")]
        messages: Option<u64>,
    },
    /// Take a stopped run's last handoff as it is. This is recorded as an override
    Accept { id: String },
    /// Allow what a member asks for, once unless you say otherwise
    Permit {
        id: String,
        /// For its role, in this project
        #[arg(long, conflicts_with = "deny")]
        always: bool,
        #[arg(long)]
        deny: bool,
        /// Only if it is still this question, whose number `task show` gives
        #[arg(long, value_name = "N")]
        question: Option<i64>,
    },
    /// Print the changes in a run's last handoff
    Diff { id: String },
    /// Save what a run wrote, as that file or a zip, and print its name
    Download {
        id: String,
        /// Where to save it; it must not be there yet [default: its own name]
        file: Option<PathBuf>,
    },
}

impl Steering {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        match self {
            Self::Pause { id } => {
                session.tell(&route(&id, "pause"), &json!({}))?;
                output.confirm(&format!("Paused task {id}."))
            }
            Self::Resume { id, guidance, member, usd, tokens, minutes, messages } => {
                session.tell(
                    &route(&id, "resume"),
                    &Resumption { guidance, member, usd, tokens, minutes, messages },
                )?;
                output.confirm(&format!("Resumed task {id}."))
            }
            Self::Accept { id } => {
                session.tell(
                    &format!("reviews/{}/override", last_handoff(session, &id)?.id),
                    &json!({}),
                )?;
                output.confirm(&format!("Accepted task {id} as it is."))
            }
            Self::Permit { id, always, deny, question } => {
                let asked = detail(session, &id)?
                    .run
                    .and_then(|run| run.question)
                    .filter(|it| it.rule.is_some());
                let asked = asked
                    .with_context(|| format!("no member asks for a permission on task {id}"))?;
                let decision = if deny {
                    Decision::Deny
                } else if always {
                    Decision::Always
                } else {
                    Decision::Once
                };
                session.tell(
                    &route(&id, "permit"),
                    &Permission { question: question.unwrap_or(asked.id), decision },
                )?;
                output.confirm(&format!(
                    "{} {}",
                    if deny { "Denied" } else { "Allowed" },
                    asked.text
                ))
            }
            Self::Diff { id } => {
                let files: Vec<FileDiff> =
                    session.get(&format!("reviews/{}/diff", last_handoff(session, &id)?.id))?;
                output.show(&files, |files| patches(files))
            }
            Self::Download { id, file } => {
                let review = last_handoff(session, &id)?.id;
                let own_name =
                    match &session.get::<Vec<Writing>>(&format!("reviews/{review}/files"))?[..] {
                        [] => "result.md".to_owned(),
                        [only] => only.path.rsplit('/').next().unwrap_or_default().to_owned(),
                        _ => "result.zip".to_owned(),
                    };
                let content = session
                    .client()?
                    .download(&session.path(&format!("reviews/{review}/download"))?)?;
                let is_zip = |name: &Path| name.extension().is_some_and(|it| it == "zip");
                let file = file.unwrap_or_else(|| (&own_name).into());
                ensure!(
                    is_zip(&file) || !is_zip(own_name.as_ref()),
                    "the result is several files, so give a name that ends in .zip"
                );
                ensure!(
                    !file.exists(),
                    "{} exists; give another name, as in `baton task download {id} FILE`",
                    file.display()
                );
                let saved =
                    std::fs::File::create_new(&file).and_then(|mut it| it.write_all(&content));
                saved.with_context(|| format!("cannot save {}", file.display()))?;
                output.show(&json!({ "file": file }), |_| file.display().to_string())
            }
        }
    }
}

fn last_handoff(session: &Session, id: &str) -> Result<Handoff> {
    detail(session, id)?
        .run
        .and_then(|run| run.handoff)
        .with_context(|| format!("nothing has been handed off on task {id}"))
}
