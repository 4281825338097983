//! Calls by A2A, to a member that works over HTTP.

use anyhow::Result;
use serde_json::json;

use crate::Options;
use crate::client::{Amount, Caller, load};
use crate::report::{Baseline, Figure, compare};
use crate::site::{Site, api};

const CONNECTIONS: usize = 32;

async fn calls(target: (Caller, String), waits: bool) -> Result<Figure> {
    let call = |number: usize| {
        let id = format!("{}-{number}", std::process::id());
        let message =
            json!({ "messageId": id, "role": "ROLE_USER", "parts": [{ "text": "hello" }] });
        let params =
            json!({ "message": message, "configuration": { "returnImmediately": !waits } });
        Some(
            json!({ "jsonrpc": "2.0", "id": number, "method": "SendMessage", "params": params })
                .to_string(),
        )
    };
    let expected = if waits { "TASK_STATE_COMPLETED" } else { "TASK_STATE_" };
    Ok(load(&[target], CONNECTIONS, Amount::AWhile, call, expected).await?.0)
}

async fn peer(url: Option<&String>, waits: bool) -> Result<Option<Figure>> {
    let Some(url) = url else { return Ok(None) };
    let path = url.parse::<hyper::Uri>()?.path().to_owned();
    calls((Caller { url: url.clone(), token: None }, path), waits).await.map(Some)
}

async fn work(worker: Caller) -> Result<()> {
    let mut connection = worker.connect().await?;
    loop {
        let next = connection.json(&api("app", "tasks/next?wait=60"), Some(String::new())).await?;
        let reply = json!({ "artifact": { "artifactId": "echo", "parts": [{ "text": "hello" }] }, "state": "completed" });
        let id = &next["id"];
        connection.call(&api("app", &format!("tasks/{id}/reply")), Some(reply.to_string())).await?;
    }
}

pub async fn measure(options: &Options) -> Result<()> {
    let start = || {
        let site = Site::start(&options.baton, &[])?;
        let (worker, target) =
            (site.member("app", "echo")?, (site.admin()?, "/a2a/app/echo".to_owned()));
        anyhow::Ok((site, worker, target))
    };
    let (site, _, target) = start()?;
    let accepted = calls(target, false).await?;
    drop(site);
    let (measured, recorded) =
        (peer(options.agent_in_memory.as_ref(), false).await?, Figure::PerSecond(4400.0));
    compare(
        "A2A: accept a task, 32 connections",
        accepted,
        Baseline { name: "JS SDK in memory", measured, recorded },
        2.0,
    );

    let (site, worker, target) = start()?;
    let mut workers =
        tokio::task::JoinSet::from_iter((0..CONNECTIONS).map(|_| work(worker.clone())));
    let answered = tokio::select! {
        rate = calls(target, true) => rate?,
        Some(ended) = workers.join_next() => return ended?,
    };
    drop((workers, site));
    let (measured, recorded) =
        (peer(options.agent_on_sqlite.as_ref(), true).await?, Figure::PerSecond(1244.0));
    compare(
        "A2A: a round trip through a worker",
        answered,
        Baseline { name: "JS SDK on SQLite", measured, recorded },
        2.0,
    );
    Ok(())
}
