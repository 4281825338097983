//! `baton task reply`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use baton_model::a2a::{Artifact, Part};
use baton_model::call;
use baton_model::packet::MAX_ATTACHMENT;
use clap::Args;

use super::route;
use crate::commands::bus::As;
use crate::commands::read_bytes;
use crate::session::Session;

#[derive(Args)]
pub struct Reply {
    id: String,
    /// A message for the caller
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    #[arg(long, value_parser = ["working", "input-required", "completed", "failed", "rejected"])]
    state: Option<String>,
    /// Add this text to the result
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["file", "data"])]
    chunk: Option<String>,
    /// Send this as an artifact
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Send this as an artifact
    #[arg(long, value_name = "JSON")]
    data: Option<String>,
    #[command(flatten)]
    who: As,
}

impl Reply {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut parts = Vec::from_iter(self.chunk.as_ref().map(Part::of_text));
        if let Some(file) = &self.file {
            parts.push(Part::of_file(
                &file.file_name().unwrap_or_default().to_string_lossy(),
                &read_bytes(file, MAX_ATTACHMENT)?,
            ));
        }
        if let Some(data) = &self.data {
            parts.push(Part::of_data(
                serde_json::from_str(data).context("--data is not valid JSON")?,
            ));
        }
        let reply = call::Reply {
            artifact: (!parts.is_empty()).then(|| Artifact { parts, ..Artifact::default() }),
            append: self.chunk.is_some(),
            last_chunk: self.chunk.is_none() || self.state.as_deref() == Some("completed"),
            state: serde_json::from_value(self.state.into())?,
            text: self.text,
            member: self.who.member,
            ..call::Reply::default()
        };
        session.tell(&route(&self.id, "reply"), &reply)?;
        session.output.confirm("")
    }
}
