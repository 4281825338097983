//! Many streams over one WebSocket, and JSON and files over one stream.

use std::fs::File;
use std::io;
use std::task::Poll;
use std::time::Duration;

use baton_model::{Error, Result};
use bytes::Bytes;
use futures::{Sink, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};
use tokio_util::sync::CancellationToken;
use yamux::{Config, Connection, Mode};

/// Room for one of the longest lines that an agent prints, as JSON.
const MAX_LINE: u64 = 128 << 20;
const MAX_PACK: u64 = 64 << 30;
const MAX_STREAMS: usize = 4000;
/// Either end hangs up once nothing has come for this long.
pub const SILENCE: Duration = Duration::from_secs(20);

type StreamHandle = Compat<yamux::Stream>;

/// A WebSocket's binary messages, both ways.
pub trait Socket:
    Stream<Item = io::Result<Bytes>> + Sink<Bytes, Error = io::Error> + Send + 'static
{
}

impl<S> Socket for S where
    S: Stream<Item = io::Result<Bytes>> + Sink<Bytes, Error = io::Error> + Send + 'static
{
}

/// Each clone is the same connection.
#[derive(Clone)]
pub struct Channel {
    requests: mpsc::UnboundedSender<oneshot::Sender<StreamHandle>>,
    /// Cancel it to hang up.
    pub ended: CancellationToken,
}

pub(super) type Incoming = mpsc::UnboundedReceiver<StreamHandle>;

impl Channel {
    pub(super) fn over(
        socket: impl Socket,
        is_server: bool,
        ended: CancellationToken,
    ) -> (Self, Incoming) {
        let (sink, source) = socket.split();
        let source = futures::stream::unfold(source, move |mut source| async move {
            Some((tokio::time::timeout(SILENCE, source.next()).await.ok()??, source))
        });
        let bytes = tokio::io::join(
            StreamReader::new(source.fuse().boxed()),
            SinkWriter::new(CopyToBytes::new(sink)),
        );
        let mut config = Config::default();
        config.set_max_num_streams(MAX_STREAMS);
        let mut connection = Connection::new(
            bytes.compat(),
            config,
            if is_server { Mode::Server } else { Mode::Client },
        );
        let ((requests, mut requested), (opened, incoming)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let mut waiting: Option<oneshot::Sender<StreamHandle>> = None;
        let drive = std::future::poll_fn(move |context| {
            loop {
                if waiting.is_none()
                    && let Poll::Ready(next) = requested.poll_recv(context)
                {
                    waiting = next;
                }
                if waiting.is_some()
                    && let Poll::Ready(stream) = connection.poll_new_outbound(context)
                {
                    let Ok(stream) = stream else { return Poll::Ready(()) };
                    let _ = waiting.take().map(|it| it.send(stream.compat()));
                    continue;
                }
                match std::task::ready!(connection.poll_next_inbound(context)) {
                    Some(Ok(stream)) => drop(opened.send(stream.compat())),
                    _ => return Poll::Ready(()),
                }
            }
        });
        let channel = Self { requests, ended: ended.clone() };
        tokio::spawn(async move {
            ended.run_until_cancelled(drive).await;
            ended.cancel();
        });
        (channel, incoming)
    }

    pub(super) async fn open(&self) -> Result<StreamHandle> {
        let (request, stream) = oneshot::channel();
        let _ = self.requests.send(request);
        self.while_open(async { stream.await.map_err(broken) }).await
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

    /// Reads on to the end, since the other side may have a file to finish before it looks at an answer.
    pub async fn finish(mut self) {
        let _ = self.to.0.shutdown().await;
        let _ = tokio::io::copy_buf(&mut self.from.0, &mut tokio::io::sink()).await;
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
        if tokio::io::copy_buf(&mut source, &mut file).await.map_err(broken)? < size {
            return Err(broken("a pack was cut short"));
        }
        Ok(file.into_std().await)
    }
}
