//! Finds out whether an agent CLI would work, without a call to any model.

use std::time::Duration;

use baton_model::environment::Environment;
use baton_model::runtime::Runtime;
use baton_model::text::headline;

use crate::confinement::is_signed_in;
use crate::process::Tail;
use crate::process::keeper::CANNOT_START;
use crate::runtime::{not_installed, not_signed_in};
use crate::workspace::Workspace;

const PATIENCE: Duration = Duration::from_secs(30);

/// Runs it as a member would be run. Returns its version, or what is wrong with the remedy.
pub async fn examine(
    workspace: &Workspace,
    runtime: Runtime,
    users: &Environment,
) -> Result<String, String> {
    let version = version(workspace, runtime.as_str())
        .await
        .map_err(|it| it.unwrap_or_else(|| not_installed(runtime)))?;
    let has_key = || users.keys().any(|name| name.ends_with("_API_KEY"));
    let succeeds = async |words: &[&str]| ask(workspace, words).await.is_ok_and(|it| it.0 == 0);
    let is_ready = match runtime {
        Runtime::Claude => succeeds(&["claude", "auth", "status"]).await,
        // Another provider, which its settings may name, needs no login.
        Runtime::Codex => {
            let names_provider = [
                "/bin/sh",
                "-c",
                r#"grep -q '^model_provider' "${CODEX_HOME:-$HOME/.codex}/config.toml""#,
            ];
            succeeds(&["codex", "login", "status"]).await || succeeds(&names_provider).await
        }
        Runtime::Pi => ask(workspace, &["pi", "--list-models"])
            .await
            .is_ok_and(|it| !it.1.contains("No models")),
        _ => has_key() || is_signed_in(runtime, users),
    };
    if is_ready { Ok(version) } else { Err(not_signed_in(runtime)) }
}

/// No reason is given where it is simply not there.
pub async fn version(workspace: &Workspace, program: &str) -> Result<String, Option<String>> {
    match ask(workspace, &[program, "--version"]).await? {
        (0, output) => Ok(headline(output.lines().last().unwrap_or_default(), 100)),
        (CANNOT_START, _) => Err(None),
        (code, output) => Err(Some(format!(
            "`{program} --version` exited with code {code}: {}",
            headline(&output, 300)
        ))),
    }
}

async fn ask(workspace: &Workspace, words: &[&str]) -> Result<(i32, String), String> {
    let started =
        workspace.launcher.spawn(&workspace.checkout(), words.iter().map(Into::into).collect());
    let (mut process, mut output) = (started.map_err(|error| error.detail)?, Tail::new(4000));
    process.close_input();
    let code = tokio::time::timeout(PATIENCE, process.finish(&mut output)).await;
    let code = code.map_err(|_| format!("`{}` did not answer", words.join(" ")))?;
    Ok((code.map_err(|error| error.detail)?, output.text()))
}
