//! The commands for a task's packet.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::packet::{MAX_ATTACHMENT, Part, Revision, RevisionText, Save};
use baton_model::paths;
use baton_model::task::Note;
use clap::Subcommand;
use serde_json::json;

use super::{detail, route};
use crate::commands::{read_bytes, read_text};
use crate::output::{remark, time};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Documents {
    /// Add an entry to a task's work log
    Log {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print or change a part of a task's packet, or list its parts
    Packet {
        id: String,
        /// contract, plan, work-log, review, acceptance or attachments/NAME
        part: Option<Part>,
        #[command(flatten)]
        action: Action,
        /// With --set: the revision that you edited. If it is stale, both texts are kept
        #[arg(long, value_name = "N", requires = "set")]
        base: Option<i64>,
    },
    /// Add a file to a task's packet, or replace the one of that name
    Attach { id: String, file: PathBuf },
}

#[derive(clap::Args)]
#[group(multiple = false, requires = "part")]
pub struct Action {
    /// Save a file's text as a new revision; - for stdin
    #[arg(long, value_name = "FILE")]
    set: Option<PathBuf>,
    /// Open it in $VISUAL or $EDITOR
    #[arg(long)]
    edit: bool,
    /// List its revisions
    #[arg(long)]
    history: bool,
    /// Print an earlier revision
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
    /// Print what a revision changed
    #[arg(long, value_name = "N")]
    diff: Option<i64>,
    /// Remove an attachment; its revisions stay
    #[arg(long)]
    remove: bool,
}

fn part_route(id: &str, part: &Part) -> String {
    route(id, &format!("packet/{}", paths::encode(&part.to_string())))
}

impl Documents {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Log { id, text } => {
                session.tell(&route(&id, "log"), &Note { text })?;
                session.output.confirm("")
            }
            Self::Packet { id, part: None, .. } => {
                list(session, &detail(session, &id)?.packet.revisions)
            }
            Self::Packet { id, part: Some(part), action, base } => {
                action.run(session, &id, &part, base)
            }
            Self::Attach { id, file } => {
                let part =
                    Part::attachment(&file.file_name().unwrap_or_default().to_string_lossy())?;
                let base64 = Some(BASE64_STANDARD.encode(read_bytes(&file, MAX_ATTACHMENT)?));
                let base = detail(session, &id)?.packet.base(&part);
                save(session, &id, &part, &Save { base64, base, text: None })
            }
        }
    }
}

impl Action {
    fn run(self, session: &Session, id: &str, part: &Part, base: Option<i64>) -> Result<()> {
        let (packet, address) = (detail(session, id)?.packet, part_route(id, part));
        let base = base.unwrap_or_else(|| packet.base(part));
        let revision =
            |number| session.get::<RevisionText>(&format!("{address}/revisions/{number}"));
        match (self, part) {
            (Self { set: Some(file), .. }, _) => {
                save(session, id, part, &Save { text: Some(read_text(&file)?), base, base64: None })
            }
            (Self { remove: true, .. }, _) => {
                save(session, id, part, &Save { base, ..Save::default() })
            }
            (Self { history: true, .. }, _) => {
                list(session, &session.get::<Vec<Revision>>(&format!("{address}/revisions"))?)
            }
            (Self { diff: Some(number), .. }, _) => session.output.show(&revision(number)?, |it| {
                it.patch.clone().unwrap_or_else(|| "It is not text.".to_owned())
            }),
            (Self { edit: true, .. }, Part::Document(document)) if *part != Part::WORK_LOG => {
                let file = tempfile::Builder::new()
                    .prefix("baton-")
                    .suffix(".md")
                    .tempfile()?
                    .into_temp_path();
                std::fs::write(&file, packet.get(*document))?;
                let editor = std::process::Command::new("/bin/sh")
                    .args(["-c", r#"${VISUAL:-${EDITOR:-vi}} "$0""#])
                    .arg(&file)
                    .status()?;
                ensure!(editor.success(), "the editor failed, so nothing was saved");
                let text = Some(read_text(&file)?);
                save(session, id, part, &Save { text, base, base64: None }).inspect_err(|_| {
                    file.keep()
                        .iter()
                        .for_each(|kept| remark(&format!("Your text is in {}", kept.display())));
                })
            }
            (Self { edit: true, .. }, _) => anyhow::bail!("{part} cannot be edited in place"),
            (Self { revision: number, .. }, Part::Document(document)) => {
                let earlier = number.map(revision).transpose()?;
                let (number, text) = earlier
                    .map_or((base, packet.get(*document).to_owned()), |it| {
                        (it.revision.revision, it.text.unwrap_or_default())
                    });
                session.output.show(
                    &json!({ "document": document, "revision": number, "text": text }),
                    |_| text.clone(),
                )
            }
            (Self { revision: number, .. }, Part::Attachment(_)) => {
                let bytes = session.client()?.download(
                    &session.path(&format!("{address}?revision={}", number.unwrap_or(base)))?,
                )?;
                match std::io::IsTerminal::is_terminal(&std::io::stdout()) {
                    true => session.output.show(
                        &String::from_utf8(bytes).context("it is not text; send it to a file")?,
                        Clone::clone,
                    ),
                    false => Ok(std::io::stdout().write_all(&bytes)?),
                }
            }
        }
    }
}

fn save(session: &Session, id: &str, part: &Part, save: &Save) -> Result<()> {
    let saved: Revision = session.post(&part_route(id, part), save)?;
    session.output.show(&saved, |it| format!("Revision {} of {part}: {}.", it.revision, it.kind))
}

fn list(session: &Session, revisions: &[Revision]) -> Result<()> {
    session.output.table(revisions, ["PART", "REVISION", "WHAT", "BY", "WHEN", "BYTES"], |it| {
        [
            it.part.to_string(),
            it.revision.to_string(),
            it.kind.to_string(),
            it.author.clone(),
            time(it.at),
            it.size.to_string(),
        ]
    })
}
