use baton_cli::local::{LogFormat, LogLevel};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// To stderr. Libraries say only what is wrong, since their details can hold tokens.
pub fn start(format: LogFormat, level: LogLevel) {
    let level = match level {
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    let wanted = Targets::new().with_default(Level::WARN).with_target("baton", level);
    let logs = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_ansi(false)
        // A line that a full disk refuses would be reported to the same file, by a call that panics.
        .log_internal_errors(false)
        .with_writer(std::io::stderr);
    match format {
        LogFormat::Text => logs.finish().with(wanted).init(),
        LogFormat::Json => logs.json().flatten_event(true).finish().with(wanted).init(),
    }
}
