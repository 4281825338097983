//! Brings in files from other tools, and exports the board.
//!
//! Each format's reader makes [`Record`]s. One write applies them all, and a preview is that same
//! write, undone.

mod a2a;
mod apply;
mod beads;
mod context;
mod draft;
mod export;
mod files;
mod found;
mod merge;
mod packets;
mod record;
mod roles;
mod room;
mod table;

use std::path::{Path, PathBuf};

use baton_model::access::Access;
use baton_model::error::Code;
use baton_model::import::{Import, Imported};
use baton_model::{Error, Result};

pub(crate) use self::files::{BEADS_FILE, File, read_files};
pub(crate) use self::found::Found;
pub(crate) use self::record::Record;
use crate::Scope;
use crate::board::packets::decode;
use crate::runs::planning::Gift;

impl Scope {
    pub fn may_import(&self) -> Result<()> {
        self.caller.require(Access::Admin, "import files")
    }

    pub async fn import(&self, Import { path, files, give, preview }: Import) -> Result<Imported> {
        self.may_import()?;
        let gift = self.accept_gift(give).await?;
        let folder = self.project.mirror().ok().map(|mirror| mirror.origin.path.clone());
        let path = path.map(|path| locate(&path, folder.as_deref())).transpose()?;
        if let Some(database) = path.as_deref().and_then(files::a2a_database) {
            return self.import_bus(&database, preview).await;
        }
        if files.len() > files::MAX_FILES {
            return Err(files::too_large());
        }
        let read = move || {
            let uploads =
                files.into_iter().map(|it| Ok(File { bytes: decode(&it.base64)?, name: it.name }));
            let mut files = uploads.collect::<Result<Vec<_>>>()?;
            if let Some(path) = &path {
                files.extend(read_files(&files::sources(path)?)?);
            }
            Found::in_files(files, folder.map(|it| it.join(BEADS_FILE)).as_deref())
        };
        let found = tokio::task::spawn_blocking(read).await.map_err(Error::unavailable)??;
        self.take_found(found, gift.as_ref(), preview).await
    }

    pub(crate) async fn take_found(
        &self,
        found: Found,
        gift: Option<&Gift>,
        preview: bool,
    ) -> Result<Imported> {
        let mut tx = self.write().await?;
        let imported = self.apply_found(&mut tx, found, gift).await?;
        if !preview {
            tx.commit().await?;
        }
        Ok(imported)
    }
}

fn locate(path: &str, project_folder: Option<&Path>) -> Result<PathBuf> {
    let path = crate::projects::adding::expand_home(path);
    let path = match project_folder {
        _ if path.is_absolute() => path,
        Some(folder) => folder.join(path),
        None => return Err(Error::invalid("this project has no folder, so give a full path")),
    };
    path.canonicalize()
        .map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))
}

/// Says where in the files an error is.
fn at(place: &str) -> impl Fn(Error) -> Error + '_ {
    move |error| match error.code {
        Code::Unavailable => error,
        Code::TooLarge => Error::new(error.code, format!("{place}: {error}")),
        _ => Error::invalid(format!("{place}: {error}")),
    }
}

/// Keeps the old number where the project has not used it yet.
fn claim_id(last: &mut i64, old: i64) -> i64 {
    *last = old.max(*last + 1);
    *last
}
