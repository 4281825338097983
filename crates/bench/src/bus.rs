//! The `a2a` command, a process for each call.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Options;
use crate::client::{Amount, load};
use crate::report::{Baseline, Figure, compare, median, millis};
use crate::seed::{BODY, message};
use crate::site::{Site, api, output};

const STORED: usize = 100_000;
const OTHERS: [&str; 8] = ["o0", "o1", "o2", "o3", "o4", "o5", "o6", "o7"];

fn a2a(site: &Site, arguments: &[&str]) -> Result<String> {
    output(site.command("a2a").args(arguments))
}

fn send(site: &Site, to: &str) -> Result<()> {
    a2a(site, &["send", to, BODY, "--from", "writer"]).map(drop)
}

fn one_send(site: &Site) -> Result<Figure> {
    let timed = |_| {
        let began = Instant::now();
        send(site, "sink").map(|()| began.elapsed())
    };
    (0..300).map(timed).collect::<Result<_>>().map(median)
}

fn wake(site: &Site) -> Result<Figure> {
    let timed = |round: u64| {
        let reader = site
            .command("a2a")
            .args(["recv", "--as", "reader", "--wait", "20"])
            .stdout(Stdio::piped())
            .spawn()?;
        // Spread out, since a reader that polls has a rhythm.
        std::thread::sleep(Duration::from_millis(200 + round * 37 % 100));
        let began = Instant::now();
        send(site, "reader")?;
        ensure!(
            String::from_utf8(reader.wait_with_output()?.stdout)?.contains(BODY),
            "the reader got nothing"
        );
        Ok(began.elapsed())
    };
    (0..21).map(timed).collect::<Result<_>>().map(median)
}

fn eight_senders(site: &Site) -> Result<Figure> {
    const EACH: u32 = 200;
    let began = Instant::now();
    std::thread::scope(|threads| {
        let senders =
            [(); 8].map(|()| threads.spawn(|| (0..EACH).try_for_each(|_| send(site, "sink"))));
        senders
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(Figure::PerSecond(f64::from(8 * EACH) / began.elapsed().as_secs_f64()))
}

fn one_new(site: &Site) -> Result<Figure> {
    let timed = |_| {
        send(site, "reader")?;
        let began = Instant::now();
        ensure!(
            a2a(site, &["recv", "--as", "reader"])?.matches(BODY).count() == 1,
            "the reader got other than one"
        );
        Ok(began.elapsed())
    };
    (0..21).map(timed).collect::<Result<_>>().map(median)
}

/// Of ten messages one goes to all, one to the reader, and one to each of eight others.
fn recipient(number: usize) -> &'static str {
    match number % 10 {
        0 => "all",
        1 => "reader",
        other => OTHERS[other - 2],
    }
}

/// Has the reader take its share of the stored messages, so that none of them is new.
fn drain(site: &Site) -> Result<()> {
    let receive = ["recv", "--as", "reader", "--json", "--limit", &STORED.to_string()];
    let mut total = 0;
    while let count @ 1.. = a2a(site, &receive)?.matches(BODY).count() {
        total += count;
        ensure!(total <= STORED / 5, "the reader got more than its share");
    }
    ensure!(total == STORED / 5, "the reader got only {total}");
    Ok(())
}

/// The same members on Baton and on the Go tool.
struct Buses {
    own: Site,
    peer: Option<Site>,
}

impl Buses {
    fn start(options: &Options, others: &[&str]) -> Result<Self> {
        let own = Site::start(&options.baton, &[])?;
        own.baton(&["link", "../bin"])?;
        let peer = options.a2a_tool.as_ref().map(|tool| Site::bare(tool, "a2a")).transpose()?;
        for site in peer.iter().chain([&own]) {
            a2a(site, &["init"])?;
            for name in ["writer", "reader"].iter().chain(others) {
                a2a(site, &["register", name])?;
            }
        }
        Ok(Self { own, peer })
    }

    async fn fill(&self) -> Result<()> {
        let Self { own, peer } = self;
        let writer = [(own.member("app", "writer")?, api("app", "messages"))];
        load(&writer, 64, Amount::Exactly(STORED), |it| message(recipient(it)), "id").await?;
        if let Some(peer) = peer {
            (0..STORED).try_for_each(|it| send(peer, recipient(it)))?;
        }
        peer.iter().chain([own]).try_for_each(drain)?;
        own.finish_indexing()
    }

    fn row(
        &self,
        work: &str,
        measure: fn(&Site) -> Result<Figure>,
        recorded: Figure,
        target: f64,
    ) -> Result<()> {
        let (figure, measured) =
            (measure(&self.own)?, self.peer.as_ref().map(measure).transpose()?);
        compare(work, figure, Baseline { name: "Go `a2a`", measured, recorded }, target);
        Ok(())
    }
}

pub async fn measure(options: &Options) -> Result<()> {
    let buses = Buses::start(options, &["sink"])?;
    buses.row("One `a2a send`", one_send, millis(4.1), 2.0)?;
    buses.row("From `send` until a waiting `recv` has exited", wake, millis(42.0), 10.0)?;
    buses.row("Eight senders", eight_senders, Figure::PerSecond(482.0), 2.0)?;
    drop(buses);

    let buses = Buses::start(options, &OTHERS)?;
    buses.fill().await?;
    buses.row("`recv` of one new message, 100,000 stored", one_new, millis(33.0), 10.0)
}
