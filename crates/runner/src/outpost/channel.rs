//! Many streams over one WebSocket, and JSON and files over one stream.

use std::fs::File;
use std::io;
use std::time::Duration;

use baton_model::{Error, Result};
use futures::{Sink, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};
use tokio_util::sync::CancellationToken;
use tokio_yamux::{Config, Control, Session, StreamHandle};

/// Room for one of the longest lines that an agent prints, as JSON.
const MAX_LINE: u64 = 128 << 20;
const MAX_PACK: u64 = 64 << 30;

/// Each clone is the same connection.
#[derive(Clone)]
pub struct Channel {
    control: Control,
    /// Cancel it to hang up.
    pub ended: CancellationToken,
}

pub(super) type Incoming = mpsc::UnboundedReceiver<StreamHandle>;

impl Channel {
    /// It ends once nothing has come for as long as `silence`.
    pub(super) fn over<S>(
        socket: S,
        is_server: bool,
        silence: Duration,
        ended: CancellationToken,
    ) -> (Self, Incoming)
    where
        S: Stream<Item = io::Result<bytes::Bytes>>
            + Sink<bytes::Bytes, Error = io::Error>
            + Send
            + 'static,
    {
        let (sink, source) = socket.split();
        let source = futures::stream::unfold(source, move |mut source| async move {
            Some((tokio::time::timeout(silence, source.next()).await.ok()??, source))
        });
        let bytes = tokio::io::join(
            StreamReader::new(source.fuse().boxed()),
            SinkWriter::new(CopyToBytes::new(sink)),
        );
        let config = Config {
            keepalive_interval: silence / 4,
            max_stream_window_size: 4 << 20,
            ..Config::default()
        };
        let mut session = if is_server {
            Session::new_server(bytes, config)
        } else {
            Session::new_client(bytes, config)
        };
        let (channel, (opened, incoming)) =
            (Self { control: session.control(), ended: ended.clone() }, mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Some(Some(Ok(stream))) = ended.run_until_cancelled(session.next()).await {
                let _ = opened.send(stream);
            }
            ended.cancel();
        });
        (channel, incoming)
    }

    pub(super) async fn open(&self) -> Result<StreamHandle> {
        self.while_open(async { self.control.clone().open_stream().await.map_err(broken) }).await
    }

    pub(super) async fn while_open<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let work = async {
            match work.await {
                // If the connection outlasts this, it was the other end that broke off.
                Err(error) if is_broken(&error) => {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                    Err(Error::unavailable(
                        error.detail.replace(BROKEN, "the runner broke off; see its log"),
                    ))
                }
                outcome => outcome,
            }
        };
        self.ended.run_until_cancelled(work).await.unwrap_or_else(|| Err(broken("it has ended")))
    }
}

const BROKEN: &str = "the connection to the runner failed";

pub(super) fn broken(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("{BROKEN}: {cause}"))
}

pub(super) fn is_broken(error: &Error) -> bool {
    error.detail.starts_with(BROKEN)
}

/// Its halves can be used at once.
pub(super) struct Lines {
    pub from: Reader,
    pub to: Writer,
}

/// With what has come of the next line.
pub(super) struct Reader(BufReader<ReadHalf<StreamHandle>>, Vec<u8>);
pub(super) struct Writer(WriteHalf<StreamHandle>);

impl Lines {
    pub fn new(stream: StreamHandle) -> Self {
        let (from, to) = tokio::io::split(stream);
        Self { from: Reader(BufReader::new(from), Vec::new()), to: Writer(to) }
    }

    /// Dropping it at once could take back what it has just sent.
    pub async fn finish(mut self) {
        let _ = self.to.0.shutdown().await;
        let _ = self.from.0.read(&mut [0]).await;
    }
}

impl Writer {
    pub async fn send(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(value).map_err(Error::unavailable)?;
        line.push(b'\n');
        self.0.write_all(&line).await.map_err(broken)
    }

    pub async fn send_file(&mut self, file: File) -> Result<()> {
        self.send(&file.metadata().map_err(Error::unavailable)?.len()).await?;
        let mut file = BufReader::with_capacity(64 << 10, tokio::fs::File::from_std(file));
        tokio::io::copy_buf(&mut file, &mut self.0).await.map(drop).map_err(broken)
    }
}

impl Reader {
    /// Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let Self(stream, partial) = self;
        let room = MAX_LINE.saturating_sub(partial.len() as u64);
        stream.take(room).read_until(b'\n', partial).await.map_err(broken)?;
        serde_json::from_slice(&std::mem::take(partial)).map_err(broken)
    }

    /// The other end's answer, which may be its refusal.
    pub async fn answer<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.receive::<Result<T>>().await?
    }

    pub async fn receive_file(&mut self, into: File) -> Result<File> {
        let (size, mut file) = (self.receive::<u64>().await?, tokio::fs::File::from_std(into));
        if size > MAX_PACK {
            return Err(Error::invalid(format!("its commits are over {} GiB", MAX_PACK >> 30)));
        }
        let mut source = BufReader::with_capacity(64 << 10, (&mut self.0).take(size));
        if tokio::io::copy_buf(&mut source, &mut file).await.map_err(Error::unavailable)? < size {
            return Err(broken("a pack was cut short"));
        }
        Ok(file.into_std().await)
    }
}
