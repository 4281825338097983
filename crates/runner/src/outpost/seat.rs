//! An attempt on this runner: its checkout, and what a server reads from that and writes to it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use baton_model::Result;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::channel::Lines;
use super::packet_files::Reported;
use super::protocol::Changes;
use super::{Bytes, Finish, Preparation};
use crate::git::{Mirror, Parcel, Refs};
use crate::set_up::Cache;
use crate::shelf::{Edit, Shelf};
use crate::workspace::Workspace;

const REMINDER: &str = "files.json";

/// A seat is not given up while there is one.
pub(super) type Hold = watch::Receiver<()>;

/// A project's mirror, and what goes with it.
pub(super) struct Store {
    pub folder: PathBuf,
    pub mirror: Arc<Mirror>,
    pub cache: Cache,
}

pub(super) struct Seat {
    pub store: Arc<Store>,
    pub preparation: Preparation,
    pub workspace: Workspace,
    /// What the server is known to have.
    known: Refs,
    reported: Mutex<Reported>,
    /// Once its member has started: where a server that attaches goes.
    pub servers: Mutex<Option<mpsc::UnboundedSender<(Lines, Hold)>>>,
    /// Has a receiver for each call that is under way, and for an attached server.
    pub attention: watch::Sender<()>,
    pub closed: CancellationToken,
}

impl Seat {
    pub async fn new(
        store: Arc<Store>,
        preparation: Preparation,
        workspace: Workspace,
    ) -> Result<Self> {
        let mut known = store.mirror.refs(&["refs/heads"]).await?;
        known.extend(store.mirror.parcel_of(&preparation.head).await?.refs);
        let (reported, servers, attention, closed) = Default::default();
        Ok(Self { store, preparation, workspace, known, reported, servers, attention, closed })
    }

    pub fn look(&self, all: bool, at_rest: bool) -> Result<Changes> {
        let (shelf, mut reported) =
            (Shelf::open(&self.workspace.checkout())?, self.reported.lock());
        if all {
            *reported = Reported::default();
        }
        let mut changes = reported.changes(&shelf, &self.preparation.packet_folder, at_rest || all);
        changes.reminder = all.then(|| self.workspace.read_aside(REMINDER)).flatten().map(Bytes);
        Ok(changes)
    }

    pub fn edit(&self, edits: Vec<Edit>, reminder: Option<Bytes>) -> Result<()> {
        let shelf = Shelf::open(&self.workspace.checkout())?;
        edits.into_iter().try_for_each(|edit| self.reported.lock().apply(&shelf, edit))?;
        reminder.map_or(Ok(()), |it| self.workspace.write_aside(REMINDER, &it.0).map(drop))
    }

    /// The checkout's HEAD, with a parcel and a pack of what the server lacks of it.
    pub async fn collect(
        &self,
        attempt: i64,
        finish: Option<Finish>,
    ) -> Result<(String, Parcel, File)> {
        let Self { store, preparation, workspace, known, .. } = self;
        if let Some(Finish { subject, target, with_packet }) = finish {
            let private = Vec::from_iter(preparation.private.iter().map(String::as_str));
            let packet = Some(preparation.packet_folder.as_str()).filter(|_| with_packet);
            workspace.commit(&subject, &target, packet, &private).await?;
        }
        let mirror = &store.mirror;
        let commit =
            mirror.take_work(&workspace.checkout(), Some(&workspace.launcher), attempt).await?;
        let parcel = mirror.parcel_of(&commit).await?;
        let pack = mirror.pack(&parcel, known.values()).await?;
        Ok((commit, parcel, pack))
    }
}
