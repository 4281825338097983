//! Reading who did what. Each line is written with the change that it tells of.

use baton_model::access::{Access, Caller};
use baton_model::audit::{Deed, DeedFilter, PAGE};
use baton_model::{Error, Result};

use crate::overview::insights::{cell, utc};
use crate::{Engine, Scope};

impl Engine {
    /// Newest first.
    pub async fn deeds(&self, caller: &Caller, filter: &DeedFilter) -> Result<Vec<Deed>> {
        caller.require_in(filter.project.as_deref(), Access::Admin, "read the audit log")?;
        self.0.store.read().await?.deeds(filter, PAGE).await
    }

    /// The next rows of all that match, and nothing at their end. It moves the filter on.
    pub async fn deeds_as_csv(
        &self,
        caller: &Caller,
        filter: &mut DeedFilter,
        is_first: bool,
    ) -> Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        if is_first {
            table.write_record(["time", "who", "project", "what"]).map_err(Error::unavailable)?;
        }
        for Deed { id, at, who, project, what } in self.deeds(caller, filter).await? {
            let row =
                [utc(at, "%FT%TZ"), cell(&who), cell(&project.unwrap_or_default()), cell(&what)];
            table.write_record(row).map_err(Error::unavailable)?;
            filter.before = Some(id);
        }
        table.into_inner().map_err(Error::unavailable)
    }

    /// For what changes nothing else in the store.
    pub async fn audit(
        &self,
        caller: &Caller,
        project: Option<&str>,
        what: impl Into<String>,
    ) -> Result<()> {
        let mut db = self.0.store.atomic().await?;
        db.add_deed(self.now(), caller.author(), project, what.into())?;
        db.commit(None).await
    }
}

impl Scope {
    pub(crate) async fn audit(&self, what: impl Into<String>) -> Result<()> {
        self.engine.audit(&self.caller, Some(&self.project.name), what).await
    }
}
