//! Accounts, their rights, and invitations.

use baton_model::access::{Access, Caller, OWNER, Rights};
use baton_model::account::{Account, Grant, Invitation, Quorum, SignIn, account_name};
use baton_model::project::DAY;
use baton_model::{Error, Result, paths};

use super::new_secret;
use crate::store::{Db, Voucher};
use crate::{Engine, Scope};

const INVITATION_DAYS: i64 = 7;

impl Engine {
    /// An admin of some projects sees only who has rights in those, and only those rights.
    pub async fn accounts(&self, caller: &Caller) -> Result<Vec<Account>> {
        let rights = &caller.require_person("see accounts")?.rights;
        let mut all = self.0.store.read().await?.accounts().await?;
        if rights.access != Some(Access::Admin) {
            let is_theirs = |project: &String| rights.within(Some(project)) == Some(Access::Admin);
            let is_admin = rights.projects.keys().any(is_theirs);
            all.retain_mut(|it| {
                if Some(it.name.as_str()) != caller.account() {
                    it.rights.projects.retain(|project, _| is_theirs(project));
                    return is_admin && it.rights != Rights::default();
                }
                true
            });
        }
        Ok(all)
    }

    /// A new account comes with its invitation.
    pub async fn grant(
        &self,
        caller: &Caller,
        Grant { name, access, project }: Grant,
    ) -> Result<Invitation> {
        let project = project.as_deref();
        caller.require_in(project, Access::Admin, "give access")?;
        let name = account_name(&name)?;
        if let Some(project) = project {
            self.scope(caller, project).await?;
        }
        let mut db = self.0.store.atomic().await?;
        let (mut account, url) = match db.account(&name).await? {
            Some(account) => (account, None),
            None if access.is_none() => return Err(unknown(&name)),
            None => {
                // Whoever invites a name can sign in under it, and it may later get wider rights.
                caller.require(Access::Admin, &format!("make an account for {name}"))?;
                let url = self.add_invitation(&mut db, &name).await?;
                (
                    Account {
                        name: name.clone(),
                        rights: Rights::default(),
                        signs_in: SignIn::NotYet,
                        created_at: self.now(),
                    },
                    Some(url),
                )
            }
        };
        account.rights.set(project, access);
        db.save_account(&account).await?;
        let place = project.unwrap_or("all projects");
        let deed = match access {
            Some(access) => format!("made {name} {access} of {place}"),
            None => format!("took away the access of {name} to {place}"),
        };
        self.commit_rights(db, caller, project, deed).await.map(|()| Invitation { name, url })
    }

    /// For one who has lost their password or their invitation. Whoever uses it has the account.
    pub async fn invite_again(&self, caller: &Caller, name: &str) -> Result<Invitation> {
        caller.require(Access::Admin, "reset a password")?;
        let (name, mut db) = (account_name(name)?, self.0.store.atomic().await?);
        db.account(&name).await?.ok_or_else(|| unknown(&name))?;
        db.delete_codes_of(&name).await?;
        let url = Some(self.add_invitation(&mut db, &name).await?);
        self.commit_rights(db, caller, None, format!("invited {name} again"))
            .await
            .map(|()| Invitation { name, url })
    }

    /// Its tokens and sessions end. What it has done stays under its name.
    pub async fn remove_account(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require(Access::Admin, "remove accounts")?;
        let (name, mut db) = (account_name(name)?, self.0.store.atomic().await?);
        db.account(&name).await?.ok_or_else(|| unknown(&name))?;
        db.delete_account(&name).await?;
        self.commit_rights(db, caller, None, format!("removed the account {name}")).await
    }

    async fn add_invitation(&self, db: &mut Db, name: &str) -> Result<String> {
        let code = new_secret()?;
        db.add_code(
            &code,
            &Voucher::Invitation(name.to_owned()),
            self.now() + INVITATION_DAYS * DAY,
        )
        .await?;
        Ok(format!("{}{}", self.0.config.public_url, paths::sign_in(&code, None)))
    }
}

impl Scope {
    /// With `all`, each that it names needs an account, and else only enough of them.
    pub(crate) async fn check_quorum(&self, db: &mut Db, quorum: &Quorum, all: bool) -> Result<()> {
        let mut unable = Vec::new();
        for name in quorum.approvers.iter().filter(|it| *it != OWNER) {
            let access =
                db.account(name).await?.and_then(|it| it.rights.within(Some(&self.project.name)));
            unable.extend((access < Some(Access::Operator)).then_some(name.as_str()));
        }
        match unable.is_empty()
            || !all && quorum.approvers.len() - unable.len() >= quorum.needed as usize
        {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "an approver needs an account with operator access, which {} lacks; `baton user add` gives it",
                unable.join(" and ")
            ))),
        }
    }
}

fn unknown(name: &str) -> Error {
    Error::not_found(format!("there is no account '{name}'; `baton user list` shows them"))
}
