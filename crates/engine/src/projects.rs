//! Adding and opening projects.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_model::access::{Access, Caller};
use baton_model::environment::Environment;
use baton_model::project::{NewProject, Project, ProjectSummary};
use baton_model::task::Status;
use baton_model::{Error, Result, text};
use baton_runner::git::{Mirror, Repository};

use crate::log::Log;
use crate::peers::RunningPeer;
use crate::store::{Db, ProjectRow, Writer};
use crate::{Engine, Scope, flow};

/// What the engine keeps in memory for a project.
pub(crate) struct OpenProject {
    pub id: i64,
    pub name: String,
    pub folder: PathBuf,
    pub log: Log,
    pub writer: Writer,
    mirror: parking_lot::Mutex<Option<Arc<Mirror>>>,
    pub peers: parking_lot::Mutex<BTreeMap<String, RunningPeer>>,
    pub indexing: tokio::sync::Mutex<()>,
    /// Merges take turns, so that each is checked against the target that it lands on.
    pub merge_queue: tokio::sync::Mutex<()>,
    /// By task, from whoever started the run. It holds keys, so it is never stored.
    pub environments: parking_lot::Mutex<HashMap<i64, Environment>>,
}

impl OpenProject {
    fn set_path(&self, path: Option<&str>) {
        let mirror = |path: &str| {
            Mirror::new(Repository { path: path.into() }, self.folder.join("mirror.git"))
        };
        *self.mirror.lock() = path.map(mirror).map(Arc::new);
    }

    pub fn mirror(&self) -> Result<Arc<Mirror>> {
        self.mirror.lock().clone().ok_or_else(|| {
            Error::invalid(format!(
                "project '{0}' has no repository; run `baton --project {0} project add` in one",
                self.name
            ))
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
            let log = Log::new(row.last_event);
            let project = Arc::new(OpenProject {
                id: row.id,
                name: row.project.name,
                mirror: Default::default(),
                peers: Default::default(),
                indexing: Default::default(),
                folder,
                writer: Writer::start(self.0.store.clone(), row.id, log.clone()),
                log,
                merge_queue: Default::default(),
                environments: Default::default(),
            });
            project.set_path(row.project.path.as_deref());
            let scope =
                Scope { engine: self.clone(), project: project.clone(), caller: Caller::OWNER };
            tokio::spawn(
                self.0.closing.clone().run_until_cancelled_owned(scope.clone().keep_watch()),
            );
            tokio::spawn(
                self.0.closing.clone().run_until_cancelled_owned(scope.clone().keep_indexing()),
            );
            flow::supervise(scope);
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
        let NewProject { name, path, target, attach } = request;
        // Each command that names no project asks this, so the usual case runs no git.
        if let (None, Some(_), None) = (&name, &path, &target) {
            let rows = self.0.store.read().await?.projects().await?;
            if let Some(row) = rows.into_iter().find(|row| row.project.path == path) {
                return Ok(row.project);
            }
        }
        name.iter().try_for_each(|name| text::check_project_name(name))?;
        let (path, branch) = match path {
            Some(path) => locate(&path, target.as_deref()).await?,
            None => (None, None),
        };
        let natural_name = match (&name, &path) {
            (Some(name), _) => name.clone(),
            (None, Some(path)) => text::project_name(path.rsplit('/').next().unwrap_or_default()),
            (None, None) => return Err(Error::invalid("a project needs a folder or a name")),
        };
        loop {
            let rows = self.0.store.read().await?.projects().await?;
            let named = |name: &str| rows.iter().find(|row| row.project.name == name);
            let in_folder = rows.iter().find(|row| path.is_some() && row.project.path == path);

            if let Some(row) = name.as_deref().map_or(in_folder, named) {
                let mut project = row.project.clone();
                if let Some(path) = path.as_deref().filter(|_| attach && project.path != path) {
                    self.attach(row, path, in_folder).await?;
                    project.path = Some(path.to_owned());
                }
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
                paused: false,
            };
            if self.0.store.write_directly().await?.add_project(&project).await? {
                return Ok(project);
            }
        }
    }
}

impl Engine {
    /// Gives a folder to a project that has none, or whose own has moved.
    async fn attach(
        &self,
        row: &ProjectRow,
        path: &str,
        holder: Option<&ProjectRow>,
    ) -> Result<()> {
        if let Some(old) = row.project.path.as_deref().filter(|old| Path::new(old).exists()) {
            return Err(Error::conflict(format!("project '{}' is in {old}", row.project.name)));
        }
        // Any command in a moved folder makes an empty project of it, which can give way.
        if let Some(used) = holder.filter(|holder| holder.last_event > 0) {
            return Err(Error::conflict(format!(
                "{path} belongs to project '{}'",
                used.project.name
            )));
        }
        for (row, path) in
            holder.map(|holder| (holder, None)).into_iter().chain([(row, Some(path))])
        {
            self.0.store.write_directly().await?.set_path(row.id, path).await?;
            self.open_project(&row.project.name).await?.set_path(path);
        }
        Ok(())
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
            (repository.main_worktree().await?, Some(target.to_owned()))
        }
        (Some(repository), None) => {
            let branch = repository.current_branch().await?;
            (repository.main_worktree().await?, branch)
        }
        (None, Some(_)) => return Err(unusable("is not a git repository, so it has no branches")),
        (None, None) => (folder, None),
    };
    let root = root.into_os_string().into_string().map_err(|_| unusable("is not valid UTF-8"))?;
    Ok((Some(root), branch))
}
