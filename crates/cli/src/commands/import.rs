//! `baton import` and `baton export`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use baton_model::import::{self, Imported};
use baton_model::text::count;
use clap::Args;
use serde_json::Value;

use super::run::give;
use crate::session::Session;

#[derive(Args)]
pub struct Import {
    /// A file, a repository, or a folder such as .ai-pack or ~/.a2a/NAME
    #[arg(required_unless_present = "github", conflicts_with = "github")]
    path: Option<PathBuf>,
    /// Queue a run for each open issue that this search finds, such as 'label:bug'
    #[arg(long, value_name = "QUERY", requires = "to", allow_hyphen_values = true)]
    github: Option<String>,
    /// Do not ask before those start
    #[arg(long, short)]
    yes: bool,
    /// Say what would happen, and change nothing
    #[arg(long, visible_alias = "dry-run")]
    preview: bool,
    /// Have a team or role start on each open task as soon as it is ready
    #[arg(long, value_name = "NAME", visible_aliases = ["team", "role"])]
    to: Option<String>,
}

impl Import {
    pub fn run(self, session: &Session) -> Result<()> {
        if let (Some(query), Some(to)) = (self.github, &self.to) {
            return super::issues::import(
                session,
                query,
                give(to.clone(), None),
                self.preview,
                self.yes,
            );
        }
        let path = self.path.unwrap_or_default();
        let path =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        // The `a2a` tools keep each project in `.a2a/NAME/database.db`.
        let bus = path
            .ancestors()
            .take(2)
            .find(|it| it.parent().and_then(Path::file_name).is_some_and(|home| home == ".a2a"));
        let own_name =
            bus.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
        let session = Session::new(session.named_project.clone().or(own_name), session.output.json);
        let project = if bus.is_some() { session.make_bus()? } else { session.make_project()? };

        let (path, give) =
            (Some(path.to_string_lossy().into_owned()), self.to.map(|to| give(to, None)));
        let request = import::Import { path, give, preview: self.preview, files: Vec::new() };
        session.output.show(&session.post("import", &request)?, |imported: &Imported| {
            let changes = imported.changes();
            let mut text = match (changes.is_empty(), self.preview) {
                (true, _) => format!("Nothing new for project '{project}'.\n"),
                (false, true) => {
                    format!("Project '{project}' would get: {}.\n", changes.join(", "))
                }
                (false, false) => format!("Project '{project}' got: {}.\n", changes.join(", ")),
            };
            text.extend(
                (imported.unchanged > 0)
                    .then(|| format!("Already here: {}.\n", count(imported.unchanged, "task"))),
            );
            let titles = if self.preview { &imported.titles[..] } else { &[] };
            let lists = [
                ("Task", titles),
                ("Update", &imported.updates),
                ("Role", &imported.roles),
                ("Check", &imported.commands),
                ("Note", &imported.notes),
            ];
            text.extend(lists.iter().flat_map(|(kind, lines)| {
                lines.iter().map(move |line| format!("  {kind}: {line}\n"))
            }));
            text
        })
    }
}

pub fn export(session: &Session, file: Option<PathBuf>) -> Result<()> {
    let lines = session.client()?.download(&session.path("export")?)?;
    match file {
        Some(file) => {
            // The file may be the only copy of what it held, so it is replaced whole or not at all.
            let write = || {
                let mut whole = tempfile::NamedTempFile::new_in(
                    std::path::absolute(&file)?.with_file_name(""),
                )?;
                whole.write_all(&lines)?;
                whole
                    .as_file()
                    .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
                whole.as_file().sync_all()?;
                anyhow::Ok(whole.persist(&file).map(drop)?)
            };
            write().with_context(|| format!("cannot write {}", file.display()))?;
            session.output.confirm("")
        }
        None if session.output.json => {
            let issues = serde_json::Deserializer::from_slice(&lines)
                .into_iter()
                .collect::<Result<Vec<Value>, _>>()?;
            session.output.show(&issues, |_| String::new())
        }
        None if std::io::stdout().is_terminal() => {
            let shown = baton_model::json::printable(&String::from_utf8_lossy(&lines));
            Ok(std::io::stdout().write_all(shown.as_bytes())?)
        }
        None => Ok(std::io::stdout().write_all(&lines)?),
    }
}
