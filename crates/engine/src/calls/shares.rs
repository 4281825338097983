//! Secret links that let an outsider call one team or member.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use baton_model::access::{Access, Caller};
use baton_model::call::{NewShare, SHARE_PREFIX, Share};
use baton_model::{Error, Result, paths};

use super::Endpoint;
use crate::store::{Db, hash};
use crate::{Engine, Scope, new_secret};

const MAX_SHARES: usize = 500;

/// By the hash of its secret: each with its project's name.
pub(crate) struct Shares(parking_lot::RwLock<HashMap<String, (String, Share)>>);

impl Shares {
    pub async fn load(mut db: Db) -> Result<Self> {
        let shares = Self(Default::default());
        shares.read(&mut db).await.map(|()| shares)
    }

    async fn read(&self, db: &mut Db) -> Result<()> {
        let all = db
            .all_shares()
            .await?
            .into_iter()
            .map(|(hash, project, share)| (hash, (project, share)));
        *self.0.write() = all.collect();
        Ok(())
    }

    pub fn has(&self, hash: &str) -> bool {
        self.0.read().contains_key(hash)
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().is_empty()
    }

    fn of(&self, project: &str) -> Vec<(String, Share)> {
        let all = self.0.read();
        all.iter()
            .filter(|it| it.1.0 == project)
            .map(|(hash, it)| (hash.clone(), it.1.clone()))
            .collect()
    }
}

fn caller(share: &Share) -> String {
    format!("share {}", share.id)
}

impl Engine {
    /// Reads them again if any has changed, or if `wanted` may be one that another server has just made.
    pub(super) async fn current_shares(&self, wanted: Option<&str>) -> Result<&Shares> {
        let (shares, is_stale) = (&self.0.shares, &self.0.echoes.has_new_shares);
        let may_be_new = self.0.store.is_shared()
            && wanted.is_none_or(|it| !shares.has(it) || !self.hears_others());
        if is_stale.load(Ordering::SeqCst) || may_be_new {
            let _alone = self.0.reading_shares.lock().await;
            let mut db = self.0.store.read().await?;
            is_stale.store(false, Ordering::SeqCst);
            shares.read(&mut db).await.inspect_err(|_| is_stale.store(true, Ordering::SeqCst))?;
        } else {
            // Another may be reading them just now.
            drop(self.0.reading_shares.lock().await);
        }
        Ok(shares)
    }

    /// With its project's name. None, if that is no share's secret.
    pub async fn shared_endpoint(&self, secret: &str) -> Result<Option<(String, Endpoint)>> {
        let hash = hash(secret);
        let Some((project, share)) =
            self.current_shares(Some(&hash)).await?.0.read().get(&hash).cloned()
        else {
            return Ok(None);
        };
        let endpoint =
            self.scope(&Caller::baton(), &project).await?.endpoint(&share.name, caller(&share));
        Ok(Some((
            project,
            Endpoint {
                share: Some(hash),
                version: share.version,
                no_push: share.no_push,
                ..endpoint
            },
        )))
    }
}

impl Scope {
    pub async fn share(&self, NewShare { name, version, no_push }: NewShare) -> Result<Share> {
        self.caller.require(Access::Admin, "share a team or member")?;
        let (name, shares) = (name.trim().to_owned(), self.engine.current_shares(None).await?);
        let secret = new_secret()?.replacen("baton_", SHARE_PREFIX, 1);
        let (hash, mut tx) = (hash(&secret), self.write().await?);
        if tx.member(self.project.id, &name).await?.is_none() {
            self.team_for(&mut tx, &name).await?;
        }
        if shares.of(&self.project.name).len() >= MAX_SHARES {
            return Err(Error::invalid(format!("a project has at most {MAX_SHARES} shares")));
        }
        let url =
            Some(format!("{}{}", self.engine.0.config.public_url, paths::a2a(&secret, &name)));
        let share = Share {
            id: hash[..12].to_owned(),
            name,
            version,
            no_push,
            created_at: tx.now,
            url: None,
        };
        tx.add_share(&hash, &share).await?;
        tx.deed = Some(format!("made the A2A link {} to {}", share.id, share.name));
        tx.commit().await?;
        self.engine.current_shares(None).await?;
        Ok(Share { url, ..share })
    }

    pub async fn shares(&self) -> Result<Vec<Share>> {
        self.caller.require(Access::Viewer, "see shares")?;
        let mut all: Vec<Share> = self
            .engine
            .current_shares(None)
            .await?
            .of(&self.project.name)
            .into_iter()
            .map(|it| it.1)
            .collect();
        all.sort_by_key(|it| it.created_at);
        Ok(all)
    }

    /// One by its id, or all of a team or member. Their tasks go on, and their callers hear no more.
    pub async fn revoke_shares(&self, wanted: &str) -> Result<()> {
        self.caller.require(Access::Admin, "revoke a share")?;
        let (shares, mut tx) = (self.engine.current_shares(None).await?, self.write().await?);
        let (gone, kept): (Vec<_>, Vec<_>) = shares
            .of(&self.project.name)
            .into_iter()
            .partition(|(_, it)| it.id == wanted || it.name == wanted);
        if gone.is_empty() {
            return Err(Error::unknown(
                "share",
                wanted,
                &Vec::from_iter(kept.iter().map(|it| &it.1.id)),
            ));
        }
        for (hash, share) in &gone {
            tx.delete_share(hash).await?;
            tx.delete_pushes_of(&caller(share)).await?;
        }
        tx.deed = Some(format!("revoked the A2A links of {wanted}"));
        tx.commit().await?;
        self.engine.current_shares(None).await.map(drop)
    }
}
