//! Starting and merging runs, on the server and on a runner.

use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

use crate::Options;
use crate::report::{Baseline, Figure, compare, median, millis, state};
use crate::site::Site;

pub const NOTE_THE_TIME: &str = "date +%s%N >began-$BATON_TASK";

/// Until the member's process runs, and from approval until merged.
fn runs(site: &Site) -> Result<(Figure, Figure)> {
    let (mut starts, mut merges) = (Vec::new(), Vec::new());
    for _ in 0..11 {
        let asked = SystemTime::UNIX_EPOCH.elapsed()?;
        let task: serde_json::Value =
            site.baton(&["--json", "run", "solo", "Note the time", "--wait"])?.parse()?;
        let approved = Instant::now();
        site.baton(&["review", "approve", &task["run"]["handoff"]["id"].to_string(), "--wait"])?;
        merges.push(approved.elapsed());
        starts.push(
            Duration::from_nanos(site.sh(&format!("cat began-{}", task["id"]))?.parse()?) - asked,
        );
    }
    Ok((median(starts), median(merges)))
}

pub async fn measure(options: &Options) -> Result<()> {
    let mut site = Site::start(&options.baton, &[])?;
    site.add_team(NOTE_THE_TIME)?;
    let (start, merge) = runs(&site)?;
    compare(
        "From `baton run` until the member runs, with its checkout",
        start,
        Baseline::paperclip(options.paperclip_figures.as_ref().map(|it| it.start), millis(262.0)),
        4.0,
    );
    state("From approval until merged", merge);

    let (mut runner, began) = (site.command("baton"), Instant::now());
    runner
        .args(["runner", "--url", &site.url])
        .env("BATON_TOKEN", site.baton(&["token", "create", "--runner", "far"])?);
    site.keep(runner.stderr(Stdio::null()))?;
    while !site.baton(&["runner", "list"])?.contains("idle") {
        ensure!(began.elapsed().as_secs() < 20, "the runner did not connect");
    }
    state("From `baton run` until the member runs, on a runner", runs(&site)?.0);

    let site = Site::start(&options.baton, &[])?;
    site.sh("for n in $(seq 250); do mkdir $n; seq $n $((n + 199)) | split -l 1 -a 3 - $n/; done; git add .; git commit -qm Many")?;
    site.add_team(NOTE_THE_TIME)?;
    let (start, merge) = runs(&site)?;
    state("Until the member runs, with 50,000 files", start);
    state("From approval until merged, with 50,000 files", merge);
    Ok(())
}
