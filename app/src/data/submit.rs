use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::api::post;

/// The state of one form's requests.
#[derive(Clone, Copy, Default)]
pub struct Submit {
    pub pending: RwSignal<bool>,
    pub error: RwSignal<Option<String>>,
}

impl Submit {
    /// Does nothing while an earlier request is pending, so a double click acts once.
    pub fn post<T: DeserializeOwned + 'static>(
        self,
        path: String,
        body: &impl Serialize,
        then: impl FnOnce(T) + 'static,
    ) {
        if self.pending.get_untracked() {
            return;
        }
        self.pending.set(true);
        self.error.set(None);
        let reply = post(path, body);
        spawn_local(async move {
            let reply = reply.await;
            // The form may have gone meanwhile.
            if self.pending.try_set(false).is_none() {
                match reply {
                    Ok(reply) => then(reply),
                    Err(error) => self.error.set(Some(error.detail)),
                }
            }
        });
    }
}
