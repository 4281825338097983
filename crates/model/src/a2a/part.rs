use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Metadata;
use crate::{Error, Result};

/// Marks data that version 0.3 has to wrap in an object, as the official SDKs do.
pub(super) const WRAPPED: &str = "data_part_compat";

/// It has one of `text`, `raw`, `url` and `data`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
#[schemars(rename = "A2aPart")]
pub struct Part {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A file's bytes, in base64.
    #[serde(alias = "bytes", skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    #[serde(alias = "uri", skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(alias = "name", skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(alias = "media_type", alias = "mimeType", skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Metadata,
}

impl Serialize for Part {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, output)
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut fields = serde_json::Map::deserialize(input)?;
        if let Some(Value::Object(file)) = fields.remove("file") {
            fields.extend(file);
        }
        let data = fields.remove("data");
        let mut part =
            Self::deserialize(Value::Object(fields)).map_err(serde::de::Error::custom)?;
        // Null is data, unless it only stands beside the content.
        part.data = data.filter(|it| !it.is_null() || part.contents() == 0);
        if part.metadata.as_mut().is_some_and(|it| it.remove(WRAPPED).is_some()) {
            part.data = part.data.and_then(|mut it| it.get_mut("value").map(Value::take));
            part.metadata.take_if(|it| it.is_empty());
        }
        Ok(part)
    }
}

impl Part {
    pub fn of_text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    pub fn of_data(data: Value) -> Self {
        Self { data: Some(data), ..Self::default() }
    }

    pub fn of_file(name: &str, bytes: &[u8]) -> Self {
        Self {
            raw: Some(BASE64_STANDARD.encode(bytes)),
            filename: Some(name.to_owned()),
            ..Self::default()
        }
    }

    fn contents(&self) -> usize {
        [&self.text, &self.raw, &self.url].into_iter().flatten().count()
            + usize::from(self.data.is_some())
    }

    pub fn check(&self) -> Result<()> {
        match self.contents() {
            1 => self.bytes().map(drop),
            _ => Err(Error::invalid(
                "a part holds exactly one of text, a file's bytes, a URL and data",
            )),
        }
    }

    /// Protobuf's JSON allows either alphabet, and no padding.
    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        const BASE64: GeneralPurpose = GeneralPurpose::new(
            &base64::alphabet::STANDARD,
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
        );
        let bytes =
            self.raw.as_ref().map(|raw| BASE64.decode(raw.replace('-', "+").replace('_', "/")));
        bytes
            .transpose()
            .map_err(|error| Error::invalid(format!("a file's base64 is not valid: {error}")))
    }

    /// For a reader of Markdown.
    pub fn describe(&self) -> String {
        let name = self.filename.as_deref().unwrap_or("unnamed");
        let words = match self {
            Self { text: Some(text), .. } => text.clone(),
            Self { data: Some(data), .. } => format!("```json\n{data}\n```"),
            Self { url: Some(url), .. } => format!("File {name}: {url}"),
            _ => format!("File {name}"),
        };
        words.replace('\0', "\u{fffd}")
    }
}
