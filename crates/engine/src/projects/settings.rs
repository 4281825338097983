//! Changing a project's settings.

use baton_a2a::Reach;
use baton_model::access::{Access, OWNER};
use baton_model::project::{Settings, SettingsEdit};
use baton_model::team::{MAX_COMMAND, validate_checks};
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::projects::adding::expand_home;

const MAX_PATHS: usize = 100;

impl Scope {
    /// Each attempt and check takes them as they are when it starts, and each run the choice about packets.
    pub async fn change_settings(&self, edit: SettingsEdit) -> Result<()> {
        self.caller.require(Access::Admin, "change a project's settings")?;
        let mut caps = edit.daily_usd.into_iter().chain(edit.daily_tokens.map(|it| it as f64));
        if !caps.all(|cap| cap > 0.0 && cap <= 1e12) {
            return Err(Error::invalid("a daily cap must be above 0, and at most a trillion"));
        }
        edit.set_up
            .iter()
            .chain(&edit.preview)
            .try_for_each(|it| text::check("a command", it, MAX_COMMAND))?;
        let checks = edit
            .checks
            .map(|all| Vec::from_iter(all.into_iter().filter(|it| !it.trim().is_empty())));
        checks.iter().try_for_each(|it| validate_checks(it))?;
        let readable = paths(edit.readable, |path| self.opening(path, false))?;
        let writable = paths(edit.writable, |path| self.opening(path, true))?;
        let copies = paths(edit.copies, copy)?;
        let push_to = paths(edit.push_to, |network| {
            Reach::new(&[network.to_owned()]).map(|_| network.to_owned())
        })?;
        let remote = match edit.pull_requests {
            Some(true) => Some(Some(self.writable_remote(edit.environment).await?)),
            other => other.map(|_| None),
        };
        self.edit_settings(|settings| {
            set(
                &mut settings.approvers,
                edit.approvers.map(|all| all.iter().flat_map(|it| text::items(it)).collect()),
            );
            set(&mut settings.approvals, edit.approvals);
            set(&mut settings.keep_transcripts, edit.keep_transcripts);
            set(&mut settings.keep_events, edit.keep_events);
            set(&mut settings.pull_requests, remote);
            set(&mut settings.checks, checks);
            set(&mut settings.preview, edit.preview.map(|it| it.trim().to_owned()));
            set(&mut settings.push_to, push_to);
            set(&mut settings.commits_packets, edit.commits_packets);
            set(&mut settings.daily_usd, edit.daily_usd);
            set(&mut settings.daily_tokens, edit.daily_tokens);
            set(&mut settings.confines, edit.confines);
            set(&mut settings.set_up, edit.set_up.map(|it| it.trim().to_owned()));
            set(&mut settings.readable, readable);
            set(&mut settings.writable, writable);
            set(&mut settings.copies, copies);
            settings.grants.retain(|role, _| Some(role) != edit.forget_grants.as_ref());
            settings.quorum().iter().try_for_each(|it| it.validate())
        })
        .await
    }

    pub(crate) async fn edit_settings(
        &self,
        edit: impl FnOnce(&mut Settings) -> Result<()>,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let mut settings = tx.settings(self.project.id).await?;
        let before = settings.clone();
        edit(&mut settings)?;
        if let Some(quorum) = settings.quorum().filter(|_| settings.approvers != before.approvers) {
            self.check_quorum(&mut tx, &quorum, true).await?;
        }
        tx.deed = describe(&before, &settings);
        if settings.delivery() != before.delivery() {
            self.redirect_runs(&mut tx, settings.delivery()).await?;
        }
        tx.save_settings(settings).await?;
        self.halt_or_release(&mut tx, OWNER).await?;
        tx.commit().await
    }

    pub(crate) async fn settings(&self) -> Result<Settings> {
        self.read().await?.settings(self.project.id).await
    }

    /// A path that confinement is to let through.
    fn opening(&self, path: &str, is_for_writing: bool) -> Result<String> {
        let full = Some(expand_home(path))
            .filter(|it| it.is_absolute())
            .and_then(|it| it.canonicalize().ok());
        let full = full.ok_or_else(|| {
            Error::invalid(format!("{path} is not the full path of something on this machine"))
        })?;
        let repository =
            self.project.mirror().ok().filter(|_| is_for_writing).map(|it| it.origin.path.clone());
        match self
            .engine
            .0
            .config
            .home
            .canonicalize()
            .into_iter()
            .chain(repository)
            .find(|closed| full.starts_with(closed))
        {
            Some(closed) => {
                Err(Error::invalid(format!("{} stays closed to members", closed.display())))
            }
            None => Ok(full.display().to_string()),
        }
    }
}

/// Each setting that has changed, with its new value.
fn describe(before: &Settings, after: &Settings) -> Option<String> {
    let [before, after] = [before, after].map(|it| serde_json::to_value(it).unwrap_or_default());
    let changed = after.as_object()?.iter().filter(|(name, value)| before.get(name) != Some(value));
    let changed = Vec::from_iter(changed.map(|(name, value)| format!("{name} to {value}")));
    (!changed.is_empty()).then(|| format!("set {}", changed.join(", ")))
}

fn set<T>(setting: &mut T, value: Option<T>) {
    value.into_iter().for_each(|value| *setting = value);
}

fn paths(
    given: Option<Vec<String>>,
    tidy: impl Fn(&str) -> Result<String>,
) -> Result<Option<Vec<String>>> {
    let Some(given) = given else { return Ok(None) };
    if given.len() > MAX_PATHS {
        return Err(Error::invalid(format!("a setting has at most {MAX_PATHS} paths")));
    }
    let filled = given.iter().map(|path| path.trim()).filter(|path| !path.is_empty());
    filled
        .map(|path| text::check_line("a path", path, 500).and_then(|()| tidy(path)))
        .collect::<Result<_>>()
        .map(Some)
}

fn copy(path: &str) -> Result<String> {
    let path = path.trim_start_matches("./");
    match text::is_inner_path(path) && !path.contains(['*', '?', '[', '\\']) {
        true => Ok(path.to_owned()),
        false => Err(Error::invalid(format!(
            "'{path}' is not the path of one file within the repository"
        ))),
    }
}
