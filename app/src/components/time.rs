use baton_model::Millis;
use leptos::prelude::*;

use crate::data::Browser;

/// How long ago, with the exact local time on hover.
#[component]
pub fn Ago(at: Millis) -> impl IntoView {
    let browser @ Browser { now, .. } = expect_context();
    let exact = move || browser.exact(at);
    let relative = move || match (now.get() - at) / 60_000 {
        ..1 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    };
    view! { <time title=exact>{relative}</time> }
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}
