//! How a member is driven, and what is learnt from it.

mod acp;
mod claude;
mod codex;
mod command;
mod launch;
mod permissions;
mod pi;
mod program;
mod remote;
pub mod terminal;
mod trouble;
mod wire;

use std::collections::BTreeMap;

use baton_model::Result;
use baton_model::attempt::{Entry, Rejection, Usage};
use baton_model::environment::Environment;
use baton_model::runtime::Conversation;
use serde::{Deserialize, Serialize};

pub use self::launch::Charge;
use self::launch::Launch;
pub use self::permissions::Request;
use self::program::{Driver, Program, exit_report};
pub use self::remote::Errand;
use self::remote::Remote;
pub use self::trouble::{not_installed, not_signed_in};
use self::wire::Wire;
use crate::outpost::{Attachment, Order};
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Update {
    Entry(Entry),
    Used(Usage),
    /// The member has taken in the bus message with this id.
    Heard(i64),
    Conversation(Conversation),
    Loaded(BTreeMap<String, Vec<String>>),
    /// It waits for [`Session::answer`].
    Asks(Request),
    /// It waits for a person's answer to this.
    Question(String),
    /// Its verdict, where it cannot give that itself.
    Rejects(Rejection),
    /// It is still at work, and has nothing to show.
    Alive,
    /// It begins a turn for what it could not be told during the last.
    Reopened,
    /// The member has nothing more to do unless it is told something.
    Idle,
    /// It cannot go on, though its process may not say so for a long while.
    Hopeless,
    Ended(Ending),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Clean {
        /// Where the runtime takes a clean end to mean "done".
        summary: Option<String>,
    },
    Failed(String),
    /// Not installed or not signed in: another try would end the same way.
    Unusable(String),
    Limited {
        /// Until its quota is back, where it says.
        seconds: Option<u64>,
        detail: String,
    },
    /// It has used its share of the run's money, of which there may be more.
    Spent,
    /// The conversation that it was to go on with is gone.
    Forgotten,
    /// Its runner can no longer be heard from here. It may still be at work.
    OutOfTouch,
}

/// A member at work.
pub enum Session {
    Here(Box<Program>),
    OnRunner(Box<Attachment>),
    Elsewhere(Remote),
}

impl Session {
    /// `users` is the user's own environment.
    pub fn start(workspace: &Workspace, charge: &Charge, users: &Environment) -> Result<Self> {
        Ok(Self::Here(Box::new(Program::start(workspace, charge, users)?)))
    }

    pub fn remote(errand: Errand) -> Self {
        Self::Elsewhere(Remote::start(errand))
    }

    /// Whether [`Self::say`] reaches it. If not, it has to ask for its messages.
    pub fn converses(&self) -> bool {
        match self {
            Self::Here(program) => program.converses(),
            Self::OnRunner(attachment) => attachment.converses,
            Self::Elsewhere(_) => true,
        }
    }

    /// The text may be the bus message with the given id.
    pub fn say(&mut self, text: &str, message: Option<i64>) {
        match self {
            Self::Here(program) => program.say(text, message),
            Self::OnRunner(it) => it.order(Order::Say(text.to_owned(), message)),
            Self::Elsewhere(remote) => remote.say(text, message),
        }
    }

    pub fn answer(&mut self, request: &Request, is_allowed: bool) {
        match self {
            Self::Here(program) => program.answer(request, is_allowed),
            Self::OnRunner(it) => it.order(Order::Answer(request.clone(), is_allowed)),
            Self::Elsewhere(_) => {}
        }
    }

    /// Lets it end by itself.
    pub fn dismiss(&self) {
        match self {
            Self::Here(program) => program.dismiss(),
            Self::OnRunner(it) => it.order(Order::Dismiss),
            Self::Elsewhere(_) => {}
        }
    }

    pub fn stop(&mut self) {
        match self {
            Self::Here(program) => program.stop(),
            Self::OnRunner(it) => it.stop(),
            Self::Elsewhere(remote) => remote.stop(),
        }
    }

    /// Safe to cancel. The last update is always [`Update::Ended`].
    pub async fn next(&mut self) -> Update {
        match self {
            Self::Here(program) => program.next().await,
            Self::OnRunner(it) => it.next().await,
            Self::Elsewhere(remote) => remote.next().await,
        }
    }
}
