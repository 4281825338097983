//! Hides a project's secrets in text, before that is stored.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use baton_model::{Error, Result};
use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Scope;
use crate::store::Db;

/// Hiding anything shorter would garble ordinary text.
pub(super) const SHORTEST: usize = 8;

pub(crate) struct Masks {
    known: BTreeSet<(String, String)>,
    /// With the name of the secret that each pattern is of.
    patterns: Option<(AhoCorasick, Vec<String>)>,
}

impl Masks {
    fn new(known: BTreeSet<(String, String)>) -> Result<Arc<Self>> {
        let mut all = Vec::new();
        for (name, value) in &known {
            // Output comes a line at a time, and tools' input as JSON.
            let quoted = Value::from(value.as_str()).to_string();
            let forms =
                value.lines().map(str::trim).chain([value.as_str(), &quoted[1..quoted.len() - 1]]);
            all.extend(
                forms
                    .filter(|it| it.len() >= SHORTEST)
                    .map(|it| (it.to_owned(), format!("[secret {name}]"))),
            );
        }
        let (forms, names): (Vec<String>, Vec<String>) = all.into_iter().unzip();
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&forms)
            .map_err(Error::unavailable)?;
        Ok(Arc::new(Self { known, patterns: (!names.is_empty()).then_some((finder, names)) }))
    }

    pub fn hide(&self, text: &str) -> String {
        self.patterns
            .as_ref()
            .map_or_else(|| text.to_owned(), |(finder, names)| finder.replace_all(text, names))
    }

    /// In each of its strings.
    pub fn hide_in<T: Serialize + DeserializeOwned>(&self, thing: T) -> Result<T> {
        fn visit(masks: &Masks, value: &mut Value) {
            match value {
                Value::String(text) => *text = masks.hide(text),
                Value::Array(items) => items.iter_mut().for_each(|item| visit(masks, item)),
                Value::Object(fields) => fields.values_mut().for_each(|field| visit(masks, field)),
                _ => {}
            }
        }
        if self.patterns.is_none() {
            return Ok(thing);
        }
        let mut value = serde_json::to_value(thing).map_err(Error::invalid)?;
        visit(self, &mut value);
        serde_json::from_value(value).map_err(Error::invalid)
    }
}

impl Scope {
    fn known_masks(&self) -> Option<Arc<Masks>> {
        let is_stale = self.project.log.has_new_settings.load(Ordering::SeqCst);
        self.project.masks.lock().clone().filter(|_| !is_stale)
    }

    async fn to_hide(&self, db: &mut Db) -> Result<Vec<(String, String)>> {
        let mut all = Vec::from_iter(self.unseal(db).await?);
        let settings = db.settings(self.project.id).await?;
        if let Ok(mirror) = self.project.mirror() {
            for path in &settings.copies {
                all.extend(credentials_in(&mirror.origin.path.join(path)));
            }
        }
        Ok(all)
    }

    /// For when the copied files may have changed.
    pub(crate) async fn renew_masks(&self) -> Result<()> {
        self.read_masks(&mut self.read().await?).await.map(drop)
    }

    /// A member at work may still hold an old value, so that stays hidden too.
    pub(super) async fn read_masks(&self, db: &mut Db) -> Result<Arc<Masks>> {
        let is_stale = &self.project.log.has_new_settings;
        is_stale.store(false, Ordering::SeqCst);
        let now = self.to_hide(db).await.inspect_err(|_| is_stale.store(true, Ordering::SeqCst))?;
        let mut masks = self.project.masks.lock();
        let all = masks.iter().flat_map(|it| it.known.clone()).chain(now).collect();
        Ok(masks.insert(Masks::new(all)?).clone())
    }

    pub(crate) async fn masks_in(&self, db: &mut Db) -> Result<Arc<Masks>> {
        match self.known_masks() {
            Some(masks) => Ok(masks),
            None => Box::pin(self.read_masks(db)).await,
        }
    }

    /// With no write open.
    pub(crate) async fn mask<T: Serialize + DeserializeOwned>(&self, thing: T) -> Result<T> {
        match self.known_masks() {
            Some(masks) => masks.hide_in(thing),
            None => self.masks_in(&mut self.read().await?).await?.hide_in(thing),
        }
    }
}

/// What looks like a key or a password in a file such as `.env` or `.npmrc`, by its name there.
fn credentials_in(file: &Path) -> Vec<(String, String)> {
    const LARGEST: u64 = 1 << 20;
    // Stand-ins such as "password" are ordinary words too, so the value needs some length.
    static SETTING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let named = r#"(\w*(?:key|token|secret|pass|auth|credential|dsn)\w*)"?[ \t]*[=:][ \t]*["']?([^\s"']{12,})"#;
        let in_url = r#"(\w+)[ \t]*=[ \t]*["']?\w+://[^\s:/]*:([^\s@]{12,})@"#;
        Regex::new(&format!("(?i){named}|{in_url}")).ok()
    });
    let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST);
    let text = is_small.then(|| std::fs::read_to_string(file).ok()).flatten().unwrap_or_default();
    let found = SETTING.iter().flat_map(|it| it.captures_iter(&text)).map(|it| it.extract());
    found.map(|(_, [name, value])| (name.to_owned(), value.to_owned())).collect()
}
