//! The remote that a project's pull requests go to. Its branches take the place of the user's own.

use std::time::Duration;

use baton_model::environment::Environment;
use baton_model::{Error, Result};

use super::{Git, Mirror, git};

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
        // After the user's own helpers, if they have any.
        let helper = ["-c", "credential.helper=!gh auth git-credential"];
        let mut command = git(&self.path, &[&helper, options, &["--", &url]].concat());
        // Nobody is there to type a passphrase.
        let no_prompt = [("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")];
        command.0.envs(&upstream.environment).envs(no_prompt).env("LC_ALL", "C").kill_on_drop(true);
        Ok(command)
    }
}

fn fetched(branch: &str) -> String {
    format!("refs/baton/upstream/{branch}")
}

async fn finish(command: Git) -> Result<()> {
    let outcome = tokio::time::timeout(TIME_LIMIT, command.bytes()).await;
    outcome
        .map_err(|_| Error::unavailable("git: the remote did not answer in ten minutes"))?
        .map(drop)
}
