//! What a member or a check is given by the machine that it runs on, be that a server or a runner.

use std::path::PathBuf;
use std::sync::Arc;

use baton_model::Result;
use baton_model::environment::{Environment, for_sign_in, for_tools, inheritable};
use baton_model::flow::Run;
use baton_model::project::Settings;
use baton_model::runtime::Runtime;
use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;
use crate::git::{Identity, Mirror};
use crate::io_error;
use crate::workspace::{HOME, Workspace};

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub struct Machine {
    /// The data folder.
    pub home: PathBuf,
    /// The `baton` binary, which members call and which keeps their processes.
    pub program: PathBuf,
    /// Where members reach the server.
    pub url: String,
    /// Whether members may sign in with this process's variables where their starter has none.
    /// Not for a server that merely inherited them from some earlier command.
    pub lends_sign_in: bool,
    /// Files outside the data folder that members must not read either.
    pub secret: Vec<PathBuf>,
}

/// A project on a machine, and the variables of the command that asked for the work.
pub struct Site<'a> {
    pub machine: &'a Machine,
    pub project: &'a str,
    pub folder: &'a std::path::Path,
    pub mirrors: Vec<Arc<Mirror>>,
    pub settings: &'a Settings,
    pub starter: &'a Environment,
    /// A server's data, in case a runner is on the same machine.
    pub also_secret: &'a [PathBuf],
}

/// A run's holder, as far as its workspace depends on it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tenant {
    pub task: i64,
    pub member: String,
    pub role: String,
    pub runtime: Runtime,
    /// Its workspace, within the project's folder.
    pub folder: PathBuf,
}

/// Each run of a task has its own, so that a later one leaves a canceled one's files alone.
pub fn run_folder(task: i64, run: &Run) -> PathBuf {
    let again = if run.number > 1 { format!("-run-{}", run.number) } else { String::new() };
    format!("tasks/{task}{again}").into()
}

impl Tenant {
    pub fn of(task: i64, run: &Run) -> Self {
        Self {
            task,
            member: run.member_name(run.holder).to_owned(),
            role: run.roles[run.holder].name.clone(),
            runtime: run.drive().0,
            folder: run_folder(task, run).join(format!("member-{}", run.holder + 1)),
        }
    }
}

impl Machine {
    pub fn secrets(&self) -> Vec<PathBuf> {
        self.secret.iter().chain([&self.home]).cloned().collect()
    }

    fn commands_folder(&self) -> PathBuf {
        self.home.join("bin")
    }

    /// Puts `baton` and `a2a` in a folder of their own, for members' PATH.
    pub fn link_commands(&self) -> Result<()> {
        let folder = self.commands_folder();
        std::fs::create_dir_all(&folder).map_err(io_error(&folder))?;
        for link in ["baton", "a2a"].map(|name| folder.join(name)) {
            let _ = std::fs::remove_file(&link);
            std::os::unix::fs::symlink(&self.program, &link).map_err(io_error(&link))?;
        }
        Ok(())
    }

    /// From `starter`, the command that asked for the work, or else from this process. The two are
    /// never mixed, or a key from one could be sent to an address from the other.
    pub fn inherited(&self, starter: &Environment, runtime: Runtime) -> Environment {
        let own = inheritable(std::env::vars_os());
        let source = if starter.is_empty() { &own } else { starter };
        let mut variables = for_tools(source);
        let sign_in = for_sign_in(runtime, source);
        let borrows = sign_in.is_empty() && self.lends_sign_in;
        variables.extend(if borrows { for_sign_in(runtime, &own) } else { sign_in });
        variables
    }

    /// The agent CLIs on this process's PATH. It starts none.
    pub fn installed_clis(&self) -> Vec<Runtime> {
        let path = std::env::var_os("PATH");
        let is_there = |it: &Runtime| which::which_in(it.as_str(), path.as_ref(), "/").is_ok();
        Runtime::ALL.iter().copied().filter(|it| it.cli().is_some()).filter(is_there).collect()
    }

    /// What a member needs to reach the bus, but for its token.
    pub fn member_environment(
        &self,
        project: &str,
        name: &str,
        starter: &Environment,
        runtime: Runtime,
    ) -> Environment {
        let mut variables = self.inherited(starter, runtime);
        let commands = self.commands_folder().display().to_string();
        let path = variables.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let own = [
            ("PATH", format!("{commands}:{path}")),
            ("A2A_BIN", format!("{commands}/a2a")),
            ("A2A_PROJECT", project.to_owned()),
            ("BATON_URL", self.url.clone()),
            ("BATON_MEMBER", name.to_owned()),
        ];
        variables.extend(own.map(|(name, value)| (name.to_owned(), value)));
        variables
    }
}

impl Site<'_> {
    /// Its environment lacks what ends with an attempt.
    pub fn members_workspace(&self, tenant: &Tenant) -> Workspace {
        let Tenant { task, member, role, runtime, folder } = tenant;
        let mut variables =
            self.machine.member_environment(self.project, member, self.starter, *runtime);
        let (task, identity) = (task.to_string(), Identity::of(member));
        let own = [
            ("BATON_TASK", task.as_str()),
            // Nobody is there to type a passphrase or close an editor.
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "commit.gpgsign"),
            ("GIT_CONFIG_VALUE_0", "false"),
            ("GIT_EDITOR", "true"),
        ];
        let own = own.into_iter().chain(identity.variables());
        variables.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // One role's secrets must not be left where another's member lives.
        let home = self.home_of(&format!("{role}/{member}"));
        self.workspace(self.folder.join(folder), home, *runtime, variables)
    }

    /// For what is no member, and has neither a sign-in nor a lasting home.
    pub fn bare_workspace(&self, root: PathBuf) -> Workspace {
        let variables = self.machine.inherited(self.starter, Runtime::Command);
        self.workspace(root.clone(), root.join(HOME), Runtime::Command, variables)
    }

    /// The lasting home of whoever is confined under that name.
    pub fn home_of(&self, resident: &str) -> PathBuf {
        self.folder.join("homes").join(resident)
    }

    /// Confined, where the project wants that and the system can.
    pub fn workspace(
        &self,
        root: PathBuf,
        home: PathBuf,
        runtime: Runtime,
        mut environment: Environment,
    ) -> Workspace {
        let Self { machine, settings, mirrors, .. } = self;
        let confinement = Confinement::protection_if(settings.confines).confined.then(|| {
            let users = mirrors.iter().filter(|it| it.origin.path != it.path);
            let mut confinement = Confinement {
                secret: [&machine.secrets(), self.also_secret].concat(),
                guarded: users.map(|it| it.origin.path.clone()).collect(),
                readable: settings.readable.iter().map(Into::into).collect(),
                writable: settings.writable.iter().map(Into::into).collect(),
                own_readable: mirrors
                    .iter()
                    .map(|it| &it.path)
                    .chain([&machine.program])
                    .cloned()
                    .collect(),
                ..Confinement::default()
            };
            confinement.settle(home, runtime, &mut environment);
            confinement
        });
        Workspace::new(root, &machine.program, machine.home.join("tmp"), environment, confinement)
    }
}
