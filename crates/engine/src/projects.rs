//! Opening projects, and letting callers in.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use baton_model::access::Caller;
use baton_model::board::TaskFilter;
use baton_model::environment::Environment;
use baton_model::flow::{PLAIN_FOLDER, Run};
use baton_model::project::ProjectSummary;
use baton_model::task::Status;
use baton_model::{Error, Millis, Result};
use baton_runner::git::{Mirror, Repository};
use baton_runner::set_up::Cache;

use futures::FutureExt;

use crate::bus::Listeners;
use crate::log::Log;
use crate::peers::RunningPeer;
use crate::previews::Previews;
use crate::secrets::Masks;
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
    /// In the mirror's place, for a plain folder.
    pub snapshots: Arc<Mirror>,
    pub listeners: Listeners,
    /// Read from the store on first use.
    pub masks: parking_lot::Mutex<Option<Arc<Masks>>>,
    pub peers: parking_lot::Mutex<BTreeMap<String, RunningPeer>>,
    pub indexing: tokio::sync::Mutex<()>,
    pub merge_queue: flow::MergeQueue,
    pub checking_base: tokio::sync::Mutex<()>,
    pub set_up_cache: Cache,
    /// By pair of commits in review: whether they conflict.
    pub conflicts: parking_lot::Mutex<HashMap<(String, String), bool>>,
    pub previews: Previews,
    pub github_turn: baton_runner::github::Turn,
    /// The sleep that has been made up for.
    pub slept: AtomicI64,
    pub waking: tokio::sync::Mutex<()>,
    /// By task, from whoever started the run. It holds keys, so it is never stored.
    pub environments: parking_lot::Mutex<HashMap<i64, Arc<Environment>>>,
    /// The same, for `bd`.
    pub beads_environment: parking_lot::Mutex<Arc<Environment>>,
    /// The same, for `gh`.
    pub github_environment: parking_lot::Mutex<Arc<Environment>>,
    /// The same, by schedule.
    pub schedule_environments: parking_lot::Mutex<HashMap<String, Arc<Environment>>>,
}

impl OpenProject {
    pub fn set_path(&self, path: Option<&str>) {
        let mirror = |path: &str| {
            Mirror::new(Repository { path: path.into() }, self.folder.join("mirror.git"))
        };
        *self.mirror.lock() = path.map(mirror).map(Arc::new);
    }

    pub fn mirror_of(&self, target: &str) -> Result<Arc<Mirror>> {
        if target == PLAIN_FOLDER { Ok(self.snapshots.clone()) } else { self.mirror() }
    }

    /// Each run of a task has its own, so that a later one leaves a canceled one's files alone.
    pub fn run_folder(&self, task: i64, run: &Run) -> PathBuf {
        let again = if run.number > 1 { format!("-run-{}", run.number) } else { String::new() };
        self.folder.join("tasks").join(format!("{task}{again}"))
    }

    pub fn starter(&self, run: &Run) -> Arc<Environment> {
        self.environments.lock().get(&run.root).cloned().unwrap_or_default()
    }

    /// For checkouts that belong to no run, and end with the server.
    pub fn passing_folder(&self) -> PathBuf {
        self.folder.join("passing")
    }

    /// The lasting home of whoever is confined under that name.
    pub fn home_of(&self, resident: &str) -> PathBuf {
        self.folder.join("homes").join(resident)
    }

    /// The workspace of the run's holder.
    pub fn member_folder(&self, task: i64, run: &Run) -> PathBuf {
        self.run_folder(task, run).join(format!("member-{}", run.holder + 1))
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
            let log = Log::new(row.last_event, self.0.pulse.clone());
            let project = Arc::new(OpenProject {
                id: row.id,
                name: row.project.name,
                mirror: Default::default(),
                snapshots: Arc::new(Mirror::of_snapshots(folder.join("snapshots.git"))),
                listeners: Default::default(),
                masks: Default::default(),
                peers: Default::default(),
                indexing: Default::default(),
                set_up_cache: Cache { folder: folder.join("set-up"), in_use: Default::default() },
                checking_base: Default::default(),
                conflicts: Default::default(),
                previews: Default::default(),
                github_turn: Default::default(),
                slept: (self.0.config.slept)().into(),
                waking: Default::default(),
                github_environment: Default::default(),
                folder,
                writer: Writer::start(self.0.store.clone(), row.id, log.clone()),
                log,
                merge_queue: Default::default(),
                environments: Default::default(),
                schedule_environments: Default::default(),
                beads_environment: Default::default(),
            });
            project.set_path(row.project.path.as_deref());
            // A server that was killed leaves them.
            for left in std::fs::read_dir(project.passing_folder()).into_iter().flatten().flatten()
            {
                tokio::spawn(tokio::fs::remove_dir_all(left.path()));
            }
            let scope =
                Scope { engine: self.clone(), project: project.clone(), caller: Caller::OWNER };
            flow::supervise(scope.clone());
            for duty in [
                scope.clone().keep_watch().boxed(),
                scope.clone().keep_indexing().boxed(),
                scope.clone().keep_starting().boxed(),
                scope.clone().keep_schedules().boxed(),
                scope.clone().keep_pushing().boxed(),
                scope.keep_beads_told().boxed(),
            ] {
                tokio::spawn(self.0.closing.clone().run_until_cancelled_owned(duty));
            }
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
                summaries.push(summarize(&mut db, row, self.now()).await?);
            }
        }
        Ok(summaries)
    }
}

impl Scope {
    pub async fn summary(&self) -> Result<ProjectSummary> {
        let row = self.engine.project_row(&self.project.name).await?;
        summarize(&mut self.read().await?, row, self.engine.now()).await
    }
}

async fn summarize(
    db: &mut Db,
    ProjectRow { id, project, .. }: ProjectRow,
    now: Millis,
) -> Result<ProjectSummary> {
    let (settings, spent_today) = db.budget(id, now).await?;
    let with = |status| TaskFilter { status: Some(status), ..TaskFilter::default() };
    Ok(ProjectSummary {
        project,
        spent_today,
        obstacle: settings.obstacle(spent_today),
        in_progress: db.count_tasks(id, &with(Status::InProgress)).await?,
        in_review: db.count_tasks(id, &with(Status::InReview)).await?,
        blocked: db
            .count_tasks(id, &TaskFilter { needs_person: true, ..TaskFilter::default() })
            .await?,
    })
}
