//! The project's repository on GitHub.

mod issues;
mod objections;

use std::sync::Arc;

use baton_model::environment::{Environment, for_github};
use baton_model::flow::{Delivery, PLAIN_FOLDER, Stage};
use baton_model::github::Remote;
use baton_model::{Error, Result};
use baton_runner::git::Upstream;
use baton_runner::github::GitHub;
use baton_runner::process::Launcher;

pub(crate) use self::objections::objections;
use crate::Scope;
use crate::store::Tx;

impl Scope {
    /// The first of the repository's remotes that is on GitHub, or on the host that `GH_HOST` names.
    pub(crate) async fn find_remote(&self) -> Result<Option<Remote>> {
        let own_host = self.gh()?.environment.remove("GH_HOST").map(|it| it.to_lowercase());
        let is_github = |it: &Remote| {
            it.host.split('.').next() == Some("github") || own_host.as_ref() == Some(&it.host)
        };
        let remotes = self.project.mirror()?.repository().await?.remotes().await?;
        Ok(remotes.iter().filter_map(|(name, url)| Remote::parse(name, url)).find(is_github))
    }

    /// From now on, `gh` and git sign in with `environment`, unless that is empty.
    pub(crate) async fn connect_to_github(&self, environment: Environment) -> Result<GitHub> {
        let environment = self.trusted(environment);
        if !environment.is_empty() {
            *self.project.github_environment.lock() = environment;
        }
        let remote = self.find_remote().await?;
        self.github(
            remote.ok_or_else(|| Error::invalid("this repository has no remote on GitHub"))?,
        )
    }

    pub(crate) fn github(&self, remote: Remote) -> Result<GitHub> {
        Ok(GitHub::new(self.project.github_turn.clone(), self.gh()?, remote))
    }

    pub(crate) fn upstream(&self, remote: &Remote) -> Result<Upstream> {
        Ok(Upstream { remote: remote.name.clone(), environment: self.gh()?.environment })
    }

    fn gh(&self) -> Result<Launcher> {
        let starter: Arc<Environment> = self.project.github_environment.lock().clone();
        self.tool_launcher("gh", &starter, for_github)
    }

    /// The target's tip, from GitHub where work lands there.
    pub(crate) async fn refresh(&self, target: &str) -> Result<String> {
        let mirror = if target == PLAIN_FOLDER {
            self.code(target).await?
        } else {
            self.project.mirror()?
        };
        let remote = self.settings().await?.pull_requests.filter(|_| target != PLAIN_FOLDER);
        let upstream = remote.map(|it| self.upstream(&it)).transpose()?;
        mirror.refresh_from(upstream.as_ref(), target).await
    }

    /// Finds out now, and not at the first approval, whether pull requests can be opened.
    pub(crate) async fn writable_remote(&self, environment: Environment) -> Result<Remote> {
        let mut github = self.connect_to_github(environment).await?;
        let name = github.remote.repository.clone();
        if github.get(&format!("repos/{name}")).await?["permissions"]["push"] == false {
            return Err(Error::invalid(format!(
                "the account that `gh` is signed in to cannot push to {name}"
            )));
        }
        Ok(github.remote)
    }

    /// For the runs under way, when the project changes how work lands.
    pub(crate) async fn redirect_runs(&self, tx: &mut Tx, delivery: Delivery) -> Result<()> {
        for mut run in tx.unfinished_roots(self.project.id).await? {
            if !run.delivery.lands() || run.delivery == delivery {
                continue;
            }
            if matches!(run.stage.underlying(), Stage::Merging { .. }) || run.pull_request.is_some()
            {
                return Err(Error::conflict(format!(
                    "task {} is being merged the old way; let it finish, or cancel it",
                    run.root
                )));
            }
            run.delivery = delivery;
            tx.save_run(run.root, &run).await?;
        }
        Ok(())
    }
}
