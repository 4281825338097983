//! Lists in a file, which people also write as one line, or leave empty.

use serde::{Deserialize, Deserializer, de};

use super::tool_name;
use crate::text;

pub fn lines<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(ListOrLine(&[]))
}

pub fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(lines(input)?.iter().flat_map(|it| text::items(it)).collect())
}

pub fn tools<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(names(input)?.iter().map(|it| tool_name(it)).collect())
}

pub fn command<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(ListOrLine(&["sh", "-c"]))
}

/// Reads a list, nothing, or one line, which it puts after the given words.
struct ListOrLine(&'static [&'static str]);

impl<'de> de::Visitor<'de> for ListOrLine {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list, or one command in quotes")
    }

    fn visit_unit<E>(self) -> Result<Vec<String>, E> {
        Ok(Vec::new())
    }

    fn visit_str<E>(self, line: &str) -> Result<Vec<String>, E> {
        Ok(self.0.iter().chain([&line]).map(|word| word.to_string()).collect())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<String>, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
    }
}
