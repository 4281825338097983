//! GitHub's REST API, through the user's own `gh`, which holds their sign-in.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use baton_model::github::Remote;
use baton_model::text::headline;
use baton_model::{Error, Result};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::process::Launcher;
use crate::process::keeper::CANNOT_START;

/// How long one call waits out rate limits. That on searches is by the minute.
const PATIENCE: Duration = Duration::from_secs(90);
const MOST_PAGES: usize = 30;
/// What GitHub asks for where a refusal names no time.
const USUAL_WAIT: u64 = 60;
const LONGEST_WAIT: u64 = 3600;

/// Shared by all of a project's callers. GitHub asks for one request at a time, and for none until
/// a rate limit is over.
#[derive(Clone, Default)]
pub struct Turn(Arc<Mutex<Option<Instant>>>);

pub struct GitHub {
    turn: Turn,
    launcher: Launcher,
    pub remote: Remote,
    /// By address. Asking whether these have changed is free.
    known: HashMap<String, Reply>,
}

#[derive(Clone)]
struct Reply {
    status: u16,
    headers: HashMap<String, String>,
    body: String,
}

impl Reply {
    fn parse(printed: &str) -> Option<Self> {
        let (head, body) = printed.split_once("\n\n").unwrap_or((printed, ""));
        let mut lines = head.lines();
        let status = lines.next()?.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse().ok()?;
        let header = |line: &str| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        Some(Self { status, headers: lines.filter_map(header).collect(), body: body.to_owned() })
    }

    fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.body)
            .map_err(|error| Error::unavailable(format!("GitHub's answer is not JSON: {error}")))
    }

    /// How long to wait, if it is a rate limit's refusal.
    fn wait(&self) -> Option<Duration> {
        let number = |name: &str| self.headers.get(name)?.parse::<u64>().ok();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let seconds = number("retry-after").or(reset.map(|time| time.saturating_sub(now) + 1));
        let seconds = seconds.or(self.body.contains("rate limit").then_some(USUAL_WAIT))?;
        matches!(self.status, 403 | 429)
            .then(|| Duration::from_secs(seconds.clamp(1, LONGEST_WAIT)))
    }

    fn next_page(&self) -> Option<String> {
        let link = self.headers.get("link")?.split('<').find(|it| it.contains(r#"rel="next""#))?;
        Some(link.split_once('>')?.0.to_owned())
    }
}

impl GitHub {
    pub fn new(turn: Turn, launcher: Launcher, remote: Remote) -> Self {
        Self { turn, launcher, remote, known: HashMap::new() }
    }

    /// The address of something in the repository.
    pub fn within(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.remote.repository)
    }

    pub async fn get(&mut self, address: &str) -> Result<Value> {
        self.call("GET", address, None).await?.json()
    }

    pub async fn text(&mut self, address: &str) -> Result<String> {
        Ok(self.call("GET", address, None).await?.body)
    }

    pub async fn send(&mut self, method: &str, address: &str, body: &Value) -> Result<Value> {
        self.call(method, address, Some(body)).await?.json()
    }

    /// Each page of a list.
    pub async fn pages(&mut self, address: &str) -> Result<Vec<Value>> {
        let joint = if address.contains('?') { '&' } else { '?' };
        let (mut next, mut pages) = (Some(format!("{address}{joint}per_page=100")), Vec::new());
        while let Some(page) = next {
            if pages.len() == MOST_PAGES {
                return Err(Error::invalid(format!(
                    "GitHub's list at {address} has over {MOST_PAGES} pages"
                )));
            }
            let reply = self.call("GET", &page, None).await?;
            next = reply.next_page();
            pages.push(reply.json()?);
        }
        Ok(pages)
    }

    /// The items of a list: each page, or the field of each that is named.
    pub async fn list(&mut self, address: &str, field: Option<&str>) -> Result<Vec<Value>> {
        let items = |page: Value| field.map_or(&page, |it| &page[it]).as_array().cloned();
        Ok(self.pages(address).await?.into_iter().filter_map(items).flatten().collect())
    }

    async fn call(&mut self, method: &str, address: &str, body: Option<&Value>) -> Result<Reply> {
        let give_up_at = Instant::now() + PATIENCE;
        let reply = loop {
            let mut limited_until = self.turn.0.lock().await;
            match limited_until.filter(|&time| time > Instant::now()) {
                Some(time) if time > give_up_at => {
                    let minutes = (time - Instant::now()).as_secs().div_ceil(60);
                    return Err(Error::unavailable(format!(
                        "GitHub's rate limit is used up; try again in {minutes} min"
                    )));
                }
                Some(time) => {
                    drop(limited_until);
                    tokio::time::sleep_until(time).await;
                }
                None => {
                    let reply = self.ask(method, address, body).await?;
                    let Some(wait) = reply.wait() else { break reply };
                    *limited_until = Some(Instant::now() + wait);
                }
            }
        };
        match (reply.status, self.known.get(address)) {
            (304, Some(known)) => Ok(known.clone()),
            (200..300, _) => {
                if body.is_none() && reply.headers.contains_key("etag") {
                    self.known.insert(address.to_owned(), reply.clone());
                }
                Ok(reply)
            }
            (status, _) => {
                let problem = reply.json().unwrap_or_default();
                let said = [&problem["message"], &problem["errors"][0]["message"]];
                let said = Vec::from_iter(said.into_iter().filter_map(Value::as_str)).join(": ");
                let remedy = if status == 401 { "; run `gh auth login`" } else { "" };
                let detail = format!("GitHub answered {status}: {}{remedy}", headline(&said, 300));
                Err(if status < 500 { Error::invalid(detail) } else { Error::unavailable(detail) })
            }
        }
    }

    async fn ask(&self, method: &str, address: &str, body: Option<&Value>) -> Result<Reply> {
        let etag = self
            .known
            .get(address)
            .filter(|_| body.is_none())
            .and_then(|it| it.headers.get("etag"));
        let condition = etag.map(|etag| format!("--header=If-None-Match: {etag}"));
        let mut command =
            vec!["gh", "api", "--include", "--hostname", &self.remote.host, "--method", method];
        command.extend(condition.as_deref().into_iter().chain(body.map(|_| "--input=-")));
        command.extend(["--", address]);
        let input = body.map(Value::to_string).unwrap_or_default();
        let (code, printed, complaints) =
            self.launcher.capture(Path::new("/"), &command, &input).await?;
        Reply::parse(&printed).ok_or_else(|| match code {
            CANNOT_START => {
                Error::invalid("GitHub's `gh` is not installed; see https://cli.github.com")
            }
            _ => Error::unavailable(format!("gh: {}", baton_model::text::one_line(&complaints))),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_body_is_never_taken_for_headers(status in 100..600_u16, body in "([a:\n]|ETag: b|HTTP/2 200){0,12}") {
            let reply = Reply::parse(&format!("HTTP/2.0 {status} OK\nETag: \"a:1\"\n\n{body}")).unwrap();
            prop_assert_eq!((reply.status, reply.body), (status, body));
            prop_assert_eq!(reply.headers, HashMap::from([("etag".to_owned(), "\"a:1\"".to_owned())]));
        }
    }
}
