//! A Markdown table, printed a row at a time.

use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    PerSecond(f64),
    Megabytes(f64),
}

pub const fn millis(count: f64) -> Figure {
    Figure::Time(Duration::from_micros((count * 1000.0) as u64))
}

impl Figure {
    /// Higher is better.
    fn merit(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64().recip(),
            Self::PerSecond(rate) => rate,
            Self::Megabytes(size) => size.recip(),
        }
    }
}

impl std::fmt::Display for Figure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (number, unit) = match *self {
            Self::Time(time) => (time.as_secs_f64() * 1000.0, " ms"),
            Self::PerSecond(rate) => (rate, "/s"),
            Self::Megabytes(size) => (size, " MB"),
        };
        write!(f, "{number:.0$}{unit}", if number < 1.0 { 2 } else { usize::from(number < 100.0) })
    }
}

pub struct Baseline {
    pub name: &'static str,
    /// In this run, where it could be.
    pub measured: Option<Figure>,
    /// From an earlier one on a like machine.
    pub recorded: Figure,
}

impl Baseline {
    pub fn own(name: &'static str, figure: Figure) -> Self {
        Self { name, measured: Some(figure), recorded: figure }
    }

    pub fn paperclip(measured: Option<Figure>, recorded: Figure) -> Self {
        Self { name: "Paperclip", measured, recorded }
    }
}

pub fn begin() {
    println!("| Work | Baton | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |");
}

pub fn compare(
    work: &str,
    own: Figure,
    Baseline { name, measured, recorded }: Baseline,
    target: f64,
) {
    let other = measured.unwrap_or(recorded);
    let (ratio, source) =
        (own.merit() / other.merit(), if measured.is_some() { "" } else { ", recorded" });
    let verdict = if ratio >= target { "met" } else { "**short**" };
    println!(
        "| {work} | {own} | {name} {other}{source} | {ratio:.0$}× | {target}×, {verdict} |",
        if ratio < 10.0 { 2 } else { 0 }
    );
}

pub fn state(work: &str, own: impl std::fmt::Display) {
    println!("| {work} | {own} | | | |");
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Figure {
    times.sort();
    Figure::Time(times.get(times.len() * percent / 100).copied().unwrap_or_default())
}

pub fn median(times: Vec<Duration>) -> Figure {
    percentile(times, 50)
}
