//! Keeps each run's tally as it goes, and sums the tallies up.

use baton_model::access::Access;
use baton_model::flow::{Delivery, Run};
use baton_model::insights::{Figures, Insights, MAX_DAYS, Period, Tally};
use baton_model::project::DAY;
use baton_model::{Error, Millis, Result};

use crate::Scope;
use crate::store::Tx;

impl Tx {
    /// That of the whole run that `run` is, or is part of. A rehearsal has none.
    pub async fn amend_tally(&mut self, run: &Run, change: impl FnOnce(&mut Tally)) -> Result<()> {
        if run.delivery == Delivery::Rehearsal {
            return Ok(());
        }
        let Some((number, before)) = self.latest_tally(run.root).await? else { return Ok(()) };
        let mut tally = before.clone();
        change(&mut tally);
        if tally == before { Ok(()) } else { self.save_tally(run.root, number, &tally).await }
    }
}

impl Scope {
    pub async fn insights(&self, Period { days, by }: Period) -> Result<Insights> {
        self.caller.require(Access::Viewer, "see insights")?;
        if !(1..=MAX_DAYS).contains(&days) {
            return Err(Error::invalid(format!("insights cover from 1 to {MAX_DAYS} days")));
        }
        let since = (self.engine.now() / DAY + 1 - i64::from(days)) * DAY;
        let tallies = self.read().await?.tallies(self.project.id, since).await?;
        let dates = (0..days.into()).map(|day: i64| utc(since + day * DAY, "%F"));
        Ok(Insights::new(&tallies, by, since, dates.collect()))
    }

    pub async fn insights_csv(&self, period: Period) -> Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        let header = [
            period.by.as_str(),
            "runs",
            "tokens",
            "usd",
            "some_unpriced",
            "median_cycle_seconds",
            "median_waiting_seconds",
            "decided",
            "approved_first_pass",
        ];
        table.write_record(header).map_err(Error::unavailable)?;
        for Figures { name, runs, cost, cycle_millis, waiting_millis, decided, first_pass } in
            self.insights(period).await?.groups
        {
            // Each name starts with a letter or is a team's or role's, so none can be a formula.
            let [cycle, waiting] =
                [cycle_millis, waiting_millis].map(|it| it.map(|millis| millis as f64 / 1000.0));
            let usd = cost.usd.map(|usd| format!("{usd:.4}"));
            let row =
                (name, runs, cost.tokens, usd, cost.unpriced, cycle, waiting, decided, first_pass);
            table.serialize(row).map_err(Error::unavailable)?;
        }
        table.into_inner().map_err(Error::unavailable)
    }
}

pub(crate) fn utc(time: Millis, format: &str) -> String {
    jiff::Timestamp::from_millisecond(time).unwrap_or_default().strftime(format).to_string()
}

/// Text that a spreadsheet will not take for a formula.
pub(crate) fn cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}
