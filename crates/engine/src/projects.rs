//! Adding and opening projects.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_model::access::{Access, Caller};
use baton_model::environment::Environment;
use baton_model::project::{NewProject, Project, ProjectSummary};
use baton_model::task::Status;
use baton_model::{Error, Result, text};
use baton_runner::git::{Mirror, Repository};

use crate::log::Log;
use crate::store::{Db, ProjectRow, Writer};
use crate::{Engine, Scope, flow};

/// What the engine keeps in memory for a project.
pub(crate) struct OpenProject {
    pub id: i64,
    pub name: String,
    pub folder: PathBuf,
    pub log: Log,
    pub writer: Writer,
    mirror: Option<Mirror>,
    /// Merges take turns, so that each is checked against the target that it lands on.
    pub merge_queue: tokio::sync::Mutex<()>,
    /// By task, from whoever started the run. It holds keys, so it is never stored.
    pub environments: parking_lot::Mutex<HashMap<i64, Environment>>,
}

impl OpenProject {
    pub fn mirror(&self) -> Result<&Mirror> {
        self.mirror.as_ref().ok_or_else(|| {
            Error::invalid(format!("project '{}' has no git repository to work in", self.name))
        })
    }
}

impl Engine {
    /// Lets `caller` into a project.
    pub async fn scope(&self, caller: &Caller, name: &str) -> Result<Scope> {
        if let Caller::Member { project, .. } = caller
            && project != name
        {
            return Err(Error::forbidden(format!("this token is for project '{project}'")));
        }
        let project = self.open_project(name).await?;
        Ok(Scope { engine: self.clone(), project, caller: caller.clone() })
    }

    pub(crate) async fn open_project(&self, name: &str) -> Result<Arc<OpenProject>> {
        if let Some(project) = self.0.projects.read().await.get(name) {
            return Ok(project.clone());
        }
        let row = self.project_row(name).await?;
        let mut open = self.0.projects.write().await;
        let project = open.entry(name.to_owned()).or_insert_with(|| {
            let folder = self.0.config.home.join("projects").join(row.uuid);
            let origin = row.project.path.map(|path| Repository { path: path.into() });
            let log = Log::new(row.last_event);
            let project = Arc::new(OpenProject {
                id: row.id,
                name: row.project.name,
                mirror: origin.map(|origin| Mirror::new(origin, folder.join("mirror.git"))),
                folder,
                writer: Writer::start(self.0.store.clone(), row.id, log.clone()),
                log,
                merge_queue: Default::default(),
                environments: Default::default(),
            });
            let caller = Caller::OWNER;
            flow::supervise(Scope { engine: self.clone(), project: project.clone(), caller });
            project
        });
        Ok(project.clone())
    }

    pub(crate) async fn project_row(&self, name: &str) -> Result<ProjectRow> {
        let mut rows = self.0.store.read().await?.projects().await?;
        match rows.iter().position(|row| row.project.name == name) {
            Some(at) => Ok(rows.swap_remove(at)),
            None => {
                let names: Vec<&str> = rows.iter().map(|row| row.project.name.as_str()).collect();
                Err(Error::unknown("project", name, &names))
            }
        }
    }

    /// The projects that `caller` can enter.
    pub async fn projects(&self, caller: &Caller) -> Result<Vec<ProjectSummary>> {
        let mut db = self.0.store.read().await?;
        let mut summaries = Vec::new();
        for row in db.projects().await? {
            if !matches!(caller, Caller::Member { project, .. } if *project != row.project.name) {
                summaries.push(summarize(&mut db, row).await?);
            }
        }
        Ok(summaries)
    }

    /// Finds the project with this name, or else this folder, and adds it if there is none.
    pub async fn add_project(&self, caller: &Caller, request: NewProject) -> Result<Project> {
        caller.require(Access::Admin, "add projects")?;
        self.find_or_add_project(request, false).await
    }

    pub(crate) async fn find_or_add_project(
        &self,
        request: NewProject,
        demo: bool,
    ) -> Result<Project> {
        let NewProject { name, path, target } = request;
        name.iter().try_for_each(|name| text::check_name("a project's name", name))?;
        let (path, branch) = match path {
            Some(path) => locate(&path, target.as_deref()).await?,
            None => (None, None),
        };
        let natural_name = match (&name, &path) {
            (Some(name), _) => name.clone(),
            (None, Some(path)) => text::to_name(path.rsplit('/').next().unwrap_or_default()),
            (None, None) => return Err(Error::invalid("a project needs a folder or a name")),
        };
        loop {
            let rows = self.0.store.read().await?.projects().await?;
            let named = |name: &str| rows.iter().find(|row| row.project.name == name);
            let in_folder = rows.iter().find(|row| path.is_some() && row.project.path == path);

            if let Some(row) = name.as_deref().map_or(in_folder, named) {
                let mut project = row.project.clone();
                if let Some(target) = target.filter(|_| project.path == path) {
                    self.0.store.write_directly().await?.set_target(row.id, &target).await?;
                    project.target = Some(target);
                }
                return Ok(project);
            }
            // Two folders with one name never share a project, and a folder has only one.
            let numbered = (2..).map(|number| format!("{natural_name}-{number}"));
            let mut names = [natural_name.clone()].into_iter().chain(numbered);
            let project = Project {
                name: names.find(|name| named(name).is_none()).unwrap_or_default(),
                path: path.clone().filter(|_| in_folder.is_none()),
                target: branch.clone().filter(|_| in_folder.is_none()),
                demo,
            };
            if self.0.store.write_directly().await?.add_project(&project).await? {
                return Ok(project);
            }
        }
    }
}

impl Scope {
    pub async fn summary(&self) -> Result<ProjectSummary> {
        let row = self.engine.project_row(&self.project.name).await?;
        summarize(&mut self.read().await?, row).await
    }
}

async fn summarize(
    db: &mut Db,
    ProjectRow { id, project, .. }: ProjectRow,
) -> Result<ProjectSummary> {
    Ok(ProjectSummary {
        project,
        in_progress: db.count_tasks(id, Status::InProgress).await?,
        in_review: db.count_tasks(id, Status::InReview).await?,
        blocked: db.count_tasks(id, Status::Blocked).await?,
    })
}

/// The root of the repository or plain folder at `path`, and the branch to merge into.
async fn locate(path: &str, target: Option<&str>) -> Result<(Option<String>, Option<String>)> {
    let path = match (path.trim().strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => Path::new(path).to_owned(),
    };
    let unusable = |why: &str| Error::invalid(format!("{} {why}", path.display()));
    if !path.is_absolute() {
        return Err(unusable("is not a full path; start it with / or ~/"));
    }
    let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| unusable("is not a folder on this machine"))?;
    let (root, branch) = match (Repository::find(&folder).await?, target) {
        (Some(repository), Some(target)) => {
            repository.tip(target).await?;
            (repository.path, Some(target.to_owned()))
        }
        (Some(repository), None) => {
            let branch = repository.current_branch().await?;
            (repository.path, branch)
        }
        (None, Some(_)) => return Err(unusable("is not a git repository, so it has no branches")),
        (None, None) => (folder, None),
    };
    let root = root.into_os_string().into_string().map_err(|_| unusable("is not valid UTF-8"))?;
    Ok((Some(root), branch))
}
