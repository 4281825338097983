//! Saving teams, and reading and writing team files.

pub(crate) mod remotes;
pub(crate) mod roles;
pub(crate) mod yaml;

use std::sync::LazyLock;

use baton_model::access::Access;
use baton_model::member::{Member, Origin, Presence};
use baton_model::team::{
    Crew, MAX_DEPTH, MAX_MEMBERS, Match, Role, Team, TeamDraft, TeamFile, TeamMember,
};
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::store::{Db, Tx};

/// With those of the teams within it.
const MAX_CREW: usize = 1000;

pub(crate) static TEMPLATES: LazyLock<Vec<Team>> = LazyLock::new(|| {
    let files = [
        include_str!("../../../../templates/teams/code-and-review.yaml"),
        include_str!("../../../../templates/teams/research-and-write.yaml"),
        include_str!("../../../../templates/teams/sales-and-technical.yaml"),
        include_str!("../../../../templates/teams/feature-squad.yaml"),
        include_str!("../../../../templates/teams/parallel-audit.yaml"),
        include_str!("../../../../templates/teams/red-vs-blue.yaml"),
    ];
    files.iter().map(|yaml| parse(yaml).expect("built-in teams are valid")).collect()
});

impl Scope {
    /// Replaces any team of the same name. Runs under way keep the team that they started with.
    pub async fn save_team(&self, team: Team) -> Result<Team> {
        self.caller.require(Access::Admin, "define teams")?;
        let (team, mut tx) = (self.checked_team(team).await?, self.write().await?);
        for member in &team.members {
            member.url.iter().try_for_each(|url| baton_a2a::origin(url).map(drop))?;
            if let Some(name) = &member.peer {
                self.sealed_address(&mut tx, name).await?;
            }
        }
        tx.save_team(&team).await?;
        self.crew(&mut tx, team.clone()).await?;
        self.update_roster(&mut tx, &team).await?;
        tx.commit().await?;
        Ok(team)
    }

    /// Runs under way go on. It is refused while anything would still start the team.
    pub async fn remove_team(&self, name: &str) -> Result<()> {
        self.caller.require(Access::Admin, "define teams")?;
        let (shares, schedules) = (self.shares().await?, self.schedules().await?);
        let mut tx = self.write().await?;
        let teams = tx.teams(self.project.id).await?;
        let team = find(&teams, name)?;
        let is_lost = |called: &str| {
            called == name
                || team.has_member(called)
                    && teams.iter().all(|it| it == team || !it.has_member(called))
        };
        let outer =
            teams.iter().filter(|it| it.members.iter().any(|it| it.team.as_deref() == Some(name)));
        let users: Vec<String> = (outer.map(|it| format!("team '{}'", it.name)))
            .chain(
                schedules
                    .iter()
                    .filter(|it| is_lost(&it.schedule.to))
                    .map(|it| format!("schedule '{}'", it.schedule.name)),
            )
            .chain(
                shares
                    .iter()
                    .filter(|it| is_lost(&it.name))
                    .map(|it| format!("secret link {}", it.id)),
            )
            .collect();
        if !users.is_empty() {
            return Err(Error::conflict(format!("'{name}' is still used by {}", users.join(", "))));
        }
        tx.delete_team(name).await?;
        self.update_roster(&mut tx, &Team::default()).await?;
        tx.commit().await
    }

    /// With its roles spelt as they are stored.
    pub(crate) async fn checked_team(&self, mut team: Team) -> Result<Team> {
        let known = self.roles().await?;
        for role in &mut team.verdicts {
            *role = Role::find(&known, role).map_or(role.clone(), |it| it.name.clone());
        }
        for member in &mut team.members {
            member.role.clone_from(&Role::find(&known, &member.role)?.name);
            member.runtime = Some(member.runtime());
        }
        team.validate().map(|()| team)
    }

    /// The team with its roles, and with the teams that its members are.
    pub(crate) async fn crew(&self, db: &mut Db, team: Team) -> Result<Crew> {
        let teams = [db.teams(self.project.id).await?, TEMPLATES.clone()].concat();
        gather(team, &teams, &self.all_roles(db).await?, &[], &mut 0)
    }

