use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::{Error, Result};
use baton_runner::git::Parcel;

use super::sql::{from_json, to_json};
use super::{Db, Tx};

impl Db {
    /// Each with its id and the name of its pack, oldest first.
    pub async fn parcels_after(
        &mut self,
        project: i64,
        of_plain_folder: bool,
        id: i64,
    ) -> Result<Vec<(i64, String, Parcel)>> {
        let later = "SELECT id, pack, json FROM parcels WHERE project = $1 AND id > $2
                     AND CASE WHEN task = 0 THEN 1 ELSE 0 END = $3 ORDER BY id";
        let rows =
            self.rows::<(i64, String, String)>(sql!(later, project, id, of_plain_folder)).await?;
        rows.into_iter().map(|(id, pack, json)| Ok((id, pack, from_json(&json)?))).collect()
    }

    pub async fn pack_piece(
        &mut self,
        project: i64,
        pack: &str,
        position: i64,
    ) -> Result<Option<Vec<u8>>> {
        let one = sql!(
            "SELECT base64 FROM packs WHERE project = $1 AND pack = $2 AND position = $3",
            project,
            pack,
            position
        );
        let piece = self.texts(one).await?.pop();
        piece.map(|it| BASE64_STANDARD.decode(it).map_err(Error::unavailable)).transpose()
    }

    pub async fn add_pack_piece(
        &mut self,
        project: i64,
        pack: &str,
        position: i64,
        bytes: &[u8],
    ) -> Result<()> {
        let row = row![project, pack, position, BASE64_STANDARD.encode(bytes)];
        self.insert("INSERT INTO packs (project, pack, position, base64) VALUES {rows}", [row])
            .await
    }
}

impl Tx {
    /// Numbered under the project's lock, so that a reader passes none over.
    pub async fn add_parcel(&mut self, task: i64, pack: &str, parcel: &Parcel) -> Result<()> {
        let id = self.next_id(|last| &mut last.parcel);
        let row = row![self.project, id, task, pack, to_json(parcel)?];
        self.insert("INSERT INTO parcels (project, id, task, pack, json) VALUES {rows}", [row])
            .await
    }
}
