//! `CLAIM:`, `ROLE-CROSS:` and the like: the message is delivered, and the thing is also done.

use baton_model::claim::{Awaited, Claim, DEFAULT_LEASE, VETO_WINDOW, Wait, resource_name};
use baton_model::convention::Convention;
use baton_model::error::Code;
use baton_model::message::{Kind, Message};
use baton_model::{Error, Result};

use super::{Actor, Notice};
use crate::Scope;
use crate::store::Tx;

impl Scope {
    /// Returns what came of it, in words for the sender.
    pub(super) async fn follow_convention(
        &self,
        tx: &mut Tx,
        sender: &Actor,
        message: &Message,
    ) -> Result<Option<String>> {
        let outcome = match Convention::find(&message.body, &sender.name) {
            Some(Convention::Claim(resource)) => {
                self.claim_by_message(tx, sender, message, &resource).await
            }
            Some(Convention::Release(resource)) => {
                self.let_go(tx, sender, &resource).await.map(|()| format!("RELEASED: {resource}"))
            }
            Some(Convention::Yield(subject)) => self.give_way(tx, sender, message, &subject).await,
            Some(Convention::RoleCross) => begin_crossing(tx, message).await,
            Some(Convention::Veto(subject)) => self.veto(tx, message, &subject).await,
            None => return Ok(None),
        };
        match outcome {
            Err(error) if error.code == Code::Unavailable => Err(error),
            Err(refusal) => Ok(Some(format!("REFUSED: {refusal}"))),
            Ok(outcome) => Ok(Some(outcome)),
        }
    }

    /// The answer also goes to the claimer's inbox, where prompts tell it to look.
    async fn claim_by_message(
        &self,
        tx: &mut Tx,
        sender: &Actor,
        message: &Message,
        resource: &str,
    ) -> Result<String> {
        let name = &sender.name;
        let outcome =
            self.take(tx, sender, resource, DEFAULT_LEASE).await.map(|_| granted(resource, name));
        let (kind, body) = match &outcome {
            Ok(granted) => (Kind::Ack, granted.clone()),
            Err(error) if error.code == Code::Unavailable => return outcome,
            Err(refusal) => {
                if let Some(held) = self.live_claim(tx, &resource_name(resource).0).await? {
                    tx.save_claim(&Claim { contender: Some(name.clone()), ..held })?;
                }
                (Kind::Error, format!("REFUSED: {refusal}"))
            }
        };
        self.notify(tx, Notice::reply(name, message.id, kind, body)).await?;
        outcome
    }

    /// From a holder, `ACK-CLAIM` passes a contested claim on. From anyone else it is a courtesy.
    async fn give_way(
        &self,
        tx: &mut Tx,
        sender: &Actor,
        message: &Message,
        subject: &str,
    ) -> Result<String> {
        let (named, _) = resource_name(subject);
        let addressee = match message.reply_to {
            Some(parent) => Some(tx.message(self.project.id, parent).await?.sender),
            None => message.recipient.clone(),
        };
        let mut contested = tx.claims(self.project.id).await?;
        contested.retain(|claim| {
            claim.contender.as_ref().is_some_and(|contender| {
                let is_meant = named.is_empty()
                    || mentions(&named, &claim.resource)
                    || named == contender.to_lowercase();
                sender.holds(claim)
                    && is_meant
                    && addressee.as_ref().is_none_or(|name| name == contender)
            })
        });
        let [claim @ Claim { contender: Some(contender), resource, .. }] = contested.as_slice()
        else {
            return Ok("NOTED: no claim of yours changed hands".to_owned());
        };
        tx.free_claim(claim, false).await?;
        // A team's member has to claim for itself, since its claims belong to an attempt.
        let heir =
            tx.member(self.project.id, contender).await?.filter(|member| member.can_inherit());
        let heir = Actor { name: contender.clone(), attempt: None, member: heir };
        let taken = match heir.member {
            Some(_) => self.take(tx, &heir, resource, DEFAULT_LEASE).await,
            None => Err(Error::conflict("it has to claim again")),
        };
        match taken {
            Err(error) if error.code == Code::Unavailable => return Err(error),
            Err(_) => return Ok(format!("RELEASED: {resource}")),
            Ok(_) => {}
        }
        let outcome = granted(resource, contender);
        self.notify(tx, Notice::reply(contender, message.id, Kind::Ack, outcome.clone())).await?;
        Ok(outcome)
    }

    /// Stops the crossing that it replies to, or of the member that it is sent to or names, or
    /// else every one that is open.
    async fn veto(&self, tx: &mut Tx, message: &Message, subject: &str) -> Result<String> {
        let now = tx.now;
        let mut open = tx.waits_due_by(self.project.id, now + VETO_WINDOW, i64::MAX).await?;
        open.retain(|it| {
            it.awaited == Awaited::Veto && it.member != message.sender && it.deadline > Some(now)
        });
        let names_someone = open.iter().any(|wait| mentions(subject, &wait.member));
        open.retain(|wait| match (message.reply_to, &message.recipient) {
            (Some(crossing), _) => wait.message == crossing,
            (None, Some(recipient)) => wait.member == *recipient,
            (None, None) => !names_someone || mentions(subject, &wait.member),
        });
        if open.is_empty() {
            return Err(Error::conflict("no ROLE-CROSS is open to a veto; each is for 60 seconds"));
        }
        for wait in &open {
            tx.end_wait(wait.message).await?;
            let body = format!("ROLE-CROSS vetoed by {}. Stay within your role.", message.sender);
            self.notify(tx, Notice::reply(&wait.member, wait.message, Kind::Error, body)).await?;
        }
        Ok(format!(
            "VETOED: {}",
            open.iter().map(|wait| wait.member.as_str()).collect::<Vec<_>>().join(", ")
        ))
    }
}

async fn begin_crossing(tx: &mut Tx, message: &Message) -> Result<String> {
    let (since, deadline) = (tx.now, Some(tx.now + VETO_WINDOW));
    let member = message.sender.clone();
    tx.begin_wait(Wait {
        ring_until: None,
        message: message.id,
        member,
        on: None,
        task: message.task,
        awaited: Awaited::Veto,
        since,
        deadline,
    })
    .await?;
    Ok("PENDING: others have 60 seconds to VETO. You will get a message either way.".to_owned())
}

fn granted(resource: &str, holder: &str) -> String {
    format!("ACK-CLAIM: {resource} — {holder}")
}

/// As a whole, and not as part of a longer name.
fn mentions(text: &str, name: &str) -> bool {
    let joins = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + name.len()..].starts_with(joins))
}
