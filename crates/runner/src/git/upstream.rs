//! Repositories on other machines: one that a project is, or one that its pull requests go to.

use std::time::Duration;

use baton_model::environment::{Environment, for_github, inheritable};
use baton_model::{Error, Result};

use super::{Git, Mirror, fields, git, line};

const TIME_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Upstream {
    /// As the user's repository names it.
    pub remote: String,
    /// With the user's means of signing in.
    pub environment: Environment,
}

impl Mirror {
    /// Brings one branch, and returns its tip. Nothing, if it has no such branch.
    pub async fn fetch_upstream(
        &self,
        upstream: &Upstream,
        branch: &str,
    ) -> Result<Option<String>> {
        let _alone = self.refreshing.lock().await;
        self.fetch_branch(upstream, branch).await
    }

    /// The tip as it was last fetched will do while the remote cannot be reached.
    pub(super) async fn follow_upstream(
        &self,
        upstream: &Upstream,
        branch: &str,
    ) -> Result<String> {
        match self.fetch_branch(upstream, branch).await {
            Ok(tip) => tip.ok_or_else(|| {
                Error::invalid(format!("the remote '{}' has no branch '{branch}'", upstream.remote))
            }),
            Err(error) => {
                let last = git(&self.path, &["show-ref", "--verify", "--hash", &fetched(branch)]);
                let tip = last.text().await.map_err(|_| error)?;
                let own = format!("refs/heads/{branch}");
                git(&self.path, &["update-ref", &own, &tip]).bytes().await.map(|_| tip)
            }
        }
    }

    async fn fetch_branch(&self, upstream: &Upstream, branch: &str) -> Result<Option<String>> {
        let (name, copy) = (format!("refs/heads/{branch}"), fetched(branch));
        if git(&self.path, &["check-ref-format", &name]).answer().await?.is_none() {
            return Err(Error::invalid(format!("'{branch}' is not the name of a branch")));
        }
        let options =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        let fetch = self.over_network(upstream, &options, &[]).await?;
        match finish(fetch.arg(format!("+{name}:{name}")).arg(format!("+{name}:{copy}"))).await {
            Ok(()) => git(&self.path, &["rev-parse", "--verify", &copy]).text().await.map(Some),
            Err(error) if error.detail.contains("couldn't find remote ref") => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Only if the branch is still at `expected`, or is still not there.
    pub async fn push(
        &self,
        upstream: &Upstream,
        commit: &str,
        branch: &str,
        expected: Option<&str>,
    ) -> Result<()> {
        let lease =
            format!("--force-with-lease=refs/heads/{branch}:{}", expected.unwrap_or_default());
        let options = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", &lease];
        let push = self.over_network(upstream, &options, &["--push"]).await?;
        finish(push.arg(format!("{commit}:refs/heads/{branch}"))).await
    }

    async fn over_network(
        &self,
        upstream: &Upstream,
        options: &[&str],
        which: &[&str],
    ) -> Result<Git> {
        let lookup = [&["remote", "get-url"], which, &["--", &upstream.remote]].concat();
        let url = git(&self.origin.path, &lookup).text().await?;
        let mut command = git(&self.path, &[options, &["--", &url]].concat());
        // The repository may sign in as another account than the user's others do.
        let keys = r"^(core\.sshcommand|credential\..*|http\..*)$";
        let found =
            git(&self.origin.path, &["config", "-z", "--get-regexp", keys]).output().await?;
        for (at, setting) in fields(&found.stdout).map(line).enumerate() {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            command.0.env(format!("GIT_CONFIG_KEY_{at}"), key);
            command.0.env(format!("GIT_CONFIG_VALUE_{at}"), value);
            command.0.env("GIT_CONFIG_COUNT", (at + 1).to_string());
        }
        Ok(command.signed_in(&upstream.environment))
    }

    /// Brings the branches of a project that is a URL. The caller holds `refreshing`.
    pub(super) async fn follow_url(&self) -> Result<()> {
        let Some(url) = &self.url else { return Ok(()) };
        if !self.path.exists() {
            return self.create(url.as_ref()).await;
        }
        let fetch = super::fetch(&self.path, &["--prune"], url.as_ref());
        let fetch = fetch.arg("+refs/heads/*:refs/heads/*").arg("+refs/tags/*:refs/tags/*");
        finish(fetch.signed_in(&own_sign_in())).await
    }

    /// Lands a merge in such a project. Whether or not it does, the branch here follows.
    pub(super) async fn land_by_push(&self, branch: &str, tip: &str, merge: &str) -> Result<()> {
        let upstream = Upstream { remote: "origin".to_owned(), environment: own_sign_in() };
        let pushed = self.push(&upstream, merge, branch, Some(tip)).await;
        let _alone = self.refreshing.lock().await;
        let _ = self.follow_url().await;
        pushed
    }
}

impl Git {
    pub(super) fn signed_in(mut self, environment: &Environment) -> Self {
        let own = [
            // After the user's own helpers, if they have any.
            ("GIT_CONFIG_PARAMETERS", "'credential.helper'='!gh auth git-credential'"),
            // Nobody is there to type a passphrase.
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("LC_ALL", "C"),
        ];
        self.0.envs(environment).envs(own).kill_on_drop(true);
        self
    }
}

pub(super) fn own_sign_in() -> Environment {
    for_github(&inheritable(std::env::vars_os()))
}

/// The branch that a clone of it would be on. This also shows that it can be read.
pub async fn default_branch(url: &str) -> Result<Option<String>> {
    let list = git("/".as_ref(), &["ls-remote", "--symref", "--", url, "HEAD"]);
    let list = tokio::time::timeout(Duration::from_secs(60), list.signed_in(&own_sign_in()).text());
    let list = list.await.map_err(|_| Error::unavailable("git: the remote did not answer"))??;
    let branch =
        |line: &str| Some(line.strip_prefix("ref: refs/heads/")?.split('\t').next()?.into());
    Ok(list.lines().find_map(branch))
}

fn fetched(branch: &str) -> String {
    format!("refs/baton/upstream/{branch}")
}

pub(super) async fn finish(command: Git) -> Result<()> {
    let outcome = tokio::time::timeout(TIME_LIMIT, command.bytes()).await;
    outcome
        .map_err(|_| Error::unavailable("git: the remote did not answer in ten minutes"))?
        .map(drop)
}
