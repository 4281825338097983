//! Secret links that let an outsider call one team or member.

use std::collections::HashMap;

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
        let all = db
            .all_shares()
            .await?
            .into_iter()
            .map(|(hash, project, share)| (hash, (project, share)));
        Ok(Self(all.collect::<HashMap<_, _>>().into()))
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
    /// With its project's name. None, if that is no share's secret.
    pub async fn shared_endpoint(&self, secret: &str) -> Result<Option<(String, Endpoint)>> {
        let hash = hash(secret);
        let Some((project, share)) = self.0.shares.0.read().get(&hash).cloned() else {
            return Ok(None);
        };
        let endpoint =
            self.scope(&Caller::OWNER, &project).await?.endpoint(&share.name, caller(&share));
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
        let (name, shares) = (name.trim().to_owned(), &self.engine.0.shares);
        let secret = new_secret()?.replacen("baton_", SHARE_PREFIX, 1);
        let (hash, mut tx) = (hash(&secret), self.write().await?);
        if tx.member(self.project.id, &name).await?.is_none() {
            self.team_for(&mut tx, &name).await?;
        }
        if shares.of(&self.project.name).len() >= MAX_SHARES {
            return Err(Error::invalid(format!("a project has at most {MAX_SHARES} shares")));
        }
        let url = Some(format!("{}{}", self.engine.0.config.url, paths::a2a(&secret, &name)));
        let share = Share {
            id: hash[..12].to_owned(),
            name,
            version,
            no_push,
            created_at: tx.now,
            url: None,
        };
        tx.add_share(&hash, &share).await?;
        // Before its event, on which pages ask again. Until this returns, nobody has the secret.
        shares.0.write().insert(hash.clone(), (self.project.name.clone(), share.clone()));
        tx.commit().await.inspect_err(|_| drop(shares.0.write().remove(&hash)))?;
        Ok(Share { url, ..share })
    }

    pub fn shares(&self) -> Result<Vec<Share>> {
        self.caller.require(Access::Viewer, "see shares")?;
        let mut all: Vec<Share> =
            self.engine.0.shares.of(&self.project.name).into_iter().map(|it| it.1).collect();
        all.sort_by_key(|it| it.created_at);
        Ok(all)
    }

    /// One by its id, or all of a team or member. Their tasks go on, and their callers hear no more.
    pub async fn revoke_shares(&self, wanted: &str) -> Result<()> {
        self.caller.require(Access::Admin, "revoke a share")?;
        let (shares, mut tx) = (&self.engine.0.shares, self.write().await?);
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
        let taken: Vec<_> =
            gone.iter().filter_map(|it| shares.0.write().remove_entry(&it.0)).collect();
        // Or it would seem revoked, and come back with a restart.
        tx.commit().await.inspect_err(|_| shares.0.write().extend(taken))
    }
}
