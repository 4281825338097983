//! The commands that are no client of a server. The binary performs them, since it has the engine.

use std::net::SocketAddr;
use std::num::{NonZeroU8, NonZeroU16};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Deserialize;

use crate::output::Output;

pub enum Local {
    Serve(Box<Serve>),
    Runner(Runner),
    Restore(Restore, Output),
    Move(Move, Output),
}

#[derive(Args, Default)]
pub struct Serve {
    /// A YAML file with any of these options, such as `public_url` [default: baton.yaml in the data folder]
    #[arg(long, value_name = "FILE", env = "BATON_CONFIG")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// Go on without the secrets, peers and webhooks in Postgres whose secrets.key is lost
    #[arg(long)]
    pub new_key: bool,
    /// Started by another command: detach, and exit after a long idle spell
    #[arg(long, hide = true)]
    pub background: bool,
    /// Nobody chose any options, so use the port and database of the last server here.
    #[arg(skip)]
    pub as_before: bool,
    #[arg(skip)]
    pub json: bool,
}

#[derive(Clone, Copy, Default, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    #[default]
    Warn,
    Info,
    Debug,
}

/// Each is an option, a variable and a key of the file.
macro_rules! settings {
    ($($(#[$meta:meta])* $name:ident: $type:ty = $variable:literal,)+) => {
        #[derive(Args, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[command(about = None, long_about = None)]
        pub struct Settings {
            $($(#[$meta])* #[arg(long, env = $variable, hide_env_values = true)] pub $name: Option<$type>,)+
        }

        impl Settings {
            pub fn or(self, other: Self) -> Self {
                Self { $($name: self.$name.or(other.$name),)+ }
            }
        }
    };
}

settings! {
    /// Port 0 picks a free one. Any but loopback needs --public-url [default: 127.0.0.1:7420]
    #[arg(value_name = "ADDR")]
    listen: SocketAddr = "BATON_LISTEN",
    /// A postgres:// or sqlite:// URL [default: a SQLite file in the data folder]
    #[arg(value_name = "URL")]
    database: String = "BATON_DATABASE",
    /// Where people reach it, such as https://baton.example.com
    #[arg(value_name = "URL")]
    public_url: String = "BATON_PUBLIC_URL",
    /// A certificate chain in PEM, to serve TLS with no proxy in front
    #[arg(value_name = "FILE")]
    tls_cert: PathBuf = "BATON_TLS_CERT",
    /// Its key
    #[arg(value_name = "FILE")]
    tls_key: PathBuf = "BATON_TLS_KEY",
    /// An OpenID Connect provider, for single sign-on
    #[arg(value_name = "URL")]
    oidc_issuer: String = "BATON_OIDC_ISSUER",
    /// What that provider calls Baton
    #[arg(value_name = "ID")]
    oidc_client_id: String = "BATON_OIDC_CLIENT_ID",
    /// Others on this machine can see options, so give it in the file or the variable
    #[arg(value_name = "SECRET")]
    oidc_client_secret: String = "BATON_OIDC_CLIENT_SECRET",
    /// Believe an email address of which the provider does not say whether it is verified
    #[arg(value_name = "true|false")]
    oidc_trust_email: bool = "BATON_OIDC_TRUST_EMAIL",
    /// How many attempts work at once on this server, not counting subtasks [default: 8]
    #[arg(value_name = "N")]
    parallel: NonZeroU8 = "BATON_PARALLEL",
    /// How many sets of checks run at once [default: 4]
    #[arg(value_name = "N")]
    parallel_checks: NonZeroU8 = "BATON_PARALLEL_CHECKS",
    /// How long a server may be silent before another takes over. A runner gets four times that [default: 15]
    #[arg(value_name = "N")]
    lease_seconds: NonZeroU16 = "BATON_LEASE_SECONDS",
    /// [default: text]
    #[arg(value_name = "FORMAT")]
    log_format: LogFormat = "BATON_LOG_FORMAT",
    /// With debug, a line for each request [default: warn]
    #[arg(value_name = "LEVEL")]
    log_level: LogLevel = "BATON_LOG_LEVEL",
}

#[derive(Args)]
#[group(id = "options")]
pub struct Runner {
    /// The server, or its load balancer
    #[arg(long, env = "BATON_URL")]
    pub url: Option<String>,
    /// Holds its token [default: the variable BATON_TOKEN]
    #[arg(long, value_name = "FILE", env = "BATON_TOKEN_FILE")]
    pub token_file: Option<PathBuf>,
    /// What members can ask for with `runs_on`
    #[arg(long = "label", value_name = "LABEL", env = "BATON_LABELS")]
    pub labels: Vec<String>,
    /// How many attempts it works on at once, not counting subtasks [default: 4]
    #[arg(long, value_name = "N", env = "BATON_CAPACITY")]
    pub capacity: Option<u32>,
    /// [default: text]
    #[arg(long, value_name = "FORMAT", env = "BATON_LOG_FORMAT")]
    pub log_format: Option<LogFormat>,
}

#[derive(Args)]
pub struct Restore {
    pub file: PathBuf,
    /// [default: the one that the server here uses]
    #[arg(long, value_name = "URL")]
    pub database: Option<String>,
    /// The server's configuration file
    #[arg(long, value_name = "FILE", env = "BATON_CONFIG")]
    pub config: Option<PathBuf>,
    /// Back up what the database has, and replace it
    #[arg(long)]
    pub replace: bool,
}

#[derive(Args)]
pub struct Move {
    /// A postgres:// or sqlite:// URL
    #[arg(value_name = "URL")]
    pub to: String,
    /// The server's configuration file
    #[arg(long, value_name = "FILE", env = "BATON_CONFIG")]
    pub config: Option<PathBuf>,
    /// Back up what that database has, and replace it
    #[arg(long)]
    pub replace: bool,
}
