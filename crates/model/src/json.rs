//! Limits on JSON, and the forms in which it is shown.

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::text::{grouped, is_unprintable};

/// Once parsed, the smallest object takes a hundred times the room of its text.
const MAX_OBJECTS: u64 = 200_000;
const MAX_VALUES: u64 = 1_000_000;
const MAX_DATA_DEPTH: usize = 32;

/// Refuses JSON that would take far more memory than its length suggests. It need not be valid.
pub fn check_size(json: &[u8]) -> Result<()> {
    if json.len() as u64 <= MAX_OBJECTS {
        return Ok(());
    }
    match count(json) {
        (..=MAX_OBJECTS, ..=MAX_VALUES) => Ok(()),
        _ => Err(Error::new(
            Code::TooLarge,
            format!(
                "JSON holds at most {} objects and {} values",
                grouped(MAX_OBJECTS),
                grouped(MAX_VALUES)
            ),
        )),
    }
}

/// Its objects, and the values within its objects and arrays. An empty one counts as holding one.
fn count(json: &[u8]) -> (u64, u64) {
    let (mut objects, mut values, mut is_in_text) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_text) {
            (b'"', _) => is_in_text = !is_in_text,
            (b'\\', true) => _ = bytes.next(),
            (b'{', false) => (objects, values) = (objects + 1, values + 1),
            (b'[' | b',', false) => values += 1,
            _ => {}
        }
    }
    (objects, values)
}

pub(crate) fn check_depth(data: &Value) -> Result<()> {
    match depth(data) > MAX_DATA_DEPTH {
        true => Err(Error::invalid(format!("the data is nested more than {MAX_DATA_DEPTH} deep"))),
        false => Ok(()),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A string as it is, and any other value as JSON.
pub(crate) fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The same JSON, with escapes for the characters that JSON allows and a terminal obeys.
pub fn printable(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        match c >= '\u{7f}' && is_unprintable(c) {
            true => shown += &format!("\\u{:04x}", u32::from(c)),
            false => shown.push(c),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_in_a_string_is_not_counted(text in r#"[{\[,"\\é]{0,12}"#) {
            let json = json!({ &text: [text, { "a": text }] }).to_string();
            prop_assert_eq!(count(json.as_bytes()), (2, 4));
        }

        #[test]
        fn printable_json_means_the_same(text in "[\\x00-\\xa0\u{202a}-\u{202e}]{0,12}") {
            let shown = printable(&json!(text).to_string());
            prop_assert!(!shown.contains(is_unprintable));
            prop_assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), json!(text));
        }
    }
}
