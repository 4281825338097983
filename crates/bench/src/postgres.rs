//! How far one server, and one Postgres, go.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;

use crate::client::{Amount, load};
use crate::http::messages;
use crate::report::{Baseline, Figure, compare, state};
use crate::site::{Site, api, output};
use crate::{Options, flow};

pub fn database(socket: &str, name: &str) -> Result<String> {
    output(Command::new("createdb").args(["--host", socket, "--username", "baton", name]))?;
    Ok(format!("postgres://baton@localhost/{name}?host={socket}"))
}

/// From the first request until the last is in review, each with a checkout and a handoff.
async fn runs(site: &Site) -> Result<Figure> {
    const COUNT: usize = 200;
    site.add_team(flow::NOTE_THE_TIME)?;
    let (admin, began) = (site.admin()?, Instant::now());
    let task = |_| Some(json!({ "title": "Note the time", "give": { "to": "solo" } }).to_string());
    load(&[(admin.clone(), api("app", "tasks"))], 8, Amount::Exactly(COUNT), task, "Note").await?;
    let mut connection = admin.connect().await?;
    while connection.json(&api("app", "summary"), None).await?["in_review"] != COUNT {
        if began.elapsed().as_secs() > 300 {
            bail!("the runs did not all reach review:\n{}", site.baton(&["status"])?);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(Figure::PerSecond(COUNT as f64 / began.elapsed().as_secs_f64()))
}

pub async fn measure(options: &Options) -> Result<()> {
    let Some(socket) = &options.postgres else { return Ok(()) };
    let on = |url: &str| Site::start(&options.baton, &["--database", url]);
    let on_sqlite = messages(&[&Site::start(&options.baton, &[])?], &["app"]).await?;
    let one = messages(&[&on(&database(socket, "one")?)?], &["app"]).await?;
    compare("HTTP messages on Postgres", one, Baseline::own("SQLite", on_sqlite), 0.5);

    for (name, work, projects) in [
        ("two", "one project", &["a"][..]),
        ("eight", "eight projects", &["a", "b", "c", "d", "e", "f", "g", "h"]),
    ] {
        let url = database(socket, name)?;
        let (first, mut second) = (on(&url)?, Site::bare(&options.baton, "baton")?);
        second.serve(&["--database", &url])?;
        state(
            &format!("The same through two servers, to {work}"),
            messages(&[&first, &second], projects).await?,
        );
    }
    state("Runs taken to review, on SQLite", runs(&Site::start(&options.baton, &[])?).await?);
    state("Runs taken to review, on Postgres", runs(&on(&database(socket, "runs")?)?).await?);
    Ok(())
}
