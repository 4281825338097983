//! The team's file, in step with the canvas in both directions.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::import::Upload;
use baton_model::paths;
use baton_model::team::{Team, TeamDraft};
use gloo_timers::future::TimeoutFuture;
use icondata_lu::LuDownload;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::design::Design;
use crate::components::{FilePicker, Icon};
use crate::data::{Draft, Submit, draft, post};
use crate::screens::route;

const TYPING_PAUSE_MILLIS: u32 = 150;
const LARGEST_FILE: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Yaml {
    design: Design,
    address: StoredValue<String>,
    text: RwSignal<String>,
    /// The team that the text stands for, if that is known.
    meaning: RwSignal<Option<Team>>,
    /// The text, until the team has been read from it.
    unread: Draft<Option<String>>,
    problem: RwSignal<Option<String>>,
    /// Counts the changes on either side. The answer to an earlier one is dropped.
    change: StoredValue<u64>,
}

impl Yaml {
    pub fn follow(key: &str, design: Design) -> Self {
        let (text, meaning, problem, change) = Default::default();
        let yaml = Self {
            design,
            address: StoredValue::new(route("team-drafts")),
            text,
            meaning,
            unread: draft(format!("{key} yaml"), None),
            problem,
            change,
        };
        Effect::new(move |ran_before: Option<()>| {
            let team = design.finished();
            if let (None, Some(text)) = (ran_before, yaml.unread.value.get_untracked()) {
                yaml.read(text);
            } else if yaml.meaning.read_untracked().as_ref() != Some(&team) {
                yaml.meaning.set(None);
                yaml.convert(TeamDraft { team: Some(team), yaml: None });
            }
        });
        yaml
    }

    fn read(self, text: String) {
        self.text.set(text.clone());
        self.unread.value.set(Some(text.clone()));
        self.convert(TeamDraft { team: None, yaml: Some(text) });
    }

    fn convert(self, draft: TeamDraft) {
        self.change.update_value(|it| *it += 1);
        let (change, address) = (self.change.get_value(), self.address.get_value());
        let is_latest = move || self.change.try_get_value() == Some(change);
        spawn_local(async move {
            TimeoutFuture::new(TYPING_PAUSE_MILLIS).await;
            let answer =
                if is_latest() { post::<TeamDraft>(address, &draft).await } else { return };
            if !is_latest() {
                return;
            }
            self.problem.set(answer.as_ref().err().map(ToString::to_string));
            let Ok(TeamDraft { team: Some(team), yaml: Some(text) }) = answer else { return };
            match draft.yaml {
                Some(_) => self.design.team.set(team),
                None => self.text.set(text),
            }
            self.meaning.set(Some(untrack(|| self.design.finished())));
            self.discard();
        });
    }

    pub fn discard(self) {
        self.unread.discard();
    }

    /// Why the team is not yet what the text says.
    pub fn obstacle(self) -> Option<String> {
        let waiting = || "The YAML is still being read. Try again.".to_owned();
        self.unread
            .value
            .read_untracked()
            .is_some()
            .then(|| self.problem.get_untracked().unwrap_or_else(waiting))
    }

    pub fn view(self, submit: Submit) -> AnyView {
        let import = move |files: Vec<Upload>| {
            let bytes = files
                .first()
                .and_then(|file| BASE64_STANDARD.decode(&file.base64).ok())
                .unwrap_or_default();
            match String::from_utf8(bytes) {
                Ok(text) => self.read(text),
                Err(_) => submit
                    .error
                    .set(Some("That file is not UTF-8 text. Save it as UTF-8.".to_owned())),
            }
        };
        let file = move || {
            self.meaning
                .read()
                .is_some()
                .then(|| format!("data:application/yaml,{}", paths::encode(&self.text.read())))
        };
        // Or the canvas's answer would land among what is being typed.
        let is_being_written = move || {
            self.meaning.read().is_none()
                && self.unread.value.read().is_none()
                && self.problem.read().is_none()
        };
        view! {
            <textarea
                class="mono"
                aria-label="YAML"
                rows="24"
                spellcheck="false"
                wrap="off"
                readonly=is_being_written
                prop:value=self.text
                on:input:target=move |event| self.read(event.target().value())
            />
            {move || {
                self.problem
                    .get()
                    .map(|problem| {
                        view! {
                            <p class="form-error sentence mono" role="status">
                                {problem}
                            </p>
                        }
                    })
            }}
            <div class="actions">
                <FilePicker label="Import" most=LARGEST_FILE submit on_pick=import />
                <a
                    class="button"
                    href=file
                    download=move || format!("{}.yaml", self.design.team.read().name)
                >
                    <Icon icon=LuDownload />
                    "Export"
                </a>
            </div>
        }
        .into_any()
    }
}
