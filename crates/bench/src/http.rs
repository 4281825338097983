//! The HTTP API, the pages, and the server itself.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::Options;
use crate::client::{Amount, Caller, load};
use crate::report::{Baseline, Figure, compare, median, millis, state};
use crate::seed::{message, task};
use crate::site::{Site, api};

/// From a member of each of the projects, through each of the servers in turn.
pub async fn messages(servers: &[&Site], projects: &[&str]) -> Result<Figure> {
    let mut targets = Vec::new();
    for (site, project) in
        servers.iter().cycle().zip(projects.iter().cycle()).take(servers.len().max(projects.len()))
    {
        site.member(project, "sink")?;
        targets.push((site.member(project, "writer")?, api(project, "messages")));
    }
    let (rate, sent) = load(&targets, 64, Amount::AWhile, |_| message("sink"), "id").await?;
    let (mut admin, mut stored) = (servers[0].admin()?.connect().await?, 0);
    for project in projects {
        let reply = admin.json(&api(project, "messages"), message("sink")).await?;
        stored += reply["id"].as_u64().context("it has no id")? - 1;
    }
    ensure!(stored == sent as u64, "{sent} messages were acknowledged, and {stored} stored");
    Ok(rate)
}

pub async fn measure(options: &Options) -> Result<()> {
    let peer = options.paperclip_figures.as_ref();
    let site = Site::start(&options.baton, &[])?;
    let (open, _) =
        load(&[(site.admin()?, "/healthz".to_owned())], 64, Amount::AWhile, |_| None, "ok").await?;
    compare(
        "HTTP messages, 64 connections",
        messages(&[&site], &["app"]).await?,
        Baseline::own("`/healthz`", open),
        0.25,
    );

    drop(site);
    let site = Site::start(&options.baton, &[])?;
    let (rate, _) =
        load(&[(site.admin()?, api("app", "tasks"))], 32, Amount::AWhile, task, "Mend").await?;
    compare(
        "New tasks, 32 connections",
        rate,
        Baseline::paperclip(peer.map(|it| it.new_tasks), Figure::PerSecond(100.0)),
        100.0,
    );

    drop(site);
    let mut site = Site::start(&options.baton, &[])?;
    let admin = site.admin()?;
    load(&[(admin.clone(), api("app", "tasks"))], 32, Amount::Exactly(5000), task, "Mend").await?;
    site.finish_indexing()?;
    compare(
        "List 100 of 5,000 tasks",
        admin.median_of(&api("app", "tasks?limit=100"), "Mend").await?,
        Baseline::paperclip(peer.map(|it| it.list), millis(42.0)),
        20.0,
    );

    let mut starts = Vec::new();
    for _ in 0..7 {
        site.stop();
        let began = Instant::now();
        site.serve(&[])?;
        Caller { url: site.url.clone(), ..admin.clone() }
            .connect()
            .await?
            .expect("/", None, "Baton")
            .await?;
        starts.push(began.elapsed());
    }
    compare(
        "From its start to its first page",
        median(starts),
        Baseline::paperclip(None, millis(3400.0)),
        30.0,
    );
    idle(site.pid()).await
}

async fn idle(pid: u32) -> Result<()> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}"));
    let ticks = || {
        anyhow::Ok(
            read("stat")?.split(' ').skip(13).take(2).flat_map(str::parse::<u64>).sum::<u64>(),
        )
    };
    tokio::time::sleep(Duration::from_secs(2)).await;
    let before = ticks()?;
    tokio::time::sleep(Duration::from_secs(5)).await;
    let memory = read("smaps_rollup")?;
    let kilobytes = memory
        .lines()
        .find_map(|it| it.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse::<f64>().ok());
    let size = Figure::Megabytes(kilobytes.context("the system gives no PSS")? / 1000.0);
    compare("Idle memory (PSS)", size, Baseline::paperclip(None, Figure::Megabytes(803.0)), 20.0);
    state("CPU time in five idle seconds", format!("{} ms", 10 * (ticks()? - before)));
    Ok(())
}
