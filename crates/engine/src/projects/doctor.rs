//! Says what would keep this project's members from working, and spends nothing.

use baton_model::Result;
use baton_model::access::Access;
use baton_model::environment::Environment;
use baton_model::project::Settings;
use baton_model::runtime::{Checkup, Diagnosis, Health, Runtime};
use baton_model::team::Role;
use baton_runner::confinement::Confinement;
use baton_runner::workspace::Workspace;
use baton_runner::{doctor, io_error};

use crate::Scope;

const OLDEST_GIT: (u32, u32) = (2, 38);

fn diagnosis(subject: &str, finding: Result<String, String>, is_needed: bool) -> Diagnosis {
    let (state, detail) = match finding {
        Ok(detail) => (Health::Good, detail),
        Err(detail) => (if is_needed { Health::Problem } else { Health::Notice }, detail),
    };
    Diagnosis { subject: subject.to_owned(), state, detail }
}

impl Scope {
    pub async fn check_up(&self, Checkup { environment }: Checkup) -> Result<Vec<Diagnosis>> {
        self.caller.require(Access::Operator, "run the doctor")?;
        let (starter, settings, teams, known) = (
            self.trusted(environment),
            self.settings().await?,
            self.teams().await?,
            self.roles().await?,
        );
        let members: Vec<_> = teams.iter().flat_map(|team| &team.members).collect();
        let protection = Confinement::protection_if(settings.confines);
        let is_whole = protection.confined && protection.lacks.is_empty();

        let mut all = vec![
            diagnosis("git", self.examine_git(&starter, &settings).await?, true),
            diagnosis(
                "Confinement",
                if is_whole { Ok(protection.to_string()) } else { Err(protection.to_string()) },
                false,
            ),
        ];
        let clis: Vec<Runtime> =
            Runtime::ALL.iter().copied().filter(|it| it.cli().is_some()).collect();
        let findings = futures::future::try_join_all(Vec::from_iter(
            clis.iter().map(|&it| self.examine(it, &starter, &settings)),
        ))
        .await?;
        for (runtime, finding) in clis.into_iter().zip(findings) {
            let is_used =
                members.iter().any(|it| it.runtime() == runtime || it.fallback == Some(runtime));
            let runners = self.engine.runners();
            let runner = runners
                .iter()
                .find(|it| it.is_taking_work() && it.fits(&self.project.name, runtime, &[]));
            let finding = runner.map_or(finding, |it| Ok(format!("on the runner {}", it.name)));
            all.push(diagnosis(runtime.title(), finding, is_used));
        }
        let wanted = members
            .iter()
            .filter_map(|it| Role::find(&known, &it.role).ok())
            .flat_map(|role| &role.secrets);
        for name in wanted
            .filter(|name| !settings.secrets.contains(name))
            .collect::<std::collections::BTreeSet<_>>()
        {
            all.push(diagnosis(
                name,
                Err(format!("A role needs this secret. Run `baton secret set {name}`.")),
                true,
            ));
        }
        Ok(all)
    }

    /// The agent CLIs that a run from the dashboard would find. Unlike a check-up, it starts none.
    pub fn installed_clis(&self) -> Vec<Runtime> {
        let mut all = self.engine.0.machine.installed_clis();
        let runners = self.engine.runners();
        let ours = runners.iter().filter(|it| it.fits(&self.project.name, Runtime::Command, &[]));
        all.extend(ours.flat_map(|it| it.offer.clis.clone()));
        all.sort();
        all.dedup();
        all
    }

    fn surgery(
        &self,
        runtime: Runtime,
        starter: &Environment,
        settings: &Settings,
    ) -> Result<Workspace> {
        let root = self.project.folder.join("doctor").join(runtime.as_str());
        let (site, variables) =
            (self.site(starter, settings), self.engine.0.machine.inherited(starter, runtime));
        let workspace =
            site.workspace(root, site.home_of(&format!(".doctor-{runtime}")), runtime, variables);
        std::fs::create_dir_all(workspace.checkout()).map_err(io_error(&workspace.checkout()))?;
        Ok(workspace)
    }

    async fn examine_git(
        &self,
        starter: &Environment,
        settings: &Settings,
    ) -> Result<Result<String, String>> {
        let found =
            doctor::version(&self.surgery(Runtime::Command, starter, settings)?, "git").await;
        let is_new_enough = |version: &String| {
            let mut numbers = version.split([' ', '.']).filter_map(|it| it.parse().ok());
            numbers.next().zip(numbers.next()) >= Some(OLDEST_GIT)
        };
        let needed = || format!("Install git {}.{} or later.", OLDEST_GIT.0, OLDEST_GIT.1);
        Ok(found
            .map_err(|problem| problem.unwrap_or_else(needed))
            .and_then(|it| Some(it).filter(is_new_enough).ok_or_else(needed)))
    }

    async fn examine(
        &self,
        runtime: Runtime,
        starter: &Environment,
        settings: &Settings,
    ) -> Result<Result<String, String>> {
        let now = self.engine.now();
        let quota = self
            .engine
            .0
            .quotas
            .lock()
            .iter()
            .find(|(drive, quota)| drive.0 == runtime && quota.0 > now)
            .map(|it| it.1.1.clone());
        let finding = doctor::examine(
            &self.surgery(runtime, starter, settings)?,
            runtime,
            &self.engine.0.machine.inherited(starter, runtime),
        )
        .await;
        Ok(quota.map_or(finding.map(|version| format!("{version}, with a sign-in or key")), Err))
    }
}
