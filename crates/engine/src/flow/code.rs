//! Keeps each commit that a run makes in the store, so that no server's disk has the only copy.

use std::io::{Read, Write};
use std::sync::Arc;

use baton_model::flow::PLAIN_FOLDER;
use baton_model::{Error, Result};
use baton_runner::git::Mirror;

use crate::Scope;

const PIECE: u64 = 1 << 20;

impl Scope {
    /// The target's mirror, with all that any server has kept.
    pub(crate) async fn code(&self, target: &str) -> Result<Arc<Mirror>> {
        let (mirror, is_plain) = (self.project.mirror_of(target)?, target == PLAIN_FOLDER);
        let mut last = self.project.unpacked[usize::from(is_plain)].lock().await;
        if !mirror.path.exists() {
            *last = 0;
        }
        let later = self.read().await?.parcels_after(self.project.id, is_plain, *last).await?;
        let Some(&(newest, ..)) = later.last() else { return Ok(mirror) };
        let kept = mirror.refs(&["refs/baton/kept"]).await?;
        let is_kept = |name: &String| name.starts_with("refs/heads/") || kept.contains_key(name);
        let missing = Vec::from_iter(later.into_iter().filter(|it| !it.2.refs.keys().all(is_kept)));
        // They build on the repository's own commits.
        if !missing.is_empty() && !is_plain {
            Box::pin(self.refresh(target)).await?;
        }
        for (_, name, parcel) in missing {
            let mut pack = mirror.scratch_file()?;
            for position in 0.. {
                let piece = self.read().await?.pack_piece(self.project.id, &name, position).await?;
                let Some(piece) = piece else { break };
                pack.write_all(&piece).map_err(Error::unavailable)?;
            }
            mirror.unpack(&parcel, pack, false).await?;
        }
        *last = newest;
        Ok(mirror)
    }

    /// Before any write names it. `base` is a commit that every server can get by itself.
    pub(crate) async fn keep_commit(
        &self,
        task: i64,
        target: &str,
        commit: &str,
        base: Option<&String>,
    ) -> Result<()> {
        let (mirror, is_plain) = (self.project.mirror_of(target)?, target == PLAIN_FOLDER);
        let (mut parcel, mut known) = (mirror.parcel_of(commit).await?, Vec::new());
        match base {
            Some(base) => known.extend(mirror.parcel_of(base).await?.refs.into_values()),
            None => {
                known.extend(mirror.refs(&["refs/baton/kept"]).await?.into_values());
                parcel.refs.insert(format!("refs/heads/{target}"), commit.to_owned());
            }
        }
        let (mut pack, name) =
            (mirror.pack(&parcel, &known).await?, uuid::Uuid::now_v7().to_string());
        // In writes of their own, so that the bus need not wait for a large pack.
        for position in 0.. {
            let mut piece = Vec::new();
            (&mut pack).take(PIECE).read_to_end(&mut piece).map_err(Error::unavailable)?;
            let mut tx = self.write().await?;
            tx.add_pack_piece(self.project.id, &name, position, &piece).await?;
            let is_last = (piece.len() as u64) < PIECE;
            if is_last {
                tx.add_parcel(if is_plain { 0 } else { task }, &name, &parcel).await?;
            }
            tx.commit().await?;
            if is_last {
                break;
            }
        }
        mirror
            .set_refs(
                &parcel.refs.into_iter().filter(|it| it.0.starts_with("refs/baton/")).collect(),
            )
            .await
    }
}
