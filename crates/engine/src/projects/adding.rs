//! Adding a project, and tying it to its folder.

use std::path::{Path, PathBuf};

use baton_model::access::{Access, Caller};
use baton_model::project::{Folder, NewProject, Project, Settings, is_git_url};
use baton_model::{Error, Result, text};
use baton_runner::git::{Repository, default_branch};

use crate::Engine;
use crate::store::ProjectRow;

impl Engine {
    /// Finds the project with this name, or else this folder, and adds it if there is none.
    pub async fn add_project(&self, caller: &Caller, request: NewProject) -> Result<Project> {
        caller.require(Access::Admin, "add projects")?;
        self.find_or_add_project(caller, request, false).await
    }

    /// The folders that a path, typed so far, could go on to. A blank one starts at home.
    pub async fn folders(&self, caller: &Caller, typed: &str) -> Result<Vec<Folder>> {
        const LISTED: usize = 200;
        caller.require(Access::Admin, "add projects")?;
        let typed = if typed.trim().is_empty() { "~/" } else { typed.trim_start() };
        let Some((above, start)) = typed.rsplit_once('/') else { return Ok(Vec::new()) };
        let (above, start) = (format!("{above}/"), start.to_lowercase());
        let list = move || {
            let within = Some(expand_home(&above)).filter(|it| it.is_absolute());
            let entries = within.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
            let folders = entries.filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                let fits = name.to_lowercase().starts_with(&start)
                    && name.starts_with('.') == start.starts_with('.');
                (fits && entry.path().is_dir()).then(|| Folder {
                    path: format!("{above}{name}"),
                    is_repository: entry.path().join(".git").exists(),
                })
            });
            let mut folders: Vec<Folder> = folders.take(LISTED).collect();
            folders.sort_by_key(|it| (!it.is_repository, it.path.to_lowercase()));
            folders
        };
        tokio::task::spawn_blocking(list).await.map_err(Error::unavailable)
    }

    pub(crate) async fn find_or_add_project(
        &self,
        caller: &Caller,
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
        let url = path.as_deref().map(str::trim).filter(|it| is_git_url(it)).map(String::from);
        let (path, branch) = match (path, &url) {
            (_, Some(url)) => (None, reach(url, target.clone()).await?),
            // A command on another machine names its own folder, which is not the server's.
            (Some(_), _)
                if caller.person().is_some_and(|it| it.is_remote && !it.is_signed_in)
                    && !attach =>
            {
                return Err(Error::forbidden(
                    "a project is not made of a folder on another machine",
                ));
            }
            (Some(path), _) => locate(&path, target.as_deref()).await?,
            (None, _) => (None, None),
        };
        let tail = url
            .as_ref()
            .map(|it| it.trim_end_matches('/').trim_end_matches(".git").replace(':', "/"));
        let natural_name = match (&name, path.as_ref().or(tail.as_ref())) {
            (Some(name), _) => name.clone(),
            (None, Some(path)) => text::project_name(path.rsplit('/').next().unwrap_or_default()),
            (None, None) => return Err(Error::invalid("a project needs a folder or a name")),
        };
        loop {
            let rows = self.0.store.read().await?.projects().await?;
            let named = |name: &str| rows.iter().find(|row| row.project.name == name);
            let in_folder = rows.iter().find(|ProjectRow { project, .. }| {
                path.is_some() && project.path == path || url.is_some() && project.url == url
            });

            if let Some(row) = name.as_deref().map_or(in_folder, named) {
                let mut project = row.project.clone();
                if attach
                    && path.as_ref().or(url.as_ref()).is_some()
                    && (&project.path, &project.url) != (&path, &url)
                {
                    self.attach(caller, row, (path.as_deref(), url.as_deref()), in_folder).await?;
                    (project.path, project.url) = (path.clone(), url.clone());
                }
                if let Some(target) =
                    target.filter(|_| (&project.path, &project.url) == (&path, &url))
                {
                    self.0.store.write_directly().await?.set_target(row.id, &target).await?;
                    self.audit(caller, Some(&project.name), format!("made {target} the target"))
                        .await?;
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
                url: url.clone().filter(|_| in_folder.is_none()),
                archived: false,
                demo,
                paused: false,
                settings: Settings::default(),
            };
            let mut db = self.0.store.atomic().await?;
            if db.add_project(&project).await? {
                db.add_deed(
                    self.now(),
                    caller.author(),
                    Some(&project.name),
                    "added the project".to_owned(),
                )?;
                db.commit(None).await?;
                return self.announce().await.map(|()| project);
            }
        }
    }

    /// Gives a folder to a project that has none or whose own has moved, or gives it a URL.
    async fn attach(
        &self,
        caller: &Caller,
        row: &ProjectRow,
        (path, url): (Option<&str>, Option<&str>),
        holder: Option<&ProjectRow>,
    ) -> Result<()> {
        if let Some(old) =
            row.project.path.as_deref().filter(|old| url.is_none() && Path::new(old).exists())
        {
            return Err(Error::conflict(format!("project '{}' is in {old}", row.project.name)));
        }
        let origin = path.or(url).unwrap_or_default();
        // Any command in a moved folder makes an empty project of it, which can give way.
        if let Some(used) = holder.filter(|holder| holder.last_event > 0) {
            return Err(Error::conflict(format!(
                "{origin} belongs to project '{}'",
                used.project.name
            )));
        }
        let mut db = self.0.store.atomic().await?;
        if let Some(holder) = holder {
            db.set_origin(holder.id, None, None).await?;
        }
        db.set_origin(row.id, path, url).await?;
        db.add_deed(
            self.now(),
            caller.author(),
            Some(&row.project.name),
            format!("moved the project to {origin}"),
        )?;
        db.commit(None).await?;
        self.announce().await
    }
}

/// The branch to merge into, of a repository that this server can read.
async fn reach(url: &str, target: Option<String>) -> Result<Option<String>> {
    text::check_line("the URL", url, 2000)?;
    let authority = url.split_once("://").and_then(|it| it.1.split('/').next()).unwrap_or_default();
    if authority.rsplit_once('@').is_some_and(|it| url.starts_with("http") || it.0.contains(':')) {
        return Err(Error::invalid(
            "every viewer sees a project's URL, so keep its sign-in in git's credential helper or an SSH key",
        ));
    }
    let unreadable = |error| Error::invalid(format!("this server cannot read {url}: {error}"));
    let branch = target.or(default_branch(url).await.map_err(unreadable)?);
    branch
        .map(Some)
        .ok_or_else(|| Error::invalid(format!("{url} has no commit on its default branch")))
}

pub(crate) fn expand_home(path: &str) -> PathBuf {
    match (path.trim().strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// The root of the repository or plain folder at `path`, and the branch to merge into.
async fn locate(path: &str, target: Option<&str>) -> Result<(Option<String>, Option<String>)> {
    let path = expand_home(path);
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
