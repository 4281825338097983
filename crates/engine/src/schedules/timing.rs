//! When a schedule fires.

use baton_model::schedule::{Schedule, Time};
use baton_model::{Error, Millis, Result, text};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

const MAX_TEXT: usize = 256;
const YEAR: Millis = 366 * 24 * 60 * 60 * 1000;

pub struct Timing {
    rhythm: Rhythm,
    zone: TimeZone,
}

enum Rhythm {
    Cron(Box<Cron>),
    Every(Millis),
}

/// The server's own.
pub fn local_zone() -> String {
    TimeZone::system().iana_name().unwrap_or("UTC").to_owned()
}

/// Such as `90s`, `15min` or `1h 30m`.
pub fn interval(words: &str) -> Result<Millis> {
    let span = words.trim().to_lowercase().parse::<Span>();
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let millis = length.ok().and_then(|length| Millis::try_from(length.as_millis()).ok());
    millis.filter(|millis| (1000..=YEAR).contains(millis)).ok_or_else(|| {
        Error::invalid(format!(
            "'{words}' is not an interval from a second to a year, such as 90s, 15m or 2h"
        ))
    })
}

impl Timing {
    pub fn of(Schedule { cron, zone, heartbeat, .. }: &Schedule) -> Result<Self> {
        for words in [cron, zone, heartbeat].into_iter().flatten() {
            text::check("a schedule's timing", words, MAX_TEXT)?;
        }
        let name = zone.as_deref().unwrap_or("UTC").trim();
        let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name().is_some());
        let zone = zone.ok_or_else(|| {
            Error::invalid(format!("'{name}' is not a time zone; use a name such as Europe/Berlin"))
        })?;
        let rhythm = match (cron, heartbeat) {
            (Some(pattern), None) => {
                // As in cron, a time of day comes once on the days when the clocks change.
                let parser =
                    CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
                let cron = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(pattern);
                Rhythm::Cron(Box::new(cron.map_err(|error| {
                    Error::invalid(format!(
                        "'{pattern}' is not a cron pattern (minute, hour, day, month, weekday, as in '0 9 * * mon-fri'): {error}"
                    ))
                })?))
            }
            (None, Some(words)) => Rhythm::Every(interval(words)?),
            _ => return Err(Error::invalid("a schedule has either a cron pattern or a heartbeat")),
        };
        Ok(Self { rhythm, zone })
    }

    /// The first time that is later than `after`. A heartbeat keeps in step with `beat`.
    pub fn next(&self, after: Millis, beat: Millis) -> Option<Millis> {
        match &self.rhythm {
            Rhythm::Every(every) => Some(after + every - (after - beat).rem_euclid(*every)),
            Rhythm::Cron(cron) => {
                let after = Timestamp::from_second(after.div_euclid(1000))
                    .ok()?
                    .to_zoned_datetime(self.zone.clone());
                Some(cron.find_next_occurrence(&after, false).ok()?.timestamp().as_millisecond())
            }
        }
    }

    pub fn describe(&self) -> String {
        match &self.rhythm {
            Rhythm::Every(every) => {
                format!("Every {:#}", jiff::SignedDuration::from_millis(*every))
            }
            Rhythm::Cron(cron) => {
                format!(
                    "{} ({})",
                    cron.describe().trim_end_matches('.'),
                    self.zone.iana_name().unwrap_or_default()
                )
            }
        }
    }

    /// Such as "tomorrow at 09:00 CET".
    pub fn time(&self, at: Millis, now: Millis) -> Time {
        let local = |millis| {
            Timestamp::from_millisecond(millis)
                .unwrap_or_default()
                .to_zoned_datetime(self.zone.clone())
        };
        let (then, today) = (local(at), local(now).date());
        let day = match then.date() {
            date if date == today => "today".to_owned(),
            date if today.tomorrow().is_ok_and(|it| it == date) => "tomorrow".to_owned(),
            date if date.year() == today.year() => date.strftime("%A %-d %B").to_string(),
            date => date.strftime("%A %-d %B %Y").to_string(),
        };
        let is_frequent = matches!(self.rhythm, Rhythm::Every(..60_000));
        Time {
            at,
            words: format!(
                "{day} at {}",
                then.strftime(if is_frequent { "%H:%M:%S %Z" } else { "%H:%M %Z" })
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_interval_reads_back_from_its_description(seconds in 1..=YEAR / 1000) {
            let timing = Timing { rhythm: Rhythm::Every(seconds * 1000), zone: TimeZone::UTC };
            prop_assert_eq!(interval(timing.describe().trim_start_matches("Every ")), Ok(seconds * 1000));
        }
    }
}
