//! How long an event takes to reach those who watch.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::Options;
use crate::report::{Baseline, Figure, compare, percentile};
use crate::seed::message;
use crate::site::{Site, api};

const EVENTS: usize = 500;

/// The 99th percentile, from sending the request that causes it.
async fn delay(options: &Options, viewers: usize) -> Result<Figure> {
    let site = Site::start(&options.baton, &[])?;
    let (admin, mut writer) = (site.admin()?, site.member("app", "writer")?.connect().await?);
    let mut sockets = Vec::new();
    for _ in 0..viewers {
        let mut request = format!("{}{}", site.url.replace("http", "ws"), api("app", "events"))
            .into_client_request()?;
        request.headers_mut().insert(
            "authorization",
            format!("Bearer {}", admin.token.as_deref().unwrap_or_default()).parse()?,
        );
        let config = WebSocketConfig::default().read_buffer_size(4096);
        sockets.push(
            tokio_tungstenite::connect_async_with_config(request, Some(config), true).await?.0,
        );
    }
    let mut sent = Vec::new();
    let send = async {
        let mut ticks = tokio::time::interval(Duration::from_millis(10));
        for _ in 0..EVENTS {
            ticks.tick().await;
            sent.push(Instant::now());
            writer.call(&api("app", "messages"), message("owner")).await?;
        }
        anyhow::Ok(())
    };
    let watchers = tokio::task::JoinSet::from_iter(sockets.into_iter().map(async |mut socket| {
        let mut arrivals = Vec::new();
        for number in 1..=EVENTS {
            let event = socket.next().await.context("a viewer was cut off")??;
            arrivals.push(Instant::now());
            ensure!(
                event.to_text()?.contains(&format!(r#""id":{number},"#)),
                "a viewer missed an event"
            );
        }
        Ok(arrivals)
    }));
    send.await?;
    let arrivals = watchers.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(percentile(
        arrivals
            .iter()
            .flat_map(|it| it.iter().zip(&sent).map(|(came, went)| *came - *went))
            .collect(),
        99,
    ))
}

pub async fn measure(options: &Options) -> Result<()> {
    let (one, many) = (delay(options, 1).await?, delay(options, 1000).await?);
    compare(
        "1,000 viewers, 100 events a second: p99 delay",
        many,
        Baseline::own("one viewer", one),
        0.05,
    );
    Ok(())
}
