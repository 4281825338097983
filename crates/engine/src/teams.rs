//! Saving teams, and reading and writing team files.

use baton_model::access::Access;
use baton_model::member::{Member, Origin};
use baton_model::team::{Team, TeamFile, TeamMember};
use baton_model::{Error, Result, text};

use crate::store::Tx;
use crate::{Scope, roles};

impl Scope {
    /// Replaces any team of the same name. Runs under way keep the team that they started with.
    pub async fn save_team(&self, mut team: Team) -> Result<Team> {
        self.caller.require(Access::Admin, "define teams")?;
        team.validate()?;
        let known = self.roles().await?;
        for member in &mut team.members {
            member.role.clone_from(&roles::find(&known, &member.role)?.name);
            member.runtime = Some(member.runtime());
        }
        let mut tx = self.write().await?;
        tx.save_team(&team).await?;
        self.update_roster(&mut tx, &team).await?;
        tx.commit().await?;
        Ok(team)
    }

    /// Puts the team's members on the bus, and takes off those that no team or run has any more.
    async fn update_roster(&self, tx: &mut Tx, team: &Team) -> Result<()> {
        let project = self.project.id;
        for seat in &team.members {
            self.seat(tx, seat).await?;
        }
        let mut teams = tx.teams(project).await?;
        teams.extend(tx.unfinished_runs(project).await?.into_iter().map(|run| run.team));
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

    pub async fn team(&self, name: &str) -> Result<Team> {
        let teams = self.teams().await?;
        let names: Vec<&str> = teams.iter().map(|team| team.name.as_str()).collect();
        let team = teams.iter().find(|team| team.name == name);
        team.cloned().ok_or_else(|| Error::unknown("team", name, &names))
    }

    pub async fn export_team(&self, name: &str) -> Result<TeamFile> {
        let yaml = serde_saphyr::to_string(&self.team(name).await?).map_err(Error::unavailable)?;
        Ok(TeamFile { yaml })
    }
}

pub(crate) fn parse(yaml: &str) -> Result<Team> {
    text::check_filled("the team file", yaml, text::MAX_DOCUMENT)?;
    serde_saphyr::from_str(&text::normalize(yaml))
        .map_err(|error| Error::invalid(format!("the team file is not valid: {error}")))
}

#[cfg(test)]
mod tests {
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
    fn a_mistake_is_named_with_its_line() {
        for (wrong, expected) in [
            (CLEAN.replace("checks", "cheks"), ["line 8", "cheks"]),
            (CLEAN.replace("runtime: command", "runtime: robot"), ["line 6", "claude, command"]),
            (CLEAN.replace("usd: 2", "usd: lots"), ["line 10", "lots"]),
        ] {
            let error = parse(&wrong).unwrap_err().detail;
            assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        }
    }
}
