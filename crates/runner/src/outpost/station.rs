//! A runner: it answers a server's calls, and keeps its members going between connections.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_model::environment::Environment;
use baton_model::fleet::Offer;
use baton_model::{Error, Result, text};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::channel::Lines;
use super::protocol::Call;
use super::seat::{Hold, Seat, Store};
use super::{Channel, Greeting, Preparation, Prepared, SeatId, Socket, Stock, backlog};
use crate::git::{Mirror, Parcel};
use crate::machine::{Machine, Site};
use crate::runtime::{Charge, Session};
use crate::set_up::{Cache, SetUp};
use crate::{io_error, remove_folder};

/// For the checkouts of a run whose end it was not told of.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub struct Station {
    machine: Machine,
    offer: Offer,
    grace: Mutex<Duration>,
    channel: watch::Sender<Option<Channel>>,
    stores: Mutex<HashMap<PathBuf, Arc<Store>>>,
    seats: Mutex<BTreeMap<SeatId, Arc<Seat>>>,
}

impl Station {
    /// Members reach the API at `members`, which must be the machine's URL.
    pub fn open(machine: Machine, offer: Offer, members: TcpListener) -> Result<Arc<Self>> {
        machine.link_commands()?;
        let (grace, channel, stores, seats) = Default::default();
        let station = Arc::new(Self { machine, offer, grace, channel, stores, seats });
        tokio::spawn(station.clone().put_members_through(members));
        tokio::spawn(sweep(station.machine.home.join("projects")));
        Ok(station)
    }

    /// Returns when the connection has ended.
    pub async fn serve(self: &Arc<Self>, socket: impl Socket) {
        let (channel, mut calls) = Channel::over(socket, false, CancellationToken::new());
        let _hang_up: DropGuard = channel.ended.clone().drop_guard();
        self.channel.send_replace(Some(channel.clone()));
        while let Some(stream) = calls.recv().await {
            let (station, channel) = (self.clone(), channel.clone());
            tokio::spawn(
                async move { channel.while_open(station.answer(Lines::new(stream))).await },
            );
        }
        self.channel.send_replace(None);
    }

    /// Ends every member, and returns once their processes have gone.
    pub async fn close(&self) {
        let seats = std::mem::take(&mut *self.seats.lock());
        seats.values().for_each(|seat| seat.closed.cancel());
        for seat in seats.values() {
            // It has to wait for the checkout's lock.
            let _ = seat.workspace.launcher.script(Path::new("/"), ":", &[], "").await;
        }
    }

    /// A connection that is made during an outage waits for the next server.
    async fn put_members_through(self: Arc<Self>, members: TcpListener) {
        loop {
            let Ok((mut member, _)) = members.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (mut channels, grace) = (self.channel.subscribe(), *self.grace.lock());
            tokio::spawn(async move {
                member.set_nodelay(true).ok()?;
                let is_open =
                    |it: &Option<Channel>| it.as_ref().is_some_and(|it| !it.ended.is_cancelled());
                let channel = tokio::time::timeout(grace, channels.wait_for(is_open))
                    .await
                    .ok()?
                    .ok()?
                    .clone()?;
                let mut server = channel.open().await.ok()?;
                channel
                    .ended
                    .run_until_cancelled(tokio::io::copy_bidirectional(&mut member, &mut server))
                    .await
            });
        }
    }

