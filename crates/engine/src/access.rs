//! Tokens, sign-in links and browser sessions.

use baton_model::access::{Access, Caller, NewToken};
use baton_model::error::Code;
use baton_model::member::Origin;
use baton_model::{Error, Millis, Result};

use crate::Engine;

const SIGN_IN_CODE_LIFE: Millis = 60 * 60 * 1000;

pub fn new_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::unavailable)?;
    Ok(format!("baton_{}", hex::encode(bytes)))
}

impl Engine {
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        self.0.store.read().await?.token(token).await?.ok_or_else(|| {
            let detail = "the token is not valid; a member's token ends with its attempt";
            Error::new(Code::Unauthenticated, detail)
        })
    }

    /// A member that is not yet on the bus joins it.
    pub async fn create_token(&self, caller: &Caller, request: NewToken) -> Result<String> {
        caller.require(Access::Admin, "create tokens")?;
        let secret = new_secret()?;
        match request {
            NewToken::Person { access } => {
                let mut db = self.0.store.write_directly().await?;
                db.add_token(&secret, None, &Caller::Person { access }, false, self.now()).await?;
            }
            NewToken::Member { project, member: name } => {
                let scope = self.scope(caller, &project).await?;
                let mut tx = scope.write().await?;
                if tx.member(scope.project.id, &name).await?.is_none() {
                    let member = scope.admit(&mut tx, &name, Origin::Joined).await?;
                    tx.save_member(&member).await?;
                }
                let member = Caller::Member { project, name, attempt: None };
                tx.add_token(&secret, Some(scope.project.id), &member, false, self.now()).await?;
                tx.commit().await?;
            }
        }
        Ok(secret)
    }

    /// A code that signs one browser in as the owner.
    pub async fn create_sign_in_code(&self, caller: &Caller) -> Result<String> {
        caller.require(Access::Admin, "create sign-in links")?;
        let (code, now) = (new_secret()?, self.now());
        let mut db = self.0.store.write_directly().await?;
        db.delete_expired_credentials(now).await?;
        db.add_sign_in_code(&code, now + SIGN_IN_CODE_LIFE).await?;
        Ok(code)
    }

    pub async fn redeem_sign_in_code(&self, code: &str) -> Result<Option<Caller>> {
        let mut db = self.0.store.write_directly().await?;
        Ok(db.take_sign_in_code(code, self.now()).await?.then_some(Caller::OWNER))
    }

    pub async fn save_session(&self, id: &str, data: &str, expires_at: Millis) -> Result<()> {
        self.0.store.write_directly().await?.save_session(id, data, expires_at).await
    }

    /// A live session's data, and when it expires.
    pub async fn session(&self, id: &str) -> Result<Option<(String, Millis)>> {
        self.0.store.read().await?.session(id, self.now()).await
    }

    pub async fn delete_session(&self, id: &str) -> Result<()> {
        self.0.store.write_directly().await?.delete_session(id).await
    }
}
