//! Errors as RFC 9457 problem details.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use baton_model::Error;
use baton_model::error::Code;
use schemars::JsonSchema;
use serde::Serialize;

pub const PROBLEM_TYPE: &str = "application/problem+json";

/// What went wrong.
#[derive(Serialize, JsonSchema)]
pub struct Details {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    code: Code,
}

pub struct Problem(pub Error);

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl Problem {
    pub fn with_status(self, status: StatusCode) -> Response {
        let Error { code, detail } = self.0;
        let title = status.canonical_reason().unwrap_or_default();
        let body = Details { r#type: "about:blank", title, status: status.as_u16(), detail, code };
        let mut response =
            (status, [(header::CONTENT_TYPE, PROBLEM_TYPE)], Json(body)).into_response();
        if code == Code::Unauthenticated {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        if self.0.code == Code::Unavailable {
            tracing::error!("{}", self.0);
        }
        let status = StatusCode::from_u16(self.0.code.http_status());
        self.with_status(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR))
    }
}
