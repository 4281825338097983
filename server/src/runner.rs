//! `baton runner`: dials out to a server, again whenever the line drops, and works for it.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use baton_cli::home::Home;
use baton_cli::local::{LogLevel, Runner};
use baton_model::fleet::Offer;
use baton_model::paths;
use baton_runner::confinement::protection;
use baton_runner::machine::{Machine, host};
use baton_runner::outpost::Station;
use futures::future::ready;
use futures::{SinkExt, TryStreamExt};
use tokio::net::TcpListener;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::serve::{asked_to_stop, on_runtime};
use crate::{config, logs};

const CONNECTING: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub fn run(home: Home, options: Runner) -> Result<()> {
    logs::start(options.log_format.unwrap_or_default(), LogLevel::Info);
    let url = config::secure_url(
        options.url.as_deref().context("give the server's address, with --url or BATON_URL")?,
    )?;
    let token = match &options.token_file {
        Some(file) => std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?,
        None => std::env::var("BATON_TOKEN").context("give a token from `baton token create --runner NAME`, in BATON_TOKEN or with --token-file")?,
    };
    let alone = home.lock_file("runner.lock")?;
    ensure!(
        alone.try_lock().is_ok(),
        "a runner already uses {}; give this one its own BATON_HOME",
        home.0.display()
    );
    let offer = Offer {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        host: host(),
        pid: std::process::id(),
        labels: options.labels.iter().flat_map(|it| baton_model::text::items(it)).collect(),
        clis: Vec::new(),
        capacity: options.capacity.unwrap_or(4),
        protection: protection(),
    };
    offer.validate()?;
    on_runtime(async {
        let (members, stop) =
            (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, asked_to_stop()?);
        let machine = Machine {
            home: home.0.join("runner"),
            program: std::env::current_exe()?,
            url: format!("http://{}", members.local_addr()?),
            lends_sign_in: true,
            secret: options
                .token_file
                .iter()
                .flat_map(std::fs::canonicalize)
                .chain([home.0.clone()])
                .collect(),
        };
        let station = Station::open(machine, offer, members)?;
        let outcome = tokio::select! {
            outcome = keep_connected(&station, &url, token.trim()) => outcome,
            () = stop => Ok(()),
        };
        station.close().await;
        outcome
    })
}

/// Returns only when trying again cannot help.
async fn keep_connected(station: &Arc<Station>, url: &str, token: &str) -> Result<()> {
    baton_a2a::prepare_tls();
    let address = format!(
        "ws{}{}?version={}",
        url.trim_start_matches("http"),
        paths::RUNNER,
        env!("CARGO_PKG_VERSION")
    );
    let mut request = address.into_client_request()?;
    request
        .headers_mut()
        .insert("authorization", format!("Bearer {token}").parse().context("that is not a token")?);
    let (mut pause, mut last_problem) = (FIRST_PAUSE, String::new());
    loop {
        let connecting = tokio_tungstenite::connect_async_with_config(request.clone(), None, true);
        let problem = match tokio::time::timeout(CONNECTING, connecting).await {
            Ok(Ok((socket, _))) => {
                tracing::info!("connected to {url}");
                let socket =
                    socket.try_filter_map(|it| ready(Ok(it.is_binary().then(|| it.into_data()))));
                let socket = socket.map_err(io::Error::other).sink_map_err(io::Error::other);
                let began = Instant::now();
                station.serve(socket.with(|bytes| ready(Ok(Message::Binary(bytes))))).await;
                pause = if began.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause };
                last_problem.clear();
                "the connection has ended".to_owned()
            }
            Ok(Err(Error::Http(reply))) => {
                let said = serde_json::from_slice::<baton_model::Error>(
                    reply.body().as_deref().unwrap_or_default(),
                );
                let said =
                    said.map_or_else(|_| format!("it answered {}", reply.status()), |it| it.detail);
                if [401, 403].contains(&reply.status().as_u16()) {
                    bail!("{url} refuses this runner: {said}");
                }
                said
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it does not answer".to_owned(),
        };
        if problem != last_problem {
            tracing::warn!("trying {url} again: {problem}");
            last_problem = problem;
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}
