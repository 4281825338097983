//! Proposes how a repository is set up and checked, and proves that on its untouched target.

mod detect;

use baton_model::access::Access;
use baton_model::chain::Writing;
use baton_model::flow::PLAIN_FOLDER;
use baton_model::project::SettingsEdit;
use baton_model::proof::{Cause, Proof};
use baton_model::proposal::{Acceptance, Proposal, Recipe};
use baton_model::runtime::Checkup;
use baton_model::team::{Role, Team};
use baton_model::{Error, Result, text};
use baton_runner::remove_folder;

use crate::Scope;
use crate::flow::bench::Bench;
use crate::store::hash;
use crate::teams::{self, roles, yaml};

const FOLDER: &str = ".baton";
const MOST_FILES: usize = 100;

enum Kept {
    Settings(Recipe),
    Team(Team),
    Role(Role),
}

impl Kept {
    /// Nothing, for a file that is not Baton's to read.
    fn read(Writing { path, text }: &Writing) -> Option<Result<Self>> {
        let lower = path.to_lowercase();
        let (place, ending) = lower.strip_prefix(FOLDER)?.rsplit_once('.')?;
        let whole =
            text.as_deref().ok_or_else(|| Error::invalid("it is too large, or is not UTF-8 text"));
        let kept = match (place.rsplit_once('/')?, ending) {
            (("", "settings"), "yaml" | "yml") => whole
                .and_then(yaml::read::<Option<Recipe>>)
                .map(|it| Self::Settings(it.unwrap_or_default())),
            (("/teams", _), "yaml" | "yml") => whole.and_then(teams::parse).map(Self::Team),
            (("/roles", name), "md") => whole.and_then(|it| roles::parse(name, it)).map(Self::Role),
            _ => return None,
        };
        Some(kept.map_err(|error| Error::invalid(format!("{path}: {error}"))))
    }
}

impl Scope {
    /// From the target branch as it is committed. Nothing of the repository's is run.
    pub async fn proposal(&self) -> Result<Proposal> {
        self.caller.require(Access::Admin, "see what a repository proposes")?;
        let target = self.target(None).await?;
        if target == PLAIN_FOLDER {
            return Ok(Proposal::default());
        }
        let (mirror, tip) = (self.project.mirror()?, self.refresh(&target).await?);
        let (mut recipe, mut files) = (detect::recipe(&mirror, &tip).await?, Vec::new());
        let kept = mirror.plain_files(&tip, FOLDER).await?;
        if kept.len() > MOST_FILES {
            return Err(Error::invalid(format!("{FOLDER}/ has over {MOST_FILES} files")));
        }
        for (path, object) in kept {
            let bytes = mirror.read(&object, text::MAX_BODY).await?;
            let file = Writing {
                path,
                text: bytes
                    .and_then(|it| String::from_utf8(it).ok())
                    .map(|it| text::normalize(&it)),
            };
            match Kept::read(&file).transpose()? {
                Some(Kept::Settings(own)) => recipe = own,
                Some(_) => files.push(file),
                None => {}
            }
        }
        let digest = hash(serde_json::json!([recipe, files]).to_string());
        let is_accepted = self.settings().await?.accepted.as_ref() == Some(&digest);
        Ok(Proposal { recipe, files, digest, is_accepted, github: self.find_remote().await? })
    }

    /// Saves its settings, roles and teams. What it leaves empty stays as it is.
    pub async fn accept_proposal(&self, Acceptance { digest }: Acceptance) -> Result<()> {
        let Proposal { recipe, files, digest: latest, .. } = self.proposal().await?;
        if digest != latest {
            return Err(Error::conflict("the proposal has changed since you read it"));
        }
        let mut waiting = Vec::new();
        for file in &files {
            match Kept::read(file).transpose()? {
                Some(Kept::Role(role)) => drop(self.save_role(role).await?),
                Some(Kept::Team(team)) => waiting.push((&file.path, team)),
                _ => {}
            }
        }
        // A team comes after those within it.
        while !waiting.is_empty() {
            let is_waiting = |name: &String| waiting.iter().any(|it| it.1.name == *name);
            let next = waiting
                .iter()
                .position(|it| !it.1.members.iter().flat_map(|it| &it.team).any(is_waiting));
            let (path, team) = waiting.remove(next.unwrap_or(0));
            self.save_team(team)
                .await
                .map_err(|error| Error::new(error.code, format!("{path}: {error}")))?;
        }
        let Recipe { set_up, checks, copies, preview } = recipe;
        let ([set_up, preview], [checks, copies]) = (
            [set_up, preview].map(|it| Some(it).filter(|it| !it.is_empty())),
            [checks, copies].map(|it| Some(it).filter(|it| !it.is_empty())),
        );
        self.change_settings(SettingsEdit {
            set_up,
            checks,
            copies,
            preview,
            ..SettingsEdit::default()
        })
        .await?;
        self.edit_settings(|settings| {
            settings.accepted = Some(digest);
            Ok(())
        })
        .await
    }

    /// Runs the set-up and each check of the project and its teams on the target, as a run would.
    pub async fn prove(&self, Checkup { environment }: Checkup) -> Result<Proof> {
        self.caller.require(Access::Admin, "run the project's checks")?;
        let (target, settings) = (self.target(None).await?, self.settings().await?);
        if target == PLAIN_FOLDER {
            return Err(Error::invalid(
                "this folder is not a git repository, so it has no branch to check",
            ));
        }
        let teams = self.teams().await?.into_iter().flat_map(|it| [it.checks, it.merge_checks]);
        let mut suites = Vec::new();
        for suite in [settings.checks.clone()].into_iter().chain(teams).filter(|it| !it.is_empty())
        {
            suites.extend(Some(suite).filter(|it| !suites.contains(it)));
        }
        let folder = self.project.passing_folder().join(uuid::Uuid::now_v7().to_string());
        let (mirror, base) = (self.project.mirror()?, self.refresh(&target).await?);
        let bench = Bench {
            scope: self,
            mirror,
            settings,
            starter: self.trusted(environment),
            base: base.clone(),
            folder: folder.clone(),
        };
        let (_busy, mut checks) = (self.engine.0.jobs.token(), Vec::new());
        // With no checks at all, the set-up is still tried.
        for suite in if suites.is_empty() { vec![Vec::new()] } else { suites } {
            let run = self.engine.0.closing.run_until_cancelled(bench.run_twice(&base, &suite));
            checks.extend(run.await.ok_or_else(|| Error::unavailable("the server is stopping"))??);
        }
        for check in checks.iter_mut().filter(|it| !it.passed) {
            check.cause.get_or_insert(Cause::Base);
        }
        remove_folder(&folder).await.map(|()| Proof { commit: base, checks, with: Vec::new() })
    }
}
