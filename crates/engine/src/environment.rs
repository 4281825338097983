//! The environment of a member or a check.

use std::path::PathBuf;

use baton_model::Result;
use baton_model::environment::{Environment, for_sign_in, for_tools, inheritable};
use baton_model::project::Settings;
use baton_model::runtime::Runtime;
use baton_runner::confinement::Confinement;
use baton_runner::io_error;
use baton_runner::process::Launcher;
use baton_runner::workspace::{HOME, Workspace};

use crate::{Config, Scope};

impl Config {
    fn commands_folder(&self) -> PathBuf {
        self.home.join("bin")
    }

    /// Puts `baton` and `a2a` in a folder of their own, for members' PATH.
    pub(crate) fn link_commands(&self) -> Result<()> {
        let folder = self.commands_folder();
        std::fs::create_dir_all(&folder).map_err(io_error(&folder))?;
        for link in ["baton", "a2a"].map(|name| folder.join(name)) {
            let _ = std::fs::remove_file(&link);
            std::os::unix::fs::symlink(&self.program, &link).map_err(io_error(&link))?;
        }
        Ok(())
    }
}

impl Scope {
    /// From `starter`, the command that asked for the work, or else from the server. The two are
    /// never mixed, or a key from one could be sent to an address from the other.
    pub(crate) fn inherited(&self, starter: &Environment, runtime: Runtime) -> Environment {
        let own = inheritable(std::env::vars_os());
        let source = if starter.is_empty() { &own } else { starter };
        let mut variables = for_tools(source);
        let sign_in = for_sign_in(runtime, source);
        let borrows = sign_in.is_empty() && self.engine.0.config.lends_sign_in;
        variables.extend(if borrows { for_sign_in(runtime, &own) } else { sign_in });
        variables
    }

    /// Confined, where the project wants that and the system can.
    pub(crate) fn workspace(
        &self,
        root: PathBuf,
        home: PathBuf,
        runtime: Runtime,
        mut environment: Environment,
        settings: &Settings,
    ) -> Workspace {
        let (config, project) = (&self.engine.0.config, &self.project);
        let confinement = Confinement::protection_if(settings.confines).confined.then(|| {
            let mirror = project.mirror().ok();
            // A SQLite database is several files.
            let database = config
                .database
                .iter()
                .filter_map(|url| url.strip_prefix("sqlite:")?.split('?').next());
            let database = database.flat_map(|path| {
                ["", "-wal", "-shm"].map(|ending| {
                    format!("{}{ending}", path.strip_prefix("//").unwrap_or(path)).into()
                })
            });
            let mut confinement = Confinement {
                secret: database.chain([config.home.clone()]).collect(),
                guarded: mirror.iter().map(|it| it.origin.path.clone()).collect(),
                readable: settings.readable.iter().map(Into::into).collect(),
                writable: settings.writable.iter().map(Into::into).collect(),
                own_readable: mirror
                    .iter()
                    .chain([&project.snapshots])
                    .map(|it| it.path.clone())
                    .chain([config.program.clone()])
                    .collect(),
                ..Confinement::default()
            };
            confinement.settle(home, runtime, &mut environment);
            confinement
        });
        Workspace::new(root, &config.program, config.home.join("tmp"), environment, confinement)
    }

    /// For what is no member, and has neither a sign-in nor a lasting home.
    pub(crate) fn bare_workspace(
        &self,
        root: PathBuf,
        starter: &Environment,
        settings: &Settings,
    ) -> Workspace {
        self.workspace(
            root.clone(),
            root.join(HOME),
            Runtime::Command,
            self.inherited(starter, Runtime::Command),
            settings,
        )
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

    /// What a member needs to reach the bus, but for its token.
    pub(crate) fn member_environment(
        &self,
        name: &str,
        starter: &Environment,
        runtime: Runtime,
    ) -> Environment {
        let config = &self.engine.0.config;
        let mut variables = self.inherited(starter, runtime);
        let commands = config.commands_folder().display().to_string();
        let path = variables.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let own = [
            ("PATH", format!("{commands}:{path}")),
            ("A2A_BIN", format!("{commands}/a2a")),
            ("A2A_PROJECT", self.project.name.clone()),
            ("BATON_URL", config.url.clone()),
            ("BATON_MEMBER", name.to_owned()),
        ];
        variables.extend(own.map(|(name, value)| (name.to_owned(), value)));
        variables
    }
}
