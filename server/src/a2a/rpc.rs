//! JSON-RPC's envelope, and A2A's error codes.

use axum::Json;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use baton_model::Error;
use baton_model::a2a::{Method, Version};
use baton_model::error::Code;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{asked_version, header_text};

/// A code, and the reason that version 1.0 gives with it.
pub type Kind = (i32, &'static str);

const UNREADABLE: Kind = (-32700, "PARSE_ERROR");
const INVALID_REQUEST: Kind = (-32600, "INVALID_REQUEST");
const UNKNOWN_METHOD: Kind = (-32601, "METHOD_NOT_FOUND");
const INVALID_PARAMS: Kind = (-32602, "INVALID_PARAMS");
const INTERNAL: Kind = (-32603, "INTERNAL_ERROR");
const NOT_FOUND: Kind = (-32001, "TASK_NOT_FOUND");
pub const NOT_CANCELABLE: Kind = (-32002, "TASK_NOT_CANCELABLE");
pub const NO_PUSH: Kind = (-32003, "PUSH_NOTIFICATION_NOT_SUPPORTED");
pub const UNSUPPORTED: Kind = (-32004, "UNSUPPORTED_OPERATION");
const CONTENT_TYPE: Kind = (-32005, "CONTENT_TYPE_NOT_SUPPORTED");
pub const NO_EXTENDED_CARD: Kind = (-32007, "EXTENDED_AGENT_CARD_NOT_CONFIGURED");
const VERSION: Kind = (-32009, "VERSION_NOT_SUPPORTED");

pub struct Fault {
    pub kind: Kind,
    pub error: Error,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let kind = match error.code {
            Code::NotFound => NOT_FOUND,
            Code::Conflict => UNSUPPORTED,
            Code::Invalid | Code::TooLarge => INVALID_PARAMS,
            Code::Unauthenticated | Code::Forbidden => INVALID_REQUEST,
            Code::Unavailable | Code::TooMany => INTERNAL,
        };
        Self { kind, error }
    }
}

/// Whom a reply goes to.
#[derive(Clone)]
pub struct Asker {
    id: Value,
    pub version: Version,
}

#[derive(Serialize)]
struct Answer<'a, T> {
    jsonrpc: &'static str,
    id: &'a Value,
    result: T,
}

impl Asker {
    pub fn answer(&self, result: impl Serialize) -> impl Serialize {
        Answer { jsonrpc: "2.0", id: &self.id, result }
    }

    pub fn refuse(
        &self,
        Fault { kind: (code, reason), mut error }: Fault,
    ) -> (StatusCode, Json<Value>) {
        if error.code == Code::Unavailable {
            tracing::error!("{error}");
            error.detail = "Baton could not do that just now; try again".to_owned();
        }
        let mut reply = json!({ "jsonrpc": "2.0", "id": self.id, "error": { "code": code, "message": error.detail } });
        if self.version == Version::Current {
            reply["error"]["data"] = json!([{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "a2a-protocol.org" }]);
        }
        (
            if error.code == Code::Forbidden { StatusCode::FORBIDDEN } else { StatusCode::OK },
            Json(reply),
        )
    }
}

pub struct Call {
    pub asker: Asker,
    pub method: Method,
    pub params: Value,
}

pub fn params<T: DeserializeOwned>(params: &Value) -> Result<T, Error> {
    T::deserialize(params)
        .map_err(|error| Error::invalid(format!("the params are not valid: {error}")))
}

impl Call {
    /// Its method's name says which version it is answered in.
    pub fn read(
        request: &Parts,
        body: &[u8],
        only: Option<Version>,
    ) -> Result<Self, (Asker, Fault)> {
        let asked = asked_version(request);
        let version = if asked.is_empty() {
            only.unwrap_or(Version::Legacy)
        } else {
            Version::of(&asked).unwrap_or(Version::Current)
        };
        let mut asker = Asker { id: Value::Null, version };
        let refuse = |asker: Asker, kind, why: &str| {
            Err((asker, Fault { kind, error: Error::invalid(why) }))
        };
        // `curl -d` says that it is a form.
        let media_type =
            header_text(&request.headers, header::CONTENT_TYPE.as_str()).to_ascii_lowercase();
        if !(media_type.is_empty()
            || media_type.contains("json")
            || media_type.contains("urlencoded"))
        {
            return refuse(asker, CONTENT_TYPE, "send application/json");
        }
        let mut fields = match serde_json::from_slice(body) {
            Ok(Value::Object(fields)) => fields,
            Ok(_) => return refuse(asker, INVALID_REQUEST, "a request is one JSON object"),
            Err(error) => {
                return refuse(asker, UNREADABLE, &format!("the JSON is not valid: {error}"));
            }
        };
        asker.id = match fields.remove("id").unwrap_or_default() {
            id @ (Value::Null | Value::Number(_) | Value::String(_)) => id,
            _ => return refuse(asker, INVALID_REQUEST, "an id is a string or a number"),
        };
        let name = fields
            .get("method")
            .and_then(Value::as_str)
            .filter(|_| fields.get("jsonrpc").is_some_and(|it| it == "2.0"));
        let Some(name) = name else {
            return refuse(
                asker,
                INVALID_REQUEST,
                "a request has \"jsonrpc\": \"2.0\" and a method",
            );
        };
        let is_spoken = |version: Version| only.is_none_or(|only| only == version);
        let spoken =
            || format!("this address speaks A2A {}", only.map_or("1.0 and 0.3", Version::as_str));
        if !asked.is_empty() && !Version::of(&asked).is_some_and(is_spoken) {
            return refuse(asker, VERSION, &spoken());
        }
        match (
            Method::named(name),
            fields.remove("params").filter(|it| !it.is_null()).unwrap_or_else(|| json!({})),
        ) {
            (None, _) => refuse(asker, UNKNOWN_METHOD, "Method not found"),
            (Some((_, version)), _) if !is_spoken(version) => refuse(asker, VERSION, &spoken()),
            (Some((method, version)), params @ Value::Object(_)) => {
                Ok(Self { asker: Asker { version, ..asker }, method, params })
            }
            _ => refuse(asker, INVALID_PARAMS, "the params are an object"),
        }
    }
}