    /// The members whose role is, or can do, what is wanted.
    pub async fn find_members(&self, wanted: &str) -> Result<Vec<Match>> {
        text::check_line("the capability", wanted, text::MAX_TITLE)?;
        let (known, teams, members) =
            (self.roles().await?, self.teams().await?, self.members().await?);
        let seated = teams.iter().flat_map(|team| {
            team.members.iter().map(|it| Match {
                member: it.id.clone(),
                role: Some(it.role.clone()),
                team: Some(team.name.clone()),
            })
        });
        let peers = members
            .into_iter()
            .filter(|it| it.origin != Origin::Team && it.status != Presence::Done);
        let all = seated.chain(peers.map(|it| Match { member: it.id, role: it.role, team: None }));
        let offers = |role: &String| {
            text::same(role, wanted) || Role::find(&known, role).is_ok_and(|it| it.offers(wanted))
        };
        Ok(all.filter(|it| it.role.as_ref().is_some_and(offers)).collect())
    }

    /// Puts the team's members on the bus, and takes off those that no team or run has any more.
    async fn update_roster(&self, tx: &mut Tx, team: &Team) -> Result<()> {
        let project = self.project.id;
        for seat in &team.members {
            self.seat(tx, seat).await?;
        }
        let mut teams = tx.teams(project).await?;
        for run in tx.unfinished_roots(project).await? {
            teams.push(Team {
                members: run.crew().members().into_iter().cloned().collect(),
                ..Team::default()
            });
        }
        for (name, origin) in tx.member_names(project).await? {
            if origin == Origin::Team.as_str() && !teams.iter().any(|team| team.has_member(&name)) {
                self.dismiss(tx, &name).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn seat(
        &self,
        tx: &mut Tx,
        seat @ TeamMember { id, role, .. }: &TeamMember,
    ) -> Result<()> {
        let known = tx.member(self.project.id, id).await?;
        let member = match known.clone() {
            Some(member) if member.origin == Origin::Spawned => {
                return Err(Error::conflict(format!(
                    "a peer named '{id}' is running; stop it, or choose another name"
                )));
            }
            Some(member) => member,
            None => self.admit(tx, id, Origin::Team).await?,
        };
        let (role, cli) = (Some(role.clone()), Some(seat.runtime().to_string()));
        let member =
            Member { origin: Origin::Team, role, cli, process: None, duty: None, ..member };
        if known.as_ref() != Some(&member) {
            tx.save_member(&member).await?;
        }
        Ok(())
    }

    pub async fn import_team(&self, file: &TeamFile) -> Result<Team> {
        self.caller.require(Access::Admin, "define teams")?;
        self.save_team(parse(&file.yaml)?).await
    }

    pub async fn teams(&self) -> Result<Vec<Team>> {
        self.read().await?.teams(self.project.id).await
    }

    pub fn team_templates(&self) -> Vec<Team> {
        TEMPLATES.clone()
    }

    /// The project's own, or else a template.
    pub async fn team(&self, name: &str) -> Result<Team> {
        find(&[self.teams().await?, self.team_templates()].concat(), name).cloned()
    }

    pub async fn export_team(&self, name: &str) -> Result<TeamFile> {
        Ok(TeamFile { yaml: yaml(&self.team(name).await?)? })
    }

    /// It need not be valid yet.
    pub fn draft_team(&self, draft: TeamDraft) -> Result<TeamDraft> {
        let team = draft.team.map_or_else(|| parse(&draft.yaml.unwrap_or_default()), Ok)?;
        if team.members.len() > MAX_MEMBERS {
            team.validate()?;
        }
        Ok(TeamDraft { yaml: Some(yaml(&team)?), team: Some(team) })
    }
}

fn find<'a>(teams: &'a [Team], name: &str) -> Result<&'a Team> {
    let unknown = || Error::unknown("team", name, &Vec::from_iter(teams.iter().map(|it| &it.name)));
    teams.iter().find(|it| it.name == name).ok_or_else(unknown)
}

/// `outer` names the teams that it is within, and `size` counts the members so far.
fn gather(
    team: Team,
    teams: &[Team],
    known: &[Role],
    outer: &[&str],
    size: &mut usize,
) -> Result<Crew> {
    let path = [outer, &[&team.name]].concat();
    *size += team.members.len();
    if outer.contains(&team.name.as_str()) {
        return Err(Error::invalid(format!(
            "a team cannot be within itself: {}",
            path.join(" → ")
        )));
    }
    if path.len() > MAX_DEPTH as usize || *size > MAX_CREW {
        return Err(Error::invalid(format!(
            "teams go at most {MAX_DEPTH} deep, with {MAX_CREW} members in all"
        )));
    }
    let mut crew = team.cast(known)?;
    for member in &team.members {
        if let Some(name) = &member.team {
            let inner = find(teams, name).map_err(Error::invalid)?;
            crew.inner.insert(member.id.clone(), gather(inner.clone(), teams, known, &path, size)?);
        }
    }
    Ok(crew)
}

fn yaml(team: &Team) -> Result<String> {
    serde_saphyr::to_string(team).map_err(Error::unavailable)
}

pub(crate) fn parse(yaml: &str) -> Result<Team> {
    text::check_filled("the team file", yaml, text::MAX_DOCUMENT)?;
    crate::teams::yaml::read(&text::normalize(yaml))
        .map_err(|error| Error::invalid(format!("the team file is not valid: {error}")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CLEAN: &str = "name: pair\npattern: pipeline\nmembers:\n  - id: ada\n    role: engineer\n\
                         \x20   runtime: command\n    command: [sleep, 5]\nchecks: [true]\n\
                         approval: none\nlimits: {usd: 2}\n";

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = parse(CLEAN).unwrap();
        assert_eq!(clean.members[0].command, ["sleep", "5"]);
        assert_eq!(clean.checks, ["true"]);
        assert_eq!((clean.limits.usd, clean.limits.retries), (2.0, 3));
        for saved in [
            format!("\u{feff}{CLEAN}"),
            CLEAN.replace('\n', "\r\n"),
            CLEAN.replace('\n', "  \n\n"),
            CLEAN.replace("name:", "Name:").replace("role:", "ROLE:").replace("usd", "USD"),
            CLEAN.replace("[true]", "'true'"),
            CLEAN.replace("pipeline", "Pipeline").replace("none", "NONE"),
            serde_saphyr::to_string(&clean).unwrap(),
        ] {
            assert_eq!(parse(&saved).as_ref(), Ok(&clean), "{saved}");
        }
    }

    #[test]
    fn the_designer_has_no_warning_for_a_built_in_team_that_writes_code() {
        for team in TEMPLATES.iter().filter(|it| it.members.iter().any(|it| it.role == "engineer"))
        {
            let crew = team.cast(&crate::teams::roles::BUILT_IN).unwrap();
            assert_eq!(crew.warnings(baton_model::runtime::Runtime::ALL), [], "{}", team.name);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (wrong, expected) in [
            (CLEAN.replace("checks", "cheks"), ["line 8", "cheks"]),
            (CLEAN.replace("runtime: command", "runtime: robot"), ["line 6", "claude, codex"]),
            (CLEAN.replace("usd: 2", "usd: lots"), ["line 10", "lots"]),
        ] {
            let error = parse(&wrong).unwrap_err().detail;
            assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_in_a_team_reads_back_from_its_file(
            texts in prop::collection::vec(r#"([-:#&*!|>'"%@`\[\]{},?~ \t\r\n\\aé\u{85}\u{feff}]|null|no|0x1|1e3|---){1,8}"#, 1..4),
        ) {
            let mut team = parse(CLEAN).unwrap();
            team.members[0].command.clone_from(&texts);
            team.checks = texts;
            prop_assert_eq!(parse(&yaml(&team).unwrap()), Ok(team));
        }
    }
}
