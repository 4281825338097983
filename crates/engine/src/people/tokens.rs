//! Making, listing and revoking tokens. A browser's session is one too.

use std::sync::atomic::Ordering;

use baton_model::access::{Access, Caller, NewToken, Person, Rights, TOKEN_DAYS, Token};
use baton_model::member::Origin;
use baton_model::project::DAY;
use baton_model::{Error, Millis, Result, text};

use super::{Credential, new_secret};
use crate::Engine;
use crate::store::Db;

const MAX_DAYS: u32 = 3650;
const MAX_PER_ACCOUNT: usize = 500;

/// Its hash, and a token that has no end.
pub(crate) fn token_for(secret: &str, holder: Caller, created_at: Millis) -> (String, Token) {
    let credential = Credential::of(secret);
    let id = credential.id().to_owned();
    (
        credential.0,
        Token { id, label: String::new(), holder, created_at, expires_at: None, used_at: None },
    )
}

/// Its own, and those of the members and runners that it is an admin of.
fn is_theirs_to_manage(caller: &Caller, token: &Token) -> bool {
    let project = match &token.holder {
        Caller::Person(_)
            if caller.account().is_some() && caller.account() == token.holder.account() =>
        {
            return true;
        }
        Caller::Person(_) => None,
        Caller::Member { project, .. } => Some(project.as_str()),
        Caller::Runner { project, .. } => project.as_deref(),
    };
    caller.require_in(project, Access::Admin, "").is_ok()
}

/// Within the write that adds it, or requests at the same moment would all find room.
async fn check_count(db: &mut Db, new: &Token) -> Result<()> {
    let Some(account) = new.holder.account() else { return Ok(()) };
    let all = db.tokens(new.created_at).await?;
    if all.iter().filter(|it| it.1.holder.account() == Some(account)).count() >= MAX_PER_ACCOUNT {
        return Err(Error::invalid(format!("an account has at most {MAX_PER_ACCOUNT} tokens")));
    }
    Ok(())
}

impl Engine {
    /// A member that is not yet on the bus joins it.
    pub async fn create_token(&self, caller: &Caller, request: NewToken) -> Result<String> {
        let person = caller.require_person("create tokens")?;
        let NewToken { access, member, runner, project, label, days } = request;
        text::check("a token's label", &label, 200)?;
        let within = project.as_deref();
        let holder = match (access, member, runner, project.clone()) {
            (Some(access), None, None, _) => {
                caller.require_in(within, access, "create that token")?;
                // Or a token that has leaked could outlive itself.
                if !person.is_signed_in {
                    caller.require(
                        Access::Admin,
                        "create tokens with a token; do it in the dashboard",
                    )?;
                }
                Caller::Person(Person {
                    account: person.account.clone(),
                    rights: Rights::of(access, within),
                    ..Person::default()
                })
            }
            (None, Some(name), None, Some(project)) => {
                caller.require_in(within, Access::Admin, "create tokens")?;
                Caller::Member { project, name, attempt: None }
            }
            (None, None, Some(name), project) => {
                // A name is the server's, and two projects' admins must not take each other's.
                caller.require(Access::Admin, "add runners")?;
                text::check_name("a runner's name", &name)?;
                Caller::Runner { name, project }
            }
            _ => {
                return Err(Error::invalid(
                    "give one of `access`, `runner`, or `member` with its `project`",
                ));
            }
        };
        let days = days.or(access.map(|_| TOKEN_DAYS)).filter(|&it| it > 0);
        if days > Some(MAX_DAYS) {
            return Err(Error::invalid(format!(
                "a token lasts at most {MAX_DAYS} days, or 0 for no end"
            )));
        }
        let (secret, now) = (new_secret()?, self.now());
        let (hash, mut token) = token_for(&secret, holder, now);
        (token.label, token.expires_at) =
            (text::headline(&label, 200), days.map(|it| now + DAY * i64::from(it)));
        let deed = format!("created token {}: {}", token.id, token.scope());

        let Some(project) = within else {
            let mut db = self.0.store.atomic().await?;
            check_count(&mut db, &token).await?;
            db.add_token(&hash, None, &token, false).await?;
            db.add_deed(now, caller.author(), None, deed)?;
            return db.commit(None).await.map(|()| secret);
        };
        let scope = self.scope(caller, project).await?;
        let mut tx = scope.write().await?;
        if let Caller::Member { name, .. } = &token.holder
            && tx.member(scope.project.id, name).await?.is_none()
        {
            let member = scope.admit(&mut tx, name, Origin::Joined).await?;
            tx.save_member(&member).await?;
        }
        check_count(&mut tx, &token).await?;
        tx.add_token(&hash, Some(scope.project.id), &token, false).await?;
        tx.deed = Some(deed);
        tx.commit().await.map(|()| secret)
    }

    /// Those that the caller may revoke, newest first.
    pub async fn tokens(&self, caller: &Caller) -> Result<Vec<Token>> {
        caller.require_person("see tokens")?;
        let all = self.0.store.read().await?.tokens(self.now()).await?.into_iter().map(|it| it.1);
        let mut theirs = Vec::from_iter(all.filter(|it| is_theirs_to_manage(caller, it)));
        theirs.sort_by_key(|it| -it.created_at);
        Ok(theirs)
    }

    pub async fn revoke_token(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require_person("revoke tokens")?;
        let mut db = self.0.store.atomic().await?;
        let found = db.tokens(self.now()).await?.into_iter().find(|it| it.1.id == id.trim());
        let found = found.filter(|it| is_theirs_to_manage(caller, &it.1));
        let (hash, token) = found.ok_or_else(|| {
            Error::not_found("you have no token with that id; `baton token list` shows them")
        })?;
        db.delete_token(&hash).await?;
        self.commit_rights(
            db,
            caller,
            None,
            format!("revoked token {}: {}", token.id, token.scope()),
        )
        .await
    }

    pub async fn sign_out(&self, caller: &Caller, credential: &Credential) -> Result<()> {
        let mut db = self.0.store.atomic().await?;
        db.delete_token(&credential.0).await?;
        self.commit_rights(db, caller, None, "signed out".to_owned()).await
    }

    pub async fn save_session(&self, id: &str, data: &str, expires_at: Millis) -> Result<()> {
        let mut db = self.0.store.write_directly().await?;
        self.sweep_credentials(&mut db).await?;
        db.save_session(id, data, expires_at).await
    }

    /// Whatever adds one also removes those that have expired, at most once a minute.
    pub(super) async fn sweep_credentials(&self, db: &mut Db) -> Result<()> {
        let (now, minute) = (self.now(), self.now() / 60_000);
        match self.0.passes.swept.swap(minute, Ordering::Relaxed) == minute {
            true => Ok(()),
            false => db.delete_expired_credentials(now).await,
        }
    }

    /// A live session's data, and when it expires.
    pub async fn session(&self, id: &str) -> Result<Option<(String, Millis)>> {
        self.0.store.read().await?.session(id, self.now()).await
    }

    pub async fn delete_session(&self, id: &str) -> Result<()> {
        self.0.store.write_directly().await?.delete_session(id).await
    }
}
