use baton_model::Millis;
use leptos::prelude::*;

use crate::data::Browser;

/// How long ago, with the exact local time on hover.
#[component]
pub fn Ago(at: Millis) -> impl IntoView {
    let browser = expect_context::<Browser>();
    let words = move || age(browser, at).map_or("just now".to_owned(), |age| age + " ago");
    view! { <time title=move || browser.exact(at)>{words}</time> }
}

/// How long something has been as it is.
#[component]
pub fn Since(at: Millis) -> impl IntoView {
    let browser = expect_context::<Browser>();
    let words = move || age(browser, at).unwrap_or_else(|| "< 1 min".to_owned());
    view! { <time title=move || browser.exact(at).map(|time| format!("Since {time}"))>{words}</time> }
}

/// Absent within the first minute.
fn age(browser: Browser, at: Millis) -> Option<String> {
    match (browser.now.get() - at) / 60_000 {
        ..1 => None,
        minutes @ ..60 => Some(format!("{minutes} min")),
        minutes @ ..2880 => Some(format!("{} h", minutes / 60)),
        minutes => Some(format!("{} days", minutes / 1440)),
    }
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}
