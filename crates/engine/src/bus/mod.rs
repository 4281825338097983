//! The bus: members, messages, claims and waits.

mod claims;
mod conventions;
mod feed;
mod listeners;
pub(crate) mod peers;
mod receive;
mod roster;
mod send;
mod waits;
pub(crate) mod watchdog;

use baton_model::access::{Access, AttemptKey, Caller, OWNER};
use baton_model::member::{MAX_MEMBER_NAME, Member, Origin, check_member_name};
use baton_model::{Error, Millis, Result, text};

pub(crate) use self::listeners::{Listeners, Listening};
pub(crate) use self::receive::may_reach;
pub(crate) use self::roster::{is_running, watched};
pub(crate) use self::send::Notice;
use crate::Scope;
use crate::store::{Db, Tx};

/// `last_seen` is kept to within this.
const SEEN_EVERY: Millis = 1000;

/// Who an operation is done as.
#[derive(Clone)]
pub(crate) struct Actor {
    pub name: String,
    pub attempt: Option<AttemptKey>,
    /// Absent for the person.
    pub member: Option<Member>,
}

impl Actor {
    fn is_unseen(&self, now: Millis) -> bool {
        self.member.as_ref().is_some_and(|member| now - member.last_seen >= SEEN_EVERY)
    }

    fn mark_seen(&self, tx: &mut Tx) -> Result<()> {
        if self.is_unseen(tx.now) { tx.mark_seen(&self.name) } else { Ok(()) }
    }
}

impl Scope {
    /// The caller, or the member that they ask to act as.
    pub(crate) async fn actor(&self, db: &mut Db, wanted: Option<&str>) -> Result<Actor> {
        let actor = self.actor_or_stranger(db, wanted).await?;
        match actor.member.is_some() || actor.name == OWNER {
            true => Ok(actor),
            false => Err(self.unknown_member(db, &actor.name).await),
        }
    }

    /// Only an admin may take another name than their own, and never that of a member that Baton
    /// starts. The name need not be on the bus.
    pub(crate) async fn actor_or_stranger(
        &self,
        db: &mut Db,
        wanted: Option<&str>,
    ) -> Result<Actor> {
        let own = self.caller.name();
        let name = wanted.map_or(own, str::trim);
        if name != own {
            if let Caller::Member { .. } = self.caller {
                return Err(Error::forbidden(format!("this token speaks only for '{own}'")));
            }
            self.caller.require(Access::Admin, "speak for a member")?;
            check_member_name(name)?;
        }
        let member = if name == OWNER { None } else { db.member(self.project.id, name).await? };
        if name != own && member.as_ref().is_some_and(|member| member.origin != Origin::Joined) {
            return Err(Error::forbidden(format!(
                "Baton starts '{name}', so only it can speak for itself"
            )));
        }
        Ok(Actor { name: name.to_owned(), attempt: self.caller.attempt(), member })
    }

    pub(crate) async fn unknown_member(&self, db: &mut Db, name: &str) -> Error {
        let known = async {
            text::check("a member's name", name, MAX_MEMBER_NAME)?;
            db.member_names(self.project.id).await
        };
        known.await.map_or_else(std::convert::identity, |known| {
            let names: Vec<&str> =
                [OWNER].into_iter().chain(known.iter().map(|(name, _)| name.as_str())).collect();
            Error::unknown("member", name, &names)
        })
    }
}
