//! `baton restore` and `baton move`, which work on a database with no server running.

use std::fs::File;

use anyhow::{Result, ensure};
use baton_cli::home::{Home, SERVER_LOCK};
use baton_cli::local::{Move, Restore, Settings};
use baton_cli::output::Output;
use baton_engine::backup::{self, Restored};
use baton_model::text::{count, grouped};
use serde_json::json;

use crate::config;
use crate::serve::on_runtime;

pub fn restore(
    home: &Home,
    Restore { file, database, config, replace }: Restore,
    output: &Output,
) -> Result<()> {
    let _alone = take(home)?;
    let (chosen, database) = (database.clone(), database_in_use(home, config, database)?);
    let restored = on_runtime(async {
        Ok(backup::restore(&file, &home.0, database.as_deref(), replace).await?)
    })?;
    chosen.map(|url| home.remember_database(url)).transpose()?;
    report(
        output,
        &restored,
        "Restored",
        "Stored secrets open only with the secrets.key of the data folder that it came from.",
    )
}

pub fn move_database(
    home: &Home,
    Move { to, config, replace }: Move,
    output: &Output,
) -> Result<()> {
    let _alone = take(home)?;
    let from = database_in_use(home, config, None)?;
    let moved = on_runtime(async {
        Ok(backup::move_database(&home.0, from.as_deref(), &to, replace).await?)
    })?;
    home.remember_database(to)?;
    report(
        output,
        &moved,
        "Copied",
        "The old database is as it was. A server here now uses the new one, unless its settings name another.",
    )
}

/// No server starts here while the file is open.
fn take(home: &Home) -> Result<File> {
    let alone = home.lock_file(SERVER_LOCK)?;
    ensure!(alone.try_lock().is_ok(), "stop the server first, with `baton server stop`");
    Ok(alone)
}

fn database_in_use(
    home: &Home,
    file: Option<std::path::PathBuf>,
    given: Option<String>,
) -> Result<Option<String>> {
    let database = given.or_else(|| std::env::var("BATON_DATABASE").ok());
    let (settings, _) = config::complete(home, file, Settings { database, ..Settings::default() })?;
    Ok(settings
        .database
        .or(home.last_server()?.and_then(|it| it.0.database))
        .or(home.remembered_database()?))
}

fn report(
    output: &Output,
    Restored { projects, rows, replaced }: &Restored,
    verb: &str,
    advice: &str,
) -> Result<()> {
    output.show(&json!({ "projects": projects, "rows": rows, "replaced": replaced }), |_| {
        let kept = replaced
            .as_ref()
            .map(|it| format!("What was there is backed up as {}.\n", it.display()));
        let projects = count(projects.len() as u32, "project");
        format!(
            "{verb} {projects}, and read all {} rows back.\n{}{advice}",
            grouped(*rows),
            kept.unwrap_or_default()
        )
    })
}
