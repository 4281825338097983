//! What a member's program is started with. Its driver fills in the rest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use baton_model::brief::Brief;
use baton_model::environment::Environment;
use baton_model::runtime::{Conversation, McpServer, Runtime};
use baton_model::team::{Role, TeamMember};
use baton_model::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::confinement::users_folder;
use crate::process::{Launcher, Process};
use crate::workspace::Workspace;

/// The name under which an agent knows Baton's MCP server.
pub const BATON_SERVER: &str = "baton";

/// What a member is to do, in a form that can travel to a runner.
#[derive(Serialize, Deserialize)]
pub struct Charge {
    pub member: TeamMember,
    pub runtime: Runtime,
    pub model: Option<String>,
    pub role: Role,
    pub brief: Brief,
    pub usd_left: f64,
    /// To go on with.
    pub conversation: Option<Conversation>,
}

pub struct Launch<'a> {
    pub charge: &'a Charge,
    workspace: &'a Workspace,
    pub launcher: Launcher,
    pub command: Vec<String>,
    /// What it is told first.
    pub opening: String,
    /// Baton's, and the role's.
    pub servers: BTreeMap<String, McpServer>,
}

impl<'a> Launch<'a> {
    /// `users` is the user's own environment, which says where their settings are.
    pub fn new(workspace: &'a Workspace, charge: &'a Charge, users: &Environment) -> Result<Self> {
        let mut launcher = workspace.launcher.clone();
        let passed = ["BATON_URL", "BATON_TOKEN", "A2A_PROJECT"]
            .map(|name| (name.to_owned(), format!("${{{name}}}")));
        // These give up on a call without a word, and its member would go on counting as waiting.
        let patience = match charge.runtime {
            Runtime::OpenCode | Runtime::Acp => Some("--longest-wait=55"),
            Runtime::Gemini => Some("--longest-wait=590"),
            _ => None,
        };
        let own = McpServer {
            command: launcher.program.display().to_string(),
            args: ["mcp"].into_iter().chain(patience).map(String::from).collect(),
            env: passed.into(),
            ..McpServer::default()
        };
        let mut servers = BTreeMap::new();
        for (name, server) in
            charge.role.mcp_servers.iter().filter(|_| charge.runtime != Runtime::Command)
        {
            servers.insert(
                name.clone(),
                server.clone().map_or_else(|| users_server(name, users), Ok)?,
            );
        }
        servers.insert(BATON_SERVER.to_owned(), own);
        let command = match charge.runtime.takes_command() {
            true => charge.member.command.clone(),
            false => vec![charge.runtime.to_string()],
        };
        // Its script, or that of one of its servers, may be in the user's home.
        if let Some(confinement) = &mut launcher.confinement {
            let words = command
                .iter()
                .chain(servers.values().flat_map(|it| it.args.iter().chain([&it.command])));
            let words =
                words.flat_map(|it| shlex::split(it).into_iter().flatten().chain([it.clone()]));
            confinement
                .readable
                .extend(words.map(PathBuf::from).filter(|it| it.is_absolute() && it.is_file()));
        }
        Ok(Self {
            charge,
            workspace,
            launcher,
            command,
            opening: charge.brief.assignment.clone(),
            servers,
        })
    }

    pub fn add(&mut self, words: impl IntoIterator<Item = impl Into<String>>) {
        self.command.extend(words.into_iter().map(Into::into));
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.launcher.environment.insert(name.to_owned(), value.into());
    }

    /// Returns its path.
    pub fn file(&self, name: &str, content: &str) -> Result<String> {
        Ok(self.workspace.write_aside(name, content.as_bytes())?.display().to_string())
    }

    pub fn checkout(&self) -> PathBuf {
        self.workspace.checkout()
    }

    /// For a program that has no system prompt to add to.
    pub fn open_with_role(&mut self) {
        self.opening = format!("{}\n{}", self.charge.brief.role, self.opening);
    }

    pub fn is_confined(&self) -> bool {
        self.launcher.confinement.is_some()
    }

    /// Whether it runs commands without asking.
    pub fn is_free(&self) -> bool {
        self.is_confined() && !self.charge.member.asks
    }

    /// For a program that does not fill in `${NAME}` itself.
    pub fn filled_servers(&self) -> BTreeMap<String, McpServer> {
        let mut servers = self.servers.clone();
        for McpServer { args, env, url, headers, .. } in servers.values_mut() {
            for text in
                args.iter_mut().chain(env.values_mut()).chain(headers.values_mut()).chain([url])
            {
                for (name, value) in &self.launcher.environment {
                    *text = text.replace(&format!("${{{name}}}"), value);
                }
            }
        }
        servers
    }

    /// The user's instructions and settings that it is given, and the repository's.
    pub fn files(&self) -> Vec<String> {
        const REPOSITORYS: [&str; 7] =
            ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".agents", ".claude", ".codex", ".gemini"];
        let links = self
            .launcher
            .confinement
            .iter()
            .flat_map(|it| &it.links)
            .map(|it| format!("~/{}", it.0.display()));
        let own = REPOSITORYS
            .into_iter()
            .filter(|name| self.checkout().join(name).exists())
            .map(String::from);
        own.chain(links).collect()
    }

    pub fn spawn(self) -> Result<Process> {
        self.launcher.spawn(&self.checkout(), self.command.iter().map(Into::into).collect())
    }
}

/// As `claude mcp add --scope user` saved it. The other CLIs load the user's servers by themselves.
fn users_server(name: &str, users: &Environment) -> Result<McpServer> {
    let folders = users_folder(Runtime::Claude, users)
        .into_iter()
        .chain(users.get("HOME").map(PathBuf::from));
    let server = |folder: PathBuf| {
        let mut settings: Value =
            serde_json::from_slice(&std::fs::read(folder.join(".claude.json")).ok()?).ok()?;
        serde_json::from_value(settings.get_mut("mcpServers")?.get_mut(name)?.take()).ok()
    };
    folders.filter_map(server).next().ok_or_else(|| {
        Error::invalid(format!(
            "the role names the MCP server '{name}', which ~/.claude.json does not have"
        ))
    })
}