    async fn answer(self: Arc<Self>, mut lines: Lines) -> Result<()> {
        async fn reply(mut lines: Lines, answer: Result<impl Serialize>) -> Result<()> {
            lines.to.send(&answer).await?;
            lines.finish().await;
            Ok(())
        }
        match lines.from.receive().await? {
            Call::Greet(terms) => {
                *self.grace.lock() = terms.grace;
                let offer = Offer { clis: self.machine.installed_clis(), ..self.offer.clone() };
                let seats = self.seats.lock().keys().cloned().collect();
                reply(lines, Ok(Greeting { offer, seats })).await
            }
            Call::Ping => reply(lines, Ok(())).await,
            Call::Refuse(reason) => {
                tracing::error!(
                    "the server does not take this runner: {}",
                    text::printable(&reason)
                );
                reply(lines, Ok(())).await
            }
            Call::Stock(stock) => {
                let outcome = self.take_stock(&stock, &mut lines).await;
                let outcome =
                    outcome.inspect_err(|error| tracing::warn!("the code was not taken: {error}"));
                reply(lines, outcome).await
            }
            Call::Prepare(id, preparation) => {
                reply(lines, self.prepare(id, *preparation).await).await
            }
            Call::Start(id, charge) => reply(lines, self.start(&id, &charge)).await,
            Call::Attach(id) => {
                let seat = self.seat(&id).ok();
                match seat.and_then(|(seat, hold)| Some((seat.servers.lock().clone()?, hold))) {
                    Some((servers, hold)) => servers.send((lines, hold)).map_err(|_| no_seat()),
                    None => reply(lines, Err::<(), _>(no_seat())).await,
                }
            }
            Call::Look { seat, all, at_rest } => {
                reply(lines, self.seat(&seat).and_then(|(seat, _hold)| seat.look(all, at_rest)))
                    .await
            }
            Call::Edit(id, edits, reminder) => {
                reply(lines, self.seat(&id).and_then(|(seat, _hold)| seat.edit(edits, reminder)))
                    .await
            }
            Call::Collect(id, finish) => {
                let collecting = async {
                    let (seat, hold) = self.seat(&id)?;
                    Ok((seat.collect(id.attempt, finish).await?, hold))
                };
                match collecting.await {
                    Ok(((commit, parcel, pack), _hold)) => {
                        lines.to.send(&Ok::<_, Error>((commit, parcel))).await?;
                        lines.to.send_file(pack).await?;
                        lines.finish().await;
                        Ok(())
                    }
                    Err(error) => reply(lines, Err::<(), _>(error)).await,
                }
            }
            Call::Close(id) => {
                self.seats.lock().remove(&id).inspect(|seat| seat.closed.cancel());
                reply(lines, Ok(())).await
            }
            Call::Forget(project, folder) => {
                let folder = self.folder_of(&project).and_then(|it| within(&it, &folder));
                reply(lines, async { remove_folder(&folder?).await }.await).await
            }
        }
    }

    fn folder_of(&self, project: &str) -> Result<PathBuf> {
        within(&self.machine.home.join("projects"), project.as_ref())
    }

    fn store(&self, stock: &Stock) -> Result<Arc<Store>> {
        let folder = self.folder_of(&stock.project)?;
        let path = folder.join(if stock.of_plain_folder { "snapshots.git" } else { "mirror.git" });
        let new = |path: &PathBuf| {
            let cache = Cache { folder: folder.join("set-up"), in_use: Default::default() };
            Arc::new(Store { mirror: Mirror::standalone(path.clone()).into(), cache, folder })
        };
        Ok(self.stores.lock().entry(path).or_insert_with_key(new).clone())
    }

    fn seat(&self, id: &SeatId) -> Result<(Arc<Seat>, Hold)> {
        let seat = self.seats.lock().get(id).cloned().ok_or_else(no_seat)?;
        let hold = seat.attention.subscribe();
        Ok((seat, hold))
    }

    async fn take_stock(&self, stock: &Stock, lines: &mut Lines) -> Result<()> {
        let mirror = self.store(stock)?.mirror.clone();
        lines
            .to
            .send(&Ok::<_, Error>(
                mirror.refs(&["refs/heads", "refs/tags", "refs/baton/kept"]).await?,
            ))
            .await?;
        let parcel: Parcel = lines.from.receive().await?;
        let pack = lines.from.receive_file(mirror.scratch_file()?).await?;
        mirror.unpack(&parcel, pack, false).await
    }

