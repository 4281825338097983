//! The environment of a member or a check.

use std::path::PathBuf;

use baton_model::Result;
use baton_model::environment::{Environment, inheritable, is_inherited};
use baton_model::team::{Runtime, TeamMember};
use baton_runner::git::Identity;
use baton_runner::io_error;

use super::Job;
use crate::Config;

fn commands_folder(config: &Config) -> PathBuf {
    config.home.join("bin")
}

/// Puts `baton` and `a2a` in a folder of their own, for members' PATH.
pub(crate) fn link_commands(config: &Config) -> Result<()> {
    let folder = commands_folder(config);
    std::fs::create_dir_all(&folder).map_err(io_error(&folder))?;
    for link in ["baton", "a2a"].map(|name| folder.join(name)) {
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(&config.program, &link).map_err(io_error(&link))?;
    }
    Ok(())
}

impl Job {
    /// From whoever started the run, over the server's own.
    pub(super) fn inherited_environment(&self, runtime: Option<Runtime>) -> Environment {
        let mut variables = inheritable(std::env::vars_os());
        let starters = self.scope.project.environments.lock();
        variables.extend(starters.get(&self.task).cloned().unwrap_or_default());
        variables.retain(|name, _| is_inherited(name, runtime));
        variables
    }

    /// All but the attempt's own token and packet.
    pub(super) fn member_environment(&self, member: &TeamMember) -> Environment {
        let config = &self.scope.engine.0.config;
        let mut variables = self.inherited_environment(Some(member.runtime()));
        let commands = commands_folder(config).display().to_string();
        let path = variables.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let identity = Identity::of(&member.id);
        let (path, a2a) = (format!("{commands}:{path}"), format!("{commands}/a2a"));
        let task = self.task.to_string();
        let own = [
            ("PATH", path.as_str()),
            ("A2A_BIN", &a2a),
            ("A2A_PROJECT", &self.scope.project.name),
            ("BATON_URL", &config.url),
            ("BATON_MEMBER", &member.id),
            ("BATON_TASK", &task),
            // Nobody is there to type a passphrase or close an editor.
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "commit.gpgsign"),
            ("GIT_CONFIG_VALUE_0", "false"),
            ("GIT_EDITOR", "true"),
        ];
        let own = own.into_iter().chain(identity.variables());
        variables.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        variables
    }
}
