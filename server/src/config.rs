//! A server's settings: its options, then its variables, then its configuration file.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use baton_cli::home::Home;
use baton_cli::local::Settings;
use serde_saphyr::UserMessageFormatter;

use crate::guard::is_loopback;

const FILE: &str = "baton.yaml";
const LARGEST: u64 = 1 << 20;

/// `given` already has the variables. Also returns the file, if there is one.
pub fn complete(
    home: &Home,
    file: Option<PathBuf>,
    given: Settings,
) -> Result<(Settings, Option<PathBuf>)> {
    let file = file
        .or_else(|| Some(home.0.join(FILE)).filter(|it| it.exists()))
        .map(std::path::absolute)
        .transpose()?;
    let mut settings = given;
    if let Some(file) = &file {
        let read = || {
            ensure!(std::fs::metadata(file)?.len() <= LARGEST, "it is over {LARGEST} bytes");
            let text = baton_model::text::normalize(&std::fs::read_to_string(file)?);
            // Not with the lines around it, which may hold a password.
            let parsed = serde_saphyr::from_str::<Option<Settings>>(&text).map_err(|error| {
                let problem = error.without_snippet().render_with_formatter(&UserMessageFormatter);
                let line = error.location().and_then(|it| text.lines().nth(it.line() as usize - 1));
                match line.and_then(|it| it.split_once(':')) {
                    Some((key, _)) => anyhow!("{}: {problem}", key.trim()),
                    None => anyhow!(problem),
                }
            })?;
            Ok(parsed.unwrap_or_default())
        };
        let mut written = read().with_context(|| format!("cannot use {}", file.display()))?;
        for path in [&mut written.tls_cert, &mut written.tls_key].into_iter().flatten() {
            *path = file.with_file_name("").join(&*path);
        }
        settings = settings.or(written);
    }
    settings.public_url = settings.public_url.as_deref().map(public_url).transpose()?;
    check(&settings).map(|()| (settings, file))
}

/// As a browser names it in `Origin`.
fn public_url(given: &str) -> Result<String> {
    let url = secure_url(given)?;
    ensure!(
        baton_a2a::parse(given)?.path() == "/",
        "the public URL cannot have a path; give Baton a host name of its own"
    );
    Ok(url)
}

/// The origin of an address that tokens can be sent to.
pub fn secure_url(given: &str) -> Result<String> {
    let origin = baton_a2a::origin(given)?;
    let is_safe = origin.strip_prefix("http://").is_none_or(is_loopback);
    ensure!(is_safe, "{origin} would carry tokens in the clear; use https://");
    Ok(origin)
}

fn check(settings: &Settings) -> Result<()> {
    let Settings { listen, public_url, tls_cert, tls_key, oidc_issuer, oidc_client_id, .. } =
        settings;
    let is_https = public_url.as_ref().is_some_and(|it| it.starts_with("https://"));
    ensure!(tls_cert.is_some() == tls_key.is_some(), "give both tls_cert and tls_key");
    ensure!(
        is_https || tls_cert.is_none(),
        "TLS needs --public-url https://HOST, the name on the certificate"
    );
    ensure!(
        is_https || listen.is_none_or(|it| it.ip().is_loopback()),
        "Baton listens on loopback only, unless you give it --public-url https://HOST, with either --tls-cert and --tls-key or a reverse proxy in front"
    );
    ensure!(
        oidc_issuer.is_some() == oidc_client_id.is_some(),
        "give both oidc_issuer and oidc_client_id"
    );
    oidc_issuer.as_deref().map(secure_url).transpose().map(drop)
}
