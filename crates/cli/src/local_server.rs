//! Starts the local server for a command that finds none.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::home::{Home, ServerRecord};

pub fn start(home: &Home) -> Result<ServerRecord> {
    // Of many commands that start at once, one starts the server and the rest then find it.
    let turn = home.lock_file("start.lock")?;
    turn.lock()?;
    if let Some(record) = home.running_server()? {
        return Ok(record);
    }

    // A descriptor left open in the server would keep the caller's pipeline from ending.
    close_fds::set_fds_cloexec(3, &[]);
    let log = home.0.join("server.log");
    let mut server = Command::new(std::env::current_exe()?)
        .args(["serve", "--background"])
        .env("BATON_HOME", &home.0)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(File::options().create(true).append(true).open(&log)?)
        .spawn()
        .context("cannot start the server")?;
    // It prints a line when it is ready.
    if let Some(stdout) = server.stdout.take() {
        BufReader::new(stdout).read_line(&mut String::new())?;
    }
    if let Some(record) = home.running_server()? {
        return Ok(record);
    }
    // With no room, the log lacks the cause.
    home.check_room().context("the server did not start")?;
    let log = fs::read(&log).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let cause = log.lines().last().unwrap_or_default().trim_start_matches("baton: ");
    bail!("the server did not start: {cause}")
}
