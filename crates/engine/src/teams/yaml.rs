//! Reads the YAML that people write, in bounded time and memory.

use baton_model::{Error, Result, text};
use serde::de::DeserializeOwned;

/// Counted with aliases expanded. The largest team has a tenth as many.
const MAX_EVENTS: usize = 100_000;

pub(crate) fn read<T: DeserializeOwned>(yaml: &str) -> Result<T> {
    text::check("the YAML", yaml, text::MAX_DOCUMENT)?;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: MAX_EVENTS,
            max_total_scalar_bytes: 4 * text::MAX_DOCUMENT,
        },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        // The parser's excerpt cannot show this one, which comes with text copied from a page.
        match yaml.lines().position(|it| it.starts_with('\u{a0}') || it.contains(":\u{a0}")) {
            Some(at) => Error::invalid(format!(
                "{error}\nLine {} has a no-break space where YAML needs a plain one.",
                at + 1
            )),
            None => Error::invalid(error),
        }
    })
}
