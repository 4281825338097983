//! The A2A agents elsewhere that a project knows.

use std::time::{Duration, Instant};

use baton_a2a::{Client, Following, Trace};
use baton_model::a2a::Part;
use baton_model::access::Access;
use baton_model::call::{Address, NewRemote, Probe, Probed, Remote};
use baton_model::team::TeamMember;
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::store::Db;

const MAX_REMOTES: usize = 200;
pub(crate) const SEALED_AS: &str = "a peer's address";
/// A task that takes longer goes on, and can be looked at again.
const PROBING: Duration = Duration::from_secs(15);

async fn within_patience<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late =
        || Error::unavailable(format!("it did not answer within {} seconds", PROBING.as_secs()));
    tokio::time::timeout(PROBING, work).await.map_err(|_| late())?
}

impl Scope {
    pub async fn remotes(&self) -> Result<Vec<Remote>> {
        self.read().await?.remotes(self.project.id).await
    }

    /// Only one whose card can be read. It replaces another of that name.
    pub async fn save_remote(&self, NewRemote { name, address }: NewRemote) -> Result<Remote> {
        self.caller.require(Access::Admin, "add peers")?;
        [&address.token, &address.ca]
            .into_iter()
            .flatten()
            .try_for_each(|it| text::check("a token or CA", it, text::MAX_BODY))?;
        let address = Address { ca: address.ca.filter(|it| !it.trim().is_empty()), ..address };
        let client = within_patience(Client::connect(&address, Trace::default())).await;
        let card = client
            .map_err(|error| Error::invalid(format!("the peer was not added: {error}")))?
            .card;
        let line = |value: &serde_json::Value| {
            text::printable(&text::headline(value.as_str().unwrap_or_default(), 300))
        };
        let from_card = || {
            line(&card["name"])
                .to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .filter(|it| !it.is_empty())
                .collect::<Vec<_>>()
                .join("-")
        };
        let (given, skills) = (
            name.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
            card["skills"].as_array().into_iter().flatten(),
        );
        let remote = Remote {
            name: given.clone().unwrap_or_else(from_card),
            origin: baton_a2a::origin(&address.url)?,
            description: line(&card["description"]),
            skills: skills.take(50).map(|it| line(&it["name"])).collect(),
        };
        text::check_name("a peer's name", &remote.name)?;
        let sealed = self.engine.0.config.seal(SEALED_AS, &address)?;
        let mut tx = self.write().await?;
        let known = tx.remotes(self.project.id).await?;
        match known.iter().any(|it| it.name == remote.name) {
            // A card must not be able to take another peer's place in teams.
            true if given.is_none() => {
                return Err(Error::conflict(format!(
                    "there is a peer named '{}'; give a name",
                    remote.name
                )));
            }
            false if known.len() >= MAX_REMOTES => {
                return Err(Error::invalid(format!("a project has at most {MAX_REMOTES} peers")));
            }
            _ => tx.save_remote(&remote, &sealed).await?,
        }
        tx.commit().await.map(|()| remote)
    }

    pub async fn remove_remote(&self, name: &str) -> Result<()> {
        self.caller.require(Access::Admin, "remove peers")?;
        let mut tx = self.write().await?;
        self.sealed_address(&mut tx, name).await?;
        let teams = tx.teams(self.project.id).await?;
        if let Some(team) =
            teams.iter().find(|team| team.members.iter().any(|it| it.peer.as_deref() == Some(name)))
        {
            return Err(Error::conflict(format!(
                "'{name}' is in the team '{}'; take it out first",
                team.name
            )));
        }
        tx.delete_remote(name).await?;
        tx.commit().await
    }

    pub(crate) async fn sealed_address(&self, db: &mut Db, name: &str) -> Result<String> {
        match db.sealed_address(self.project.id, name).await? {
            Some(sealed) => Ok(sealed),
            None => Err(Error::unknown(
                "peer",
                name,
                &Vec::from_iter(db.remotes(self.project.id).await?.into_iter().map(|it| it.name)),
            )),
        }
    }

    async fn address(&self, name: &str) -> Result<Address> {
        self.engine
            .0
            .config
            .unseal(SEALED_AS, &self.sealed_address(&mut self.read().await?, name).await?)
    }

    pub(crate) async fn address_of(&self, member: &TeamMember) -> Result<Address> {
        match &member.peer {
            Some(name) => self.address(name).await,
            None => {
                Ok(Address { url: member.url.clone().unwrap_or_default(), ..Address::default() })
            }
        }
    }

    /// A peer's own failure is part of the answer.
    pub async fn probe_remote(&self, name: &str, probe: Probe) -> Result<Probed> {
        self.caller.require(Access::Operator, "call a peer")?;
        text::check("the message", &probe.text, text::MAX_BODY)?;
        let (address, trace, began, mut probed) =
            (self.address(name).await?, Trace::kept(), Instant::now(), Probed::default());
        let outcome = async {
            let client = within_patience(Client::connect(&address, trace.clone())).await?;
            (probed.card, probed.version) = (Some(client.card.clone()), Some(client.version()));
            let mut following = Following::new(&client, true);
            if let Some(task) = &probe.task {
                if probe.cancel {
                    within_patience(client.cancel(task)).await?;
                }
                within_patience(following.pick_up(task)).await?;
            }
            if !probe.text.trim().is_empty() {
                let message = baton_a2a::message(
                    vec![Part::of_text(&probe.text)],
                    probe.task.as_deref(),
                    Some(&following.task.context_id),
                );
                within_patience(following.send(&message)).await?;
            } else if probe.task.is_none() {
                return Ok(());
            }
            let outcome = tokio::time::timeout(PROBING, following.settle()).await;
            probed.task = Some(following.task);
            outcome.unwrap_or(Ok(()))
        };
        let problem = outcome.await.err().map(|error: Error| error.detail);
        let mut probed = Probed {
            problem,
            millis: began.elapsed().as_millis() as u64,
            exchange: trace.take(),
            ..probed
        };
        // Its card may repeat a secret address, which only an admin gave.
        if !self.caller.has(Access::Admin) {
            probed.card = None;
            probed.exchange.drain(
                ..probed
                    .exchange
                    .iter()
                    .position(|it| it.is_sent && it.text.starts_with('{'))
                    .unwrap_or(probed.exchange.len()),
            );
        }
        Ok(probed)
    }
}
