//! Opens a member's conversation in its CLI's own interface.

use baton_model::runtime::{Conversation, Runtime, Terminal};
use baton_model::{Error, Result};
use serde_json::{Map, Value};

use crate::io_error;
use crate::shelf::Shelf;
use crate::workspace::Workspace;

const CLAUDES_STATE: &str = ".claude.json";
const MAX_STATE: usize = 16 << 20;

pub fn resume(
    workspace: &Workspace,
    runtime: Runtime,
    conversation: &Conversation,
    more: &[String],
) -> Result<Terminal> {
    let launcher = &workspace.launcher;
    let options: &[&str] = match (runtime, launcher.confinement.is_some()) {
        (Runtime::Claude | Runtime::Gemini, _) => &["--resume"],
        // Its background server and its own sandbox both need what Landlock forbids.
        (Runtime::Codex, true) => &["resume", "--no-daemon", "--sandbox=danger-full-access"],
        (Runtime::Codex, false) => &["resume"],
        (Runtime::OpenCode | Runtime::Pi, _) => &["--session"],
        _ => {
            return Err(Error::conflict(format!(
                "{} has no interface that Baton can open",
                runtime.title()
            )));
        }
    };
    let mut command = [&[runtime.as_str()], options, &[&conversation.id]]
        .concat()
        .into_iter()
        .map(String::from)
        .collect::<Vec<_>>();
    match (runtime, launcher.confinement.as_ref().and_then(|it| it.home.as_ref())) {
        // Or else it would take the member's home for a new user's, and ask them to sign in.
        (Runtime::Claude, Some(home)) => {
            let kept = Shelf::open(home)?.read(CLAUDES_STATE, MAX_STATE).unwrap_or_default();
            let mut state: Map<String, Value> = serde_json::from_slice(&kept).unwrap_or_default();
            state.insert("hasCompletedOnboarding".to_owned(), true.into());
            // Renaming follows no link that the member has put there.
            let written =
                workspace.write_aside(CLAUDES_STATE, Value::from(state).to_string().as_bytes())?;
            std::fs::rename(written, home.join(CLAUDES_STATE)).map_err(io_error(home))?;
        }
        // It would ask, and then fail to save the answer in the user's settings.
        (Runtime::Codex, Some(_)) => {
            let folder = Value::from(workspace.checkout().to_string_lossy());
            command.push(format!(r#"--config=projects={{{folder}={{trust_level="trusted"}}}}"#));
        }
        _ => {}
    }
    launcher
        .in_terminal(&workspace.checkout(), command.iter().chain(more).map(Into::into).collect())
}
