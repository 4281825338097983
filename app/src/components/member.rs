use baton_model::access::{BATON, OWNER, WATCHDOG};
use icondata_lu::LuUser;
use leptos::prelude::*;

use crate::data::Reader;

use super::Icon;

const COLOURS: u32 = 10;

/// A member's initials on its colour. Both come from the name alone, so they match everywhere.
#[component]
pub fn Mark(#[prop(into)] name: String) -> impl IntoView {
    let (class, content) = match name.as_str() {
        OWNER => ("mark mark-owner".to_owned(), view! { <Icon icon=LuUser /> }.into_any()),
        BATON | WATCHDOG => ("mark mark-baton".to_owned(), ().into_any()),
        _ => {
            // FNV-1a: unlike the standard hasher, it is the same on the server and in the browser.
            let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
            let hash = name.bytes().fold(0x811c_9dc5, mix) >> 8;
            let words = name.split(['-', '_', ' ']).filter_map(|word| word.chars().next());
            let initials: String = words.take(2).flat_map(char::to_uppercase).collect();
            (format!("mark mark-{}", hash % COLOURS), initials.into_any())
        }
    };
    view! {
        <span class=class aria-hidden="true">
            {content}
        </span>
    }
}

#[component]
pub fn MemberName(#[prop(into)] name: String) -> impl IntoView {
    view! {
        <span class="member">
            <Mark name=name.clone() />
            <span>{display_name(&name).to_owned()}</span>
        </span>
    }
}

pub fn display_name(name: &str) -> &str {
    match name {
        _ if name == Reader::name() => "You",
        OWNER => "Owner",
        BATON => "Baton",
        WATCHDOG => "Watchdog",
        member => member,
    }
}
