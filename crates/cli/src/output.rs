//! Printing. Text from agents never reaches a terminal as control codes.

use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::Result;
use baton_model::text::printable;
use serde::Serialize;
use tabwriter::TabWriter;

pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON if that was asked for, and else as `text` puts it.
    pub fn show<T: Serialize>(&self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        let text = match self.json {
            true => baton_model::json::printable(&serde_json::to_string_pretty(value)?),
            false => printable(text(value).trim_end_matches('\n')),
        };
        if !text.is_empty() {
            writeln!(stdout(), "{text}")?;
        }
        Ok(stdout().flush()?)
    }

    /// For a command with nothing to tell but that it worked.
    pub fn confirm(&self, text: &str) -> Result<()> {
        self.show(&serde_json::json!({ "ok": true }), |_| text.to_owned())
    }

    pub fn table<T: Serialize, const WIDTH: usize>(
        &self,
        items: &[T],
        header: [&str; WIDTH],
        row: impl Fn(&T) -> [String; WIDTH],
    ) -> Result<()> {
        self.show(&items, |items| {
            let rows =
                items.iter().map(|item| row(item).map(|cell| cell.replace(['\t', '\n'], " ")));
            let lines: Vec<String> = [header.map(String::from)]
                .into_iter()
                .chain(rows)
                .map(|row| row.join("\t"))
                .collect();
            let mut table = TabWriter::new(Vec::new());
            // Writing to memory cannot fail.
            let _ = table.write_all(lines.join("\n").as_bytes());
            String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
        })
    }
}

/// Tells the person something beside the command's result.
pub fn remark(text: &str) {
    eprintln!("{}", printable(text));
}

/// To the minute, in the local time zone.
pub fn time(millis: baton_model::Millis) -> String {
    let time = jiff::Timestamp::from_millisecond(millis).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn or_dash(value: Option<&String>) -> String {
    value.cloned().unwrap_or_else(|| "-".to_owned())
}

/// No, unless a person is there to say yes.
pub fn ask(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if stdin().is_terminal() {
        eprint!("{} [y/N] ", printable(question));
        stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
