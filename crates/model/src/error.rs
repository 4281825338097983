use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The one error type of the engine, the HTTP API and their clients.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    /// What happened and, where there is one, the way out. Shown to people as it is.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    TooMany,
    /// Not the caller's fault: the database, the disk, git or the network failed.
    Unavailable,
}

impl Code {
    pub const fn http_status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::TooMany => 429,
            Self::Unavailable => 503,
        }
    }
}

impl Error {
    pub fn new(code: Code, detail: impl ToString) -> Self {
        Self { code, detail: detail.to_string() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(Code::Invalid, detail)
    }

    pub fn forbidden(detail: impl ToString) -> Self {
        Self::new(Code::Forbidden, detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(Code::NotFound, detail)
    }

    pub fn conflict(detail: impl ToString) -> Self {
        Self::new(Code::Conflict, detail)
    }

    pub fn unavailable(detail: impl ToString) -> Self {
        Self::new(Code::Unavailable, detail)
    }

    pub fn unauthenticated(detail: impl ToString) -> Self {
        Self::new(Code::Unauthenticated, detail)
    }

    /// Blames the request, unless the failure is Baton's own, whose text is not for every caller.
    pub fn into_invalid(self) -> Self {
        if self.code == Code::Unavailable { self } else { Self::invalid(self.detail) }
    }

    /// A name that matches nothing, with the names that would have.
    pub fn unknown(noun: &str, name: &str, known: &[impl AsRef<str>]) -> Self {
        const LISTED: usize = 50;
        let mut names: Vec<&str> = known.iter().take(LISTED).map(AsRef::as_ref).collect();
        if known.len() > LISTED {
            names.push("…");
        }
        let hint = match names.is_empty() {
            true => "there are none yet".to_owned(),
            false => format!("choose from: {}", names.join(", ")),
        };
        Self::not_found(format!("no {noun} named '{name}'; {hint}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_of_batons_own_is_never_blamed_on_the_request() {
        assert_eq!(Error::not_found("no team").into_invalid(), Error::invalid("no team"));
        assert_eq!(Error::unavailable("no disk").into_invalid(), Error::unavailable("no disk"));
    }
}
