//! What only a running browser has: a ticking clock, and somewhere to keep drafts.

use std::time::{Duration, SystemTime};

use baton_model::Millis;
use leptos::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy)]
pub struct Browser {
    /// False until the page can respond.
    pub ready: RwSignal<bool>,
    pub now: RwSignal<Millis>,
}

pub fn provide_browser() {
    let browser = Browser { ready: RwSignal::new(false), now: RwSignal::new(now()) };
    Effect::new(move || {
        browser.ready.set(true);
        set_interval(move || browser.now.set(now()), Duration::from_secs(20));
    });
    provide_context(browser);
}

fn now() -> Millis {
    match cfg!(target_arch = "wasm32") {
        true => js_sys::Date::now() as Millis,
        false => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis,
    }
}

/// A form's value that outlasts a reload or a visit to another page, for as long as the tab does.
pub struct Draft<T: 'static> {
    pub value: RwSignal<T>,
    key: StoredValue<String>,
    blank: StoredValue<T>,
}

impl<T> Clone for Draft<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Draft<T> {}

pub fn draft<T>(key: String, blank: T) -> Draft<T>
where
    T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync,
{
    let value = RwSignal::new(blank.clone());
    let draft = Draft { value, key: StoredValue::new(key), blank: StoredValue::new(blank) };
    Effect::new(move |ran_before: Option<()>| {
        if ran_before.is_none() {
            let saved = storage().and_then(|it| it.get_item(&draft.key.get_value()).ok()?);
            if let Some(saved) = saved.and_then(|json| serde_json::from_str(&json).ok()) {
                value.set(saved);
            }
        }
        draft.save();
    });
    draft
}

impl<T: Clone + PartialEq + Serialize + Send + Sync> Draft<T> {
    /// Takes effect at once, since the form may be about to go.
    pub fn discard(self) {
        if let Some(blank) = self.blank.try_get_value() {
            self.value.set(blank);
            untrack(|| self.save());
        }
    }

    /// Storage may be full or turned off, in which case the draft lasts as long as the page.
    fn save(self) -> Option<()> {
        let (value, key) = (self.value.read(), self.key.get_value());
        match *value == *self.blank.read_value() {
            true => storage()?.remove_item(&key).ok(),
            false => storage()?.set_item(&key, &serde_json::to_string(&*value).ok()?).ok(),
        }
    }
}

fn storage() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}
