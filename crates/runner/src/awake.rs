//! Keeps the machine from idle sleep.

use std::process::Stdio;

use tokio::process::{Child, Command};

/// Each runs `cat` on a pipe from the server, and so ends with it, however it ends.
const INHIBITOR: &[&str] = match cfg!(target_os = "macos") {
    true => &["caffeinate", "-i"],
    false => &["systemd-inhibit", "--what=idle:sleep", "--who=Baton", "--why=Agents are at work"],
};

/// For as long as it lasts. A machine without the program has no idle sleep that Baton can stop.
pub struct Awake {
    _inhibitor: Option<Child>,
}

impl Awake {
    pub fn begin() -> Self {
        let mut command = Command::new(INHIBITOR[0]);
        command.args(&INHIBITOR[1..]).arg("cat");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { _inhibitor: command.spawn().ok() }
    }
}