    fn site<'a>(&'a self, store: &'a Store, preparation: &'a Preparation) -> Site<'a> {
        static OWN: Environment = Environment::new();
        Site {
            machine: &self.machine,
            project: &preparation.project,
            folder: &store.folder,
            mirrors: vec![store.mirror.clone()],
            settings: &preparation.settings,
            starter: &OWN,
            also_secret: &preparation.servers_data,
        }
    }

    async fn prepare(self: &Arc<Self>, id: SeatId, preparation: Preparation) -> Result<Prepared> {
        let store = self.store(&preparation.stock)?;
        let copies = within(&store.folder, &preparation.tenant.folder)?.join("copies");
        let mut workspace = self.site(&store, &preparation).members_workspace(&preparation.tenant);
        workspace.equip(&preparation.packet_folder, preparation.variables.clone())?;
        let seat = Arc::new(Seat::new(store, preparation, workspace).await?);
        let _hold = seat.attention.subscribe();
        self.admit(id, seat.clone());

        let Seat { store, preparation: it, workspace, .. } = &*seat;
        remove_folder(&copies).await?;
        for (path, bytes) in &it.copies {
            let file = within(&copies, path.as_ref())?;
            let folder = std::fs::create_dir_all(file.parent().unwrap_or(&copies));
            folder.and_then(|()| std::fs::write(&file, &bytes.0)).map_err(io_error(&file))?;
        }
        let set_up = SetUp {
            folder: copies,
            copies: &it.settings.copies,
            command: &it.settings.set_up,
            mirror: &store.mirror,
            base: &it.base,
            cache: &store.cache,
            bare_workspace: Box::new(|folder| self.site(store, it).bare_workspace(folder)),
        };
        let work = async {
            let private = Vec::from_iter(it.private.iter().map(String::as_str));
            let is_resumed = workspace.prepare(&store.mirror, &it.head, it.turn, &private).await?;
            Ok(Prepared {
                is_resumed,
                set_up_failure: set_up.run_once(workspace, &it.head, it.turn).await?,
            })
        };
        seat.closed.run_until_cancelled(work).await.unwrap_or_else(|| Err(no_seat()))
    }

    /// It ends with the next attempt on its task, or once no server has attended to it for too long.
    fn admit(self: &Arc<Self>, id: SeatId, seat: Arc<Seat>) {
        let mut seats = self.seats.lock();
        let earlier =
            seats.extract_if(.., |it, _| (&it.project, it.task) == (&id.project, id.task));
        earlier.for_each(|(_, seat)| seat.closed.cancel());
        seats.insert(id.clone(), seat.clone());
        let station = self.clone();
        tokio::spawn(seat.closed.clone().run_until_cancelled_owned(async move {
            let mut attended = Instant::now();
            while attended.elapsed() < *station.grace.lock() {
                tokio::time::sleep(Duration::from_millis(250)).await;
                if !seat.attention.is_closed() && station.channel.borrow().is_some() {
                    attended = Instant::now();
                }
            }
            tracing::warn!(task = id.task, "no server has attended to a member, so it is stopped");
            station.seats.lock().remove(&id);
            seat.closed.cancel();
        }));
    }

    fn start(&self, id: &SeatId, charge: &Charge) -> Result<()> {
        let (seat, _hold) = self.seat(id)?;
        let users = self.machine.inherited(&Environment::new(), charge.runtime);
        let (session, (servers, arrivals)) =
            (Session::start(&seat.workspace, charge, &users)?, mpsc::unbounded_channel());
        *seat.servers.lock() = Some(servers);
        tokio::spawn(
            seat.closed.clone().run_until_cancelled_owned(backlog::carry_on(session, arrivals)),
        );
        Ok(())
    }
}

fn no_seat() -> Error {
    Error::not_found("the runner no longer has this attempt")
}

fn within(folder: &Path, path: &Path) -> Result<PathBuf> {
    match path.to_str().is_some_and(text::is_inner_path) {
        true => Ok(folder.join(path)),
        false => Err(Error::invalid(format!("{} leads out of its folder", path.display()))),
    }
}

async fn sweep(projects: PathBuf) {
    let inside = |folder: PathBuf| {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
    };
    let is_old = |folder: PathBuf| {
        folder
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|it| it.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    loop {
        for run in Vec::from_iter(inside(projects.clone()).flat_map(|it| inside(it.join("tasks"))))
        {
            if inside(run.clone()).chain([run.clone()]).all(is_old) {
                let _ = remove_folder(&run).await;
            }
        }
        tokio::time::sleep(KEPT_FOR / 7).await;
    }
}
