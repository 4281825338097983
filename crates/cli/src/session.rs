//! What a command works with: the server, the project and the output. Each is found when needed.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use baton_model::error::Code;
use baton_model::paths;
use baton_model::project::{NewProject, Project, ProjectSummary};

use crate::client::Client;
use crate::output::Output;

pub struct Session {
    pub output: Output,
    pub named_project: Option<String>,
    client: OnceCell<Client>,
    project: OnceCell<String>,
}

impl Session {
    pub fn new(project: Option<String>, json: bool) -> Self {
        Self {
            output: Output { json },
            named_project: project.filter(|name| !name.is_empty()),
            client: OnceCell::new(),
            project: OnceCell::new(),
        }
    }

    pub fn client(&self) -> Result<&Client> {
        match self.client.get() {
            Some(client) => Ok(client),
            None => Client::connect().map(|client| self.client.get_or_init(|| client)),
        }
    }

    /// How a command that is suggested to the user begins.
    pub fn command(&self) -> String {
        let project = self.named_project.as_ref().and_then(|it| shlex::try_quote(it).ok());
        project.map_or("baton".to_owned(), |it| format!("baton --project {it}"))
    }

    /// The API path of something in the project.
    pub fn path(&self, rest: &str) -> Result<String> {
        Ok(paths::project_api(self.project()?, rest))
    }

    pub fn get<T: serde::de::DeserializeOwned>(&self, rest: &str) -> Result<T> {
        self.client()?.get(&self.path(rest)?)
    }

    pub fn query<T: serde::de::DeserializeOwned>(
        &self,
        rest: &str,
        query: &impl serde::Serialize,
    ) -> Result<T> {
        self.get(&format!("{rest}?{}", serde_urlencoded::to_string(query)?))
    }

    pub fn post<T: serde::de::DeserializeOwned>(
        &self,
        rest: &str,
        body: &impl serde::Serialize,
    ) -> Result<T> {
        self.client()?.post(&self.path(rest)?, body)
    }

    pub fn tell(&self, rest: &str, body: &impl serde::Serialize) -> Result<()> {
        self.client()?.tell(&self.path(rest)?, body)
    }

    pub fn project(&self) -> Result<&str> {
        match self.project.get().or(self.named_project.as_ref()) {
            Some(name) => Ok(name),
            None => self.make_project(),
        }
    }

    /// For commands that add to a project. The others do not make one of a misspelt name.
    pub fn make_project(&self) -> Result<&str> {
        self.make(|_| true)
    }

    /// Scripts name a bus for each job, and such a name must not take over the folder.
    pub fn make_bus(&self) -> Result<&str> {
        self.make(|folder| self.named_project.as_ref().is_none_or(|name| folder.ends_with(name)))
    }

    fn make(&self, belongs_in: impl Fn(&std::path::Path) -> bool) -> Result<&str> {
        let folder = std::env::current_dir().context("the current folder is gone")?;
        let path = belongs_in(&folder).then(|| folder.to_string_lossy().into_owned());
        let request = NewProject { name: self.named_project.clone(), path, ..Default::default() };
        let name = match self.client()?.post::<Project>(&paths::api("projects"), &request) {
            Ok(project) => project.name,
            Err(error) if is_forbidden(&error) => self.existing_project(&folder)?,
            Err(error) => return Err(error),
        };
        Ok(self.project.get_or_init(|| name))
    }

    /// For a token that cannot add projects.
    fn existing_project(&self, folder: &std::path::Path) -> Result<String> {
        if let Some(name) = &self.named_project {
            return Ok(name.clone());
        }
        let all: Vec<ProjectSummary> = self.client()?.get(&paths::api("projects"))?;
        let is_only = all.len() == 1;
        let projects = all.into_iter().map(|summary| summary.project);
        projects
            .filter(|it| is_only || it.path.as_ref().is_some_and(|path| folder.starts_with(path)))
            .max_by_key(|project| project.path.as_ref().map(String::len))
            .map(|project| project.name)
            .context("this folder has no project; name one with --project")
    }
}

fn is_forbidden(error: &anyhow::Error) -> bool {
    error.downcast_ref::<baton_model::Error>().is_some_and(|error| error.code == Code::Forbidden)
}
