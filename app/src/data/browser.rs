//! What only a running browser has: a ticking clock, and somewhere to keep drafts.

use std::time::{Duration, SystemTime};

use baton_model::Millis;
use leptos::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::components::listen;

#[derive(Clone, Copy)]
pub struct Browser {
    /// False until the page can respond.
    pub ready: RwSignal<bool>,
    pub now: RwSignal<Millis>,
}

impl Browser {
    /// In the browser's own time zone, once there is one.
    pub fn exact(self, time: Millis) -> Option<String> {
        self.ready.get().then(|| js_sys::Date::new(&(time as f64).into()).to_string().into())
    }
}

/// Whom the page is for: an account, or the owner. The server says, and writes it into the page.
#[derive(Clone)]
pub struct Reader(pub String);

impl Reader {
    pub fn name() -> String {
        let name = match cfg!(target_arch = "wasm32") {
            true => document().document_element().and_then(|it| it.get_attribute("data-reader")),
            false => use_context::<Self>().map(|it| it.0),
        };
        name.unwrap_or_else(|| baton_model::access::OWNER.to_owned())
    }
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

/// A form's value that outlasts a reload or a visit to another page.
pub struct Draft<T: 'static> {
    pub value: RwSignal<T>,
    key: StoredValue<String>,
    blank: StoredValue<T>,
    /// What this tab last read from storage, or wrote there.
    known: StoredValue<T>,
    outlasts_tab: bool,
}

impl<T> Clone for Draft<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Draft<T> {}

pub trait Drafted:
    Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
}
impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static> Drafted for T {}

/// For as long as the tab is open.
pub fn draft<T: Drafted>(key: String, blank: T) -> Draft<T> {
    kept(key, blank, false)
}

/// For longer writing, which a closed tab must not lose.
pub fn lasting_draft<T: Drafted>(key: String, blank: T) -> Draft<T> {
    kept(key, blank, true)
}

fn kept<T: Drafted>(key: String, blank: T, outlasts_tab: bool) -> Draft<T> {
    let value = RwSignal::new(blank.clone());
    let [blank, known] = [blank.clone(), blank].map(StoredValue::new);
    let draft = Draft { value, key: StoredValue::new(key), blank, known, outlasts_tab };
    Effect::new(move |ran_before: Option<()>| {
        if let Some(saved) = ran_before.is_none().then(|| draft.saved()).flatten() {
            draft.adopt(saved);
        }
        draft.save();
    });
    // Or else each tab would write over what the other has added.
    listen(leptos::ev::storage, move |event| {
        if outlasts_tab && event.key() == Some(draft.key.get_value()) {
            draft.adopt(draft.saved().unwrap_or_else(|| draft.blank.get_value()));
        }
    });
    draft
}

impl<T: Drafted> Draft<T> {
    /// One of its fields, as an input's value and the way to set it.
    pub fn field<F: Drafted>(self, field: fn(&mut T) -> &mut F) -> (Signal<F>, Callback<(F,)>) {
        let set = move |new: F| self.value.update(|all| *field(all) = new);
        (Signal::derive(move || field(&mut self.value.get()).clone()), set.into())
    }

    /// Takes effect at once, since the form may be about to go.
    pub fn discard(self) {
        if let Some(blank) = self.blank.try_get_value() {
            self.value.set(blank);
            untrack(|| self.save());
        }
    }

    fn adopt(self, saved: T) {
        self.known.set_value(saved.clone());
        self.value.set(saved);
    }

    fn saved(self) -> Option<T> {
        serde_json::from_str(&self.storage()?.get_item(&self.key.get_value()).ok()??).ok()
    }

    /// Storage may be full or turned off, in which case the draft lasts as long as the page.
    fn save(self) -> Option<()> {
        let (value, key) = (self.value.read(), self.key.get_value());
        // Writing back what another tab wrote would undo what it has typed since.
        if *value == *self.known.read_value() {
            return Some(());
        }
        self.known.set_value(value.clone());
        match *value == *self.blank.read_value() {
            true => self.storage()?.remove_item(&key).ok(),
            false => self.storage()?.set_item(&key, &serde_json::to_string(&*value).ok()?).ok(),
        }
    }

    fn storage(self) -> Option<web_sys::Storage> {
        if self.outlasts_tab { window().local_storage() } else { window().session_storage() }
            .ok()?
    }
}
