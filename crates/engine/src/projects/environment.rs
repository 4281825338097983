//! The environment of a member, a check or a tool on this server.

use std::path::PathBuf;

use baton_model::Result;
use baton_model::environment::{Environment, inheritable};
use baton_model::project::Settings;
use baton_runner::io_error;
use baton_runner::machine::{Machine, Site};
use baton_runner::process::Launcher;

use crate::{Config, Scope};

impl Config {
    pub(crate) fn machine(&self) -> Machine {
        // A SQLite database is several files.
        let database =
            self.database.iter().filter_map(|url| url.strip_prefix("sqlite:")?.split('?').next());
        let database = database.flat_map(|path| {
            ["", "-wal", "-shm"].map(|ending| {
                PathBuf::from(format!("{}{ending}", path.strip_prefix("//").unwrap_or(path)))
            })
        });
        Machine {
            home: self.home.clone(),
            program: self.program.clone(),
            url: self.url.clone(),
            lends_sign_in: self.lends_sign_in,
            secret: database.chain(self.secret_files.clone()).collect(),
        }
    }
}

impl Scope {
    pub(crate) fn site<'a>(&'a self, starter: &'a Environment, settings: &'a Settings) -> Site<'a> {
        let project = &self.project;
        let mirrors = project.mirror().into_iter().chain([project.snapshots.clone()]).collect();
        Site {
            machine: &self.engine.0.machine,
            project: &project.name,
            folder: &project.folder,
            mirrors,
            settings,
            starter,
            also_secret: &[],
        }
    }

    /// For one of the user's own tools, with the variables of `starter` or else of the server.
    pub(crate) fn tool_launcher(
        &self,
        name: &str,
        starter: &Environment,
        choose: fn(&Environment) -> Environment,
    ) -> Result<Launcher> {
        let (folder, own) = (&self.project.folder, inheritable(std::env::vars_os()));
        std::fs::create_dir_all(folder).map_err(io_error(folder))?;
        Ok(Launcher {
            program: self.engine.0.config.program.clone(),
            lock: folder.join(format!("{name}.lock")),
            environment: choose(if starter.is_empty() { &own } else { starter }),
            confinement: None,
            scratch: None,
        })
    }
}
