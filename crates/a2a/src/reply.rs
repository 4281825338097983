//! An agent's JSON-RPC reply, as a result or as one of Baton's errors.

use baton_model::error::Code;
use baton_model::text::headline;
use baton_model::{Error, Result};
use reqwest::Response;
use serde_json::Value;

use crate::{Trace, http};

pub async fn read(response: Response, trace: &Trace) -> Result<Value> {
    let status = response.status();
    let body = http::body(response).await?;
    trace.note(false, &body);
    let json = parse(body.trim_start_matches('\u{feff}'));
    match status.as_u16() {
        401 | 403 => Err(Error::unauthenticated(format!(
            "it answered {status}; check its address and token"
        ))),
        _ if status.is_success() || json.as_ref().is_ok_and(|it| it["error"]["code"].is_i64()) => {
            json
        }
        _ => Err(http::refused(status, &body)),
    }
}

pub fn parse(text: &str) -> Result<Value> {
    baton_model::json::check_size(text.as_bytes())
        .map_err(|error| Error::invalid(format!("its reply is too large: {error}")))?;
    match serde_json::from_str(text).map_err(not_understood)? {
        object @ Value::Object(_) => Ok(object),
        _ => Err(not_understood("it is not a JSON object")),
    }
}

pub fn result(mut reply: Value) -> Result<Value> {
    let error = &reply["error"];
    if !error.is_null() {
        let code = match error["code"].as_i64() {
            Some(-32001) => Code::NotFound,
            Some(-32002 | -32004) => Code::Conflict,
            _ => Code::Invalid,
        };
        let words =
            headline(error["message"].as_str().or(error.as_str()).unwrap_or_default(), 1000);
        return Err(Error::new(code, format!("it answered with error {}: {words}", error["code"])));
    }
    reply
        .get_mut("result")
        .filter(|it| it.is_object())
        .map(Value::take)
        .ok_or_else(|| not_understood("it has no result"))
}

pub fn not_understood(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("its reply is not A2A: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_would_fill_memory_is_not_parsed() {
        let reply = |parts: usize| format!(r#"{{"parts": [{}]}}"#, vec!["{}"; parts].join(","));
        assert!(parse(&reply(1000)).is_ok());
        assert!(parse(&reply(200_000)).unwrap_err().detail.contains("too large"));
    }
}
