//! Reads the values of options.

use baton_model::Millis;
use baton_model::message::Priority;

pub fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("a name must not be empty")
}

pub fn positive(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&number| number > 0).ok_or("it must be a positive integer")
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_usable = |seconds: &f64| (0.0..1e15).contains(seconds);
    text.parse().ok().filter(is_usable).ok_or("it must be a finite, non-negative number of seconds")
}

/// Seconds since the Unix epoch.
pub fn moment(text: &str) -> Result<Millis, &'static str> {
    // Nudged, so that a time that we printed reads back as the same millisecond.
    seconds(text).map(|seconds| (seconds * 1000.0 + 0.001).floor() as Millis)
}

pub fn priority(text: &str) -> Result<Priority, &'static str> {
    let by_number = text.parse().ok().and_then(Priority::from_number);
    by_number
        .or_else(|| text.parse().ok())
        .ok_or("it must be 1 (urgent), 2 (high), 3 (normal) or 4 (low)")
}
