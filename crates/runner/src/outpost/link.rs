//! A server's end of its connection to a runner.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use baton_model::{Error, Result};
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::channel::{Lines, SILENCE, broken, is_broken};
use super::protocol::{Call, Changes};
use super::{
    Attachment, Bytes, Channel, Finish, Greeting, Preparation, Prepared, SeatId, Socket, Stock,
    Terms,
};
use crate::git::{Mirror, Parcel, Refs};
use crate::runtime::{Charge, Session};
use crate::shelf::{Edit, Shelf};

#[derive(Clone)]
pub struct Link(pub Channel);

/// An attempt, and the runner that has it.
#[derive(Clone)]
pub struct SeatAt {
    pub link: Link,
    pub id: SeatId,
}

impl Link {
    /// The runner's members are put through to `api`, which is this server's own address.
    pub fn over(socket: impl Socket, api: String, ended: CancellationToken) -> Self {
        let (channel, mut incoming) = Channel::over(socket, true, ended.clone());
        tokio::spawn(async move {
            while let Some(mut stream) = incoming.recv().await {
                let api = api.clone();
                tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
                    let mut server = TcpStream::connect(api).await?;
                    server.set_nodelay(true)?;
                    tokio::io::copy_bidirectional(&mut stream, &mut server).await
                }));
            }
        });
        let link = Self(channel.clone());
        tokio::spawn(channel.ended.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(SILENCE / 4).await;
                let _ = link.call::<()>(Call::Ping).await;
            }
        }));
        Self(channel)
    }

    /// Whether the failure is the connection's, and says nothing about the work.
    pub fn is_to_blame(error: &Error) -> bool {
        is_broken(error)
    }

    pub fn out_of_touch() -> Error {
        broken("it has ended")
    }

    async fn begin(&self, call: &Call) -> Result<Lines> {
        let mut lines = Lines::new(self.0.open().await?);
        self.0.while_open(lines.to.send(call)).await.map(|()| lines)
    }

    async fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        self.0.while_open(self.begin(&call).await?.from.answer()).await
    }

    pub async fn greet(&self, terms: Terms) -> Result<Greeting> {
        self.call(Call::Greet(terms)).await
    }

    pub async fn refuse(&self, error: &Error) {
        let _ = self.call::<()>(Call::Refuse(error.detail.clone())).await;
    }

    /// Sends what the runner's mirror lacks for work on these commits.
    pub async fn stock(&self, stock: Stock, mirror: &Mirror, commits: &[String]) -> Result<()> {
        let mut lines = self.begin(&Call::Stock(stock)).await?;
        let exchange = async {
            let known: Refs = lines.from.answer().await?;
            let parcel = mirror.parcel_for_work_on(commits).await?;
            let pack = mirror.pack(&parcel, known.values()).await?;
            lines.to.send(&parcel).await?;
            lines.to.send_file(pack).await?;
            lines.from.answer().await
        };
        self.0.while_open(exchange).await
    }

    pub async fn forget(&self, project: String, folder: PathBuf) -> Result<()> {
        self.call(Call::Forget(project, folder)).await
    }
}

impl SeatAt {
    pub async fn prepare(&self, preparation: Preparation) -> Result<Prepared> {
        self.link.call(Call::Prepare(self.id.clone(), preparation.into())).await
    }

    pub async fn start(&self, charge: Charge) -> Result<Session> {
        self.link.call::<()>(Call::Start(self.id.clone(), charge.into())).await?;
        self.attach().await
    }

    /// The error is `NotFound` where the runner has no such member at work.
    pub async fn attach(&self) -> Result<Session> {
        let mut lines = self.link.begin(&Call::Attach(self.id.clone())).await?;
        let converses = self.link.0.while_open(lines.from.answer()).await?;
        Ok(Session::OnRunner(Attachment::new(lines, converses, &self.link.0).into()))
    }

    /// Brings a copy of the packet's files up to date. With `all`, it returns the last reminder.
    pub async fn pull(
        &self,
        copy: &Shelf,
        mut all: bool,
        at_rest: bool,
    ) -> Result<Option<Vec<u8>>> {
        let mut reminder = None;
        loop {
            let look = Call::Look { seat: self.id.clone(), all: std::mem::take(&mut all), at_rest };
            let changes: Changes = self.link.call(look).await?;
            reminder = reminder.or(changes.reminder.map(|it| it.0));
            for (path, file) in changes.files {
                copy.remove(&path);
                if let Some((bytes, age)) = file {
                    copy.replace(&path, &bytes.0, true)?;
                    copy.set_modified(&path, SystemTime::now() - age.min(Duration::from_secs(60)))?;
                }
            }
            if !changes.has_more {
                return Ok(reminder);
            }
        }
    }

    /// One at a time, since an attachment can be large.
    pub async fn push(&self, mut edits: Vec<Edit>, reminder: Vec<u8>) -> Result<()> {
        let is_large =
            |it: &mut Edit| matches!(it, Edit::Replace { bytes, .. } if bytes.0.len() > 256 << 10);
        for large in Vec::from_iter(edits.extract_if(.., is_large)) {
            self.link.call::<()>(Call::Edit(self.id.clone(), vec![large], None)).await?;
        }
        self.link.call(Call::Edit(self.id.clone(), edits, Some(Bytes(reminder)))).await
    }

    /// Brings its checkout's HEAD into `mirror`, and returns that.
    pub async fn collect(&self, finish: Option<Finish>, mirror: &Mirror) -> Result<String> {
        let mut lines = self.link.begin(&Call::Collect(self.id.clone(), finish)).await?;
        let exchange = async {
            let (commit, parcel): (String, Parcel) = lines.from.answer().await?;
            Ok((commit, parcel, lines.from.receive_file(mirror.scratch_file()?).await?))
        };
        let (commit, parcel, pack) = self.link.0.while_open(exchange).await?;
        if !parcel.refs.values().any(|it| *it == commit) {
            return Err(Error::invalid("the runner sent other work than it named"));
        }
        mirror.unpack(&parcel, pack, true).await.map(|()| commit)
    }

    /// Ends its process. Its files stay for the next attempt.
    pub async fn close(&self) {
        let _ = self.link.call::<()>(Call::Close(self.id.clone())).await;
    }
}
