//! Webhooks: each notice at least once and in order, unless its receiver stays away.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_a2a::{Reach, Webhook};
use baton_model::access::Access;
use baton_model::attention::Need;
use baton_model::event::Change;
use baton_model::flow::{Delivery, Run};
use baton_model::hook::{Hook, HookFormat, NewHook, Notification};
use baton_model::message::Message;
use baton_model::task::{Status, Task};
use baton_model::{Error, Result, paths, text};
use ring::hmac;
use tokio_util::task::AbortOnDropHandle;

use crate::store::Tx;
use crate::{Follower, Scope, outage, outbox};

const MAX_HOOKS: usize = 20;
pub(crate) const SEALED_AS: &str = "a webhook";

impl Scope {
    pub async fn hooks(&self) -> Result<Vec<Hook>> {
        self.caller.require(Access::Viewer, "see webhooks")?;
        Ok(self.read().await?.hooks(self.project.id).await?.into_iter().map(|it| it.0).collect())
    }

    /// Returns the key that its notices are signed with. The first is a test.
    pub async fn add_hook(&self, NewHook { name, url, format }: NewHook) -> Result<String> {
        self.caller.require(Access::Admin, "add webhooks")?;
        text::check_name("a webhook's name", &name)?;
        Webhook::with_headers(&url, &[], Reach::new(&self.settings().await?.push_to)?)?;
        let (origin, mut key) = (baton_a2a::origin(&url)?, [0; 32]);
        getrandom::fill(&mut key).map_err(Error::unavailable)?;
        let format = format.unwrap_or(if origin == "https://hooks.slack.com" {
            HookFormat::Slack
        } else {
            HookFormat::Json
        });
        let sealed = self.engine.0.config.seal(SEALED_AS, &(url, key))?;

        let mut tx = self.write().await?;
        tx.deed = Some(format!("added the webhook {name}, to {origin}"));
        tx.save_hook(
            &Hook { name: name.clone(), origin, format, waiting: 0, problem: None },
            &sealed,
        )
        .await?;
        if tx.hooks(self.project.id).await?.len() > MAX_HOOKS {
            return Err(Error::invalid(format!("a project has at most {MAX_HOOKS} webhooks")));
        }
        let test = Notification {
            r#type: "test".to_owned(),
            at: tx.now,
            project: self.project.name.clone(),
            task: None,
            title: "This webhook works".to_owned(),
            text: "It will tell of what needs a person, and of each run that ends.".to_owned(),
            url: self.link_to("board"),
        };
        tx.post(&test, Some(&name)).await?;
        tx.commit().await.map(|()| format!("whsec_{}", BASE64_STANDARD.encode(key)))
    }

    pub async fn remove_hook(&self, name: &str) -> Result<()> {
        self.caller.require(Access::Admin, "remove webhooks")?;
        let mut tx = self.write().await?;
        let names =
            Vec::from_iter(tx.hooks(self.project.id).await?.into_iter().map(|it| it.0.name));
        if !names.iter().any(|it| it == name) {
            return Err(Error::unknown("webhook", name, &names));
        }
        tx.deed = Some(format!("removed the webhook {name}"));
        tx.delete_hook(name).await?;
        tx.commit().await
    }

    fn link_to(&self, page: &str) -> String {
        format!(
            "{}{}",
            self.engine.0.config.public_url,
            paths::project_page(&self.project.name, page)
        )
    }

    /// For a task that has just come to stand as it does.
    pub(crate) async fn notify_of(
        &self,
        tx: &mut Tx,
        task: &Task,
        run: Option<&Run>,
    ) -> Result<()> {
        let has_ended = matches!(task.status, Status::Done | Status::Failed)
            && run.is_some_and(|it| it.parent.is_none());
        let is_needed = task.waits_for_person();
        if !has_ended && !is_needed || run.is_some_and(|it| it.delivery == Delivery::Rehearsal) {
            return Ok(());
        }
        let need = Need::of_task(&self.project.name, task.clone(), run);
        let mut notification =
            Notification::of(need, tx.now, self.link_to(&format!("tasks/{}", task.id)));
        if has_ended {
            notification.r#type = task.status.to_string();
            notification.text = text::headline(task.result.as_deref().unwrap_or_default(), 200);
        }
        tx.post(&notification, None).await
    }

    /// For a request to the owner from outside any run.
    pub(crate) async fn notify_of_request(&self, tx: &mut Tx, message: &Message) -> Result<()> {
        let page = self.link_to(&format!("feed?thread={}", paths::encode(&message.thread_name())));
        let notification =
            Notification::of(Need::of_request(&self.project.name, message.clone()), tx.now, page);
        tx.post(&notification, None).await
    }

    pub(crate) async fn keep_notifying(self) {
        let (mut events, mut couriers) =
            (self.follow_from_now(), HashMap::<String, AbortOnDropHandle<()>>::new());
        loop {
            let round = async {
                let hooks = self.read().await?.hooks(self.project.id).await?;
                couriers.retain(|name, _| hooks.iter().any(|it| it.0.name == *name));
                for (Hook { name, .. }, _) in hooks {
                    let courier = |name: &String| {
                        AbortOnDropHandle::new(tokio::spawn(
                            self.clone().keep_delivering(name.clone()),
                        ))
                    };
                    couriers.entry(name).or_insert_with_key(courier);
                }
                events.until(|it| *it == Change::HooksChanged).await
            };
            if let Err(error) = round.await {
                outage(&error).await;
            }
        }
    }

    async fn keep_delivering(self, name: String) {
        self.keep_doing(|events| self.deliver_or_wait(&name, events)).await
    }

    /// Makes one try, or waits until there may be something to deliver.
    async fn deliver_or_wait(&self, name: &str, mut events: Follower) -> Result<()> {
        let (project, mut db) = (self.project.id, self.read().await?);
        let hook = db.hooks(project).await?.into_iter().find(|it| it.0.name == name);
        let next = hook.zip(db.next_notification(project, name).await?);
        drop(db);
        let Some(((hook, sealed), (seq, failures, notification))) = next else {
            return events.until(|it| *it == Change::HooksChanged).await.map(drop);
        };
        let (_busy, reach) =
            (self.engine.0.jobs.token(), Reach::new(&self.settings().await?.push_to)?);
        let body = notification.body(hook.format).to_string();
        let deliver = async {
            let (url, key): (String, [u8; 32]) = self.engine.0.config.unseal(SEALED_AS, &sealed)?;
            // As the Standard Webhooks specification has it.
            let (id, time) =
                (format!("{}-{seq}", self.project.uuid), (self.engine.now() / 1000).to_string());
            let signature = hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA256, &key),
                format!("{id}.{time}.{body}").as_bytes(),
            );
            let signature = format!("v1,{}", BASE64_STANDARD.encode(signature));
            let headers =
                [("webhook-id", id), ("webhook-timestamp", time), ("webhook-signature", signature)];
            Webhook::with_headers(&url, &headers, reach)?.deliver("application/json", body).await
        };
        let outcome = deliver.await;
        let wait = outbox::retry(&outcome, failures + 1);

        let mut tx = self.write().await?;
        if tx.hooks(project).await?.iter().any(|it| it.1 == sealed) {
            tx.note_delivery(name, seq, wait.map(|_| failures + 1)).await?;
            tx.save_hook(&Hook { problem: outcome.err().map(|it| it.detail), ..hook }, &sealed)
                .await?;
        }
        tx.commit().await?;
        tokio::time::sleep(wait.unwrap_or_default()).await;
        Ok(())
    }
}
