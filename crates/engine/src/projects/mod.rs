//! Opening projects, and letting callers in.

pub(crate) mod adding;
mod budget;
mod demo;
mod doctor;
mod ending;
mod environment;
pub(crate) mod hooks;
mod masks;
mod retention;
mod secrets;
mod settings;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use baton_model::access::Caller;
use baton_model::board::TaskFilter;
use baton_model::environment::Environment;
use baton_model::flow::{PLAIN_FOLDER, Run};
use baton_model::project::{Project, ProjectSummary};
use baton_model::task::Status;
use baton_model::{Error, Millis, Result};
use baton_runner::git::{Mirror, Repository};
use baton_runner::machine::{Tenant, run_folder};
use baton_runner::set_up::Cache;

use tokio_util::sync::CancellationToken;

use crate::bus::Listeners;
use crate::bus::peers::RunningPeer;
use crate::log::Log;
use crate::projects::masks::Masks;
use crate::runs::previews::Previews;
use crate::store::{Db, ProjectRow, Writer};
use crate::{Engine, Scope, flow};

/// What the engine keeps in memory for a project.
pub(crate) struct OpenProject {
    pub id: i64,
    pub uuid: String,
    pub name: String,
    /// It has been deleted, or the engine is closing.
    pub closed: CancellationToken,
    /// While this server leads it.
    pub term: parking_lot::Mutex<Option<CancellationToken>>,
    /// Its leader, where it is a folder.
    pub folders_server: parking_lot::Mutex<Option<String>>,
    /// For its mirror, and for its snapshots: the last parcel that is known to be in there.
    pub unpacked: [tokio::sync::Mutex<i64>; 2],
    pub folder: PathBuf,
    pub log: Log,
    pub writer: Writer,
    /// With the folder or URL that it is of.
    mirror: parking_lot::Mutex<Option<(String, Arc<Mirror>)>>,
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
    pub fn set_origin(&self, project: &Project) {
        let (origin, mut known) =
            (project.url.as_ref().or(project.path.as_ref()), self.mirror.lock());
        if origin != known.as_ref().map(|it| &it.0) {
            let path = self.folder.join("mirror.git");
            let mirror = |origin: &String| match project.url {
                Some(_) => Mirror::of_url(origin.clone(), path),
                None => Mirror::new(Repository { path: origin.into() }, path),
            };
            *known = origin.map(|it| (it.clone(), mirror(it).into()));
        }
    }

    /// It may lack what another server has made; [`Scope::code`] does not.
    pub fn mirror_of(&self, target: &str) -> Result<Arc<Mirror>> {
        if target == PLAIN_FOLDER { Ok(self.snapshots.clone()) } else { self.mirror() }
    }

    pub fn run_folder(&self, task: i64, run: &Run) -> PathBuf {
        self.folder.join(run_folder(task, run))
    }

    pub fn starter(&self, run: &Run) -> Arc<Environment> {
        self.environments.lock().get(&run.root).cloned().unwrap_or_default()
    }

    /// For checkouts that belong to no run, and end with the server.
    pub fn passing_folder(&self) -> PathBuf {
        self.folder.join("passing")
    }

    /// The workspace of the run's holder.
    pub fn member_folder(&self, task: i64, run: &Run) -> PathBuf {
        self.folder.join(Tenant::of(task, run).folder)
    }

    pub fn mirror(&self) -> Result<Arc<Mirror>> {
        self.mirror.lock().as_ref().map(|it| it.1.clone()).ok_or_else(|| {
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
        let caller = caller.within(name).ok_or_else(|| match caller {
            Caller::Member { project, .. } => {
                Error::forbidden(format!("this token is for project '{project}'"))
            }
            _ => Error::forbidden(format!("you have no access to a project '{name}'")),
        })?;
        let known = self.0.projects.read().await.get(name).cloned();
        let project = match known {
            Some(project) => project,
            None => Box::pin(self.open_project(name)).await?,
        };
        Ok(Scope { engine: self.clone(), project, caller })
    }

    /// For one that another server has only just added.
    async fn open_project(&self, name: &str) -> Result<Arc<OpenProject>> {
        Ok(self.open_row(&self.project_row(name).await?).await.0)
    }

    pub(crate) async fn open_projects(&self) -> Vec<Arc<OpenProject>> {
        self.0.projects.read().await.values().cloned().collect()
    }

    /// Also returns whether it was not open yet.
    pub(crate) async fn open_row(&self, row: &ProjectRow) -> (Arc<OpenProject>, bool) {
        let mut open = self.0.projects.write().await;
        if let Some(project) = open.get(&row.project.name).filter(|it| it.id >= row.id) {
            return (project.clone(), false);
        }
        let folder = self.0.config.home.join("projects").join(&row.uuid);
        let log = Log::new(row.last_event, self.0.echoes.clone());
        let project = Arc::new(OpenProject {
            id: row.id,
            uuid: row.uuid.clone(),
            name: row.project.name.clone(),
            closed: self.0.closing.child_token(),
            term: Default::default(),
            folders_server: Default::default(),
            unpacked: Default::default(),
            mirror: Default::default(),
            snapshots: Arc::new(Mirror::standalone(folder.join("snapshots.git"))),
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
        project.set_origin(&row.project);
        // A server that was killed leaves them.
        for left in std::fs::read_dir(project.passing_folder()).into_iter().flatten().flatten() {
            tokio::spawn(tokio::fs::remove_dir_all(left.path()));
        }
        let scope =
            Scope { engine: self.clone(), project: project.clone(), caller: Caller::baton() };
        flow::supervise(scope.clone(), flow::Post::Gateway, project.closed.clone());
        tokio::spawn(project.closed.clone().run_until_cancelled_owned(scope.keep_up()));
        open.insert(project.name.clone(), project.clone())
            .inspect(|deleted| deleted.closed.cancel());
        (project, true)
    }

    /// Those that are not archived and that the caller can enter.
    pub(crate) async fn rows_for(&self, caller: &Caller) -> Result<Vec<ProjectRow>> {
        let mut rows = self.0.store.read().await?.projects().await?;
        rows.retain(|it| !it.project.archived && caller.within(&it.project.name).is_some());
        Ok(rows)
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
            if caller.within(&row.project.name).is_some() {
                summaries.push(summarize(&mut db, caller, row, self.now()).await?);
            }
        }
        Ok(summaries)
    }
}

impl Scope {
    pub async fn summary(&self) -> Result<ProjectSummary> {
        let row = self.engine.project_row(&self.project.name).await?;
        summarize(&mut self.read().await?, &self.caller, row, self.engine.now()).await
    }
}

async fn summarize(
    db: &mut Db,
    caller: &Caller,
    ProjectRow { id, project, .. }: ProjectRow,
    now: Millis,
) -> Result<ProjectSummary> {
    let (settings, spent_today) = db.budget(id, now).await?;
    let with = |status| TaskFilter { status: Some(status), ..TaskFilter::default() };
    Ok(ProjectSummary {
        access: caller.person().and_then(|it| it.rights.within(Some(&project.name))),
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
