//! A handoff's own dev server, for a person to look at.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use baton_model::access::Access;
use baton_model::chain::Handoff;
use baton_model::flow::Run;
use baton_model::review::Preview;
use baton_model::{Error, Result, text};
use baton_runner::process::{Process, Tail};
use baton_runner::workspace::Workspace;
use baton_runner::{checks, remove_folder};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Scope;
use crate::flow::bench::Bench;

const AT_ONCE: usize = 3;
const LIFE: Duration = Duration::from_secs(60 * 60);
const TO_LISTEN: Duration = Duration::from_secs(5 * 60);
const OUTPUT_SHOWN: usize = 2000;

/// By handoff. Taking one out stops it.
pub(crate) type Previews = parking_lot::Mutex<BTreeMap<i64, Running>>;

pub(crate) struct Running {
    /// It is closed once the server has ended.
    address: watch::Receiver<Option<Result<Preview>>>,
    began: std::time::Instant,
    _stop: DropGuard,
}

impl Scope {
    /// Returns once it listens. Asking again gives the one that is running.
    pub async fn preview(&self, review: i64) -> Result<Preview> {
        self.caller.require(Access::Operator, "start previews")?;
        if self.settings().await?.preview.is_empty() {
            return Err(Error::invalid(
                "the project has no preview command. Give it one that serves on $PORT, in Settings or with `baton project set --preview`",
            ));
        }
        let (mut db, project) = (self.read().await?, self.project.id);
        let (task, handoff) = db.handoff(project, review).await?;
        let run = db.run(project, task).await?.unwrap_or_default();
        drop(db);
        let mut address = self.start_preview(task, run, handoff);
        let outcome = address.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        outcome.unwrap_or_else(|| Err(Error::conflict("the preview was stopped")))
    }

    pub fn stop_preview(&self, review: i64) -> Result<()> {
        self.caller.require(Access::Operator, "stop previews")?;
        self.project.previews.lock().remove(&review);
        Ok(())
    }

    fn start_preview(
        &self,
        task: i64,
        run: Run,
        handoff: Handoff,
    ) -> watch::Receiver<Option<Result<Preview>>> {
        let mut all = self.project.previews.lock();
        all.retain(|_, it| {
            it.address.has_changed().is_ok() && !matches!(*it.address.borrow(), Some(Err(_)))
        });
        if let Some(running) = all.get(&handoff.id) {
            return running.address.clone();
        }
        let oldest = all.iter().min_by_key(|it| it.1.began).map(|it| *it.0);
        oldest.filter(|_| all.len() >= AT_ONCE).map(|id| all.remove(&id));
        let ((found, address), stop) = (watch::channel(None), self.engine.0.closing.child_token());
        let running = Running {
            address: address.clone(),
            began: std::time::Instant::now(),
            _stop: stop.clone().drop_guard(),
        };
        all.insert(handoff.id, running);
        let scope = self.clone();
        self.engine.0.jobs.spawn(async move {
            if let Err(error) = scope.serve_preview(task, &run, &handoff, &found, &stop).await {
                found.send_replace(Some(Err(scope.mask(error).await.unwrap_or_else(|it| it))));
            }
        });
        address
    }

    async fn serve_preview(
        &self,
        task: i64,
        run: &Run,
        handoff: &Handoff,
        found: &watch::Sender<Option<Result<Preview>>>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let bench = self.bench(task, run, &handoff.base).await?;
        let folder = self.project.passing_folder().join(uuid::Uuid::now_v7().to_string());
        let mut workspace = bench.workspace(folder.clone());
        let port = workspace.lend_ports()?;
        let serve = async {
            let mut process = start(&bench, &workspace, &handoff.commit, port).await?;
            found.send_replace(Some(Ok(Preview {
                url: format!("http://preview-{}.localhost:{port}/", handoff.id),
            })));
            let _ = timeout(LIFE, process.finish(&mut Tail::new(OUTPUT_SHOWN))).await;
            Ok(())
        };
        let outcome = stop.run_until_cancelled(serve).await.unwrap_or(Ok(()));
        workspace.clear().await?;
        remove_folder(&folder).await.and(outcome)
    }
}

async fn start(
    bench: &Bench<'_>,
    workspace: &Workspace,
    commit: &str,
    port: u16,
) -> Result<Process> {
    if let Some(failure) = bench.set_up()?.run_afresh(workspace, commit).await? {
        return Err(Error::invalid(format!(
            "the set-up failed: {}",
            text::tail(&failure.output, OUTPUT_SHOWN)
        )));
    }
    // Its input stays open, since some dev servers end with it.
    let (mut process, mut output) =
        (checks::start(workspace, &bench.settings.preview)?, Tail::new(OUTPUT_SHOWN));
    let places = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
        .map(|it| SocketAddr::new(it, port));
    let listening = async {
        while TcpStream::connect(&places[..]).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let problem = tokio::select! {
        _ = process.finish(&mut output) => "ended".to_owned(),
        outcome = timeout(TO_LISTEN, listening) => match outcome {
            Ok(()) => return Ok(process),
            Err(_) => format!("did not listen on $PORT ({port}) within five minutes"),
        },
    };
    Err(Error::invalid(format!("the preview command {problem}: {}", output.text())))
}
