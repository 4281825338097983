//! The few things that have to be done to the page itself.

use leptos::ev::EventDescriptor;
use leptos::html::Div;
use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;
use leptos::wasm_bindgen::closure::Closure;
use send_wrapper::SendWrapper;
use web_sys::{
    Element, HtmlElement, IntersectionObserver, IntersectionObserverEntry, IntersectionObserverInit,
};

/// To the next or the previous of those that match and can be seen.
pub fn move_focus(within: &Element, selector: &str, is_forward: bool) -> Option<()> {
    let found = within.query_selector_all(selector).ok()?;
    let all = (0..found.length()).filter_map(|at| found.get(at)?.dyn_into::<HtmlElement>().ok());
    let all: Vec<HtmlElement> = all.filter(|it| it.offset_parent().is_some()).collect();
    let active = document().active_element();
    let next = match all.iter().position(|it| active.as_ref() == Some(it)) {
        Some(at) if is_forward => at + 1,
        Some(at) => at.checked_sub(1)?,
        None => 0,
    };
    all.get(next)?.focus().ok()
}

/// Once the page has been redrawn.
pub fn focus(selector: String) {
    request_animation_frame(move || {
        if let Some(found) = document().query_selector(&selector).ok().flatten() {
            let _ = found.unchecked_into::<HtmlElement>().focus();
        }
    });
}

pub fn scroll_to(id: &str) {
    document().get_element_by_id(id).inspect(|it| it.scroll_into_view());
}

/// The field that keys now go into.
pub fn typing_in() -> Option<Element> {
    const FIELDS: &str =
        "textarea, select, input:not([type=checkbox], [type=radio], [type=range], [type=file])";
    document().active_element().filter(|it| it.matches(FIELDS) == Ok(true))
}

/// Sets `is_near` once the element comes within a screen or two of being seen.
pub fn watch_approach(element: NodeRef<Div>, is_near: RwSignal<bool>) {
    Effect::new(move |_| {
        let element = element.get().filter(|_| !is_near.get())?;
        let seen = Closure::<dyn Fn(Vec<IntersectionObserverEntry>)>::new(
            move |entries: Vec<IntersectionObserverEntry>| {
                if entries.iter().any(IntersectionObserverEntry::is_intersecting) {
                    is_near.try_set(true);
                }
            },
        );
        let options = IntersectionObserverInit::new();
        options.set_root_margin("150%");
        let observer =
            IntersectionObserver::new_with_options(seen.as_ref().unchecked_ref(), &options).ok()?;
        observer.observe(&element);
        let kept = SendWrapper::new((observer, seen));
        on_cleanup(move || kept.0.disconnect());
        Some(())
    });
}

/// In the browser, for as long as the view lasts.
pub fn every(millis: u64, act: impl Fn() + Copy + 'static) {
    Effect::new(move || {
        let ticking = set_interval_with_handle(act, std::time::Duration::from_millis(millis));
        on_cleanup(move || ticking.into_iter().for_each(|it| it.clear()));
    });
}

/// On the whole window, for as long as the view lasts.
pub fn listen<E: EventDescriptor<EventType: JsCast> + 'static>(
    event: E,
    handle: impl Fn(E::EventType) + Copy + 'static,
) {
    Effect::new(move || {
        let listening = window_event_listener(event.clone(), handle);
        on_cleanup(move || listening.remove());
    });
}

pub fn confirm(question: &str) -> bool {
    window().confirm_with_message(question) == Ok(true)
}
