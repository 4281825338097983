//! The calls that a server makes to a runner, and their answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::environment::Environment;
use baton_model::fleet::Offer;
use baton_model::project::Settings;
use baton_model::proof::CheckResult;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::machine::Tenant;
use crate::runtime::{Charge, Request};
use crate::shelf::Edit;

/// The first line on a stream that the server opens.
#[derive(Serialize, Deserialize)]
pub(super) enum Call {
    Greet(Terms),
    /// So that neither end takes the line for dead.
    Ping,
    /// Why it is not let in.
    Refuse(String),
    /// Answered with the mirror's refs. A parcel and its pack follow.
    Stock(Stock),
    Prepare(SeatId, Box<Preparation>),
    Start(SeatId, Box<Charge>),
    /// Updates and orders follow, for as long as the stream lasts.
    Attach(SeatId),
    /// With `all`, also what has been reported before.
    Look {
        seat: SeatId,
        all: bool,
        at_rest: bool,
    },
    /// With what the server wants to be reminded of.
    Edit(SeatId, Vec<Edit>, Option<Bytes>),
    /// Answered with a commit and its parcel, whose pack follows.
    Collect(SeatId, Option<Finish>),
    Close(SeatId),
    /// A run's folder, within its project's.
    Forget(String, PathBuf),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Terms {
    /// How long a member may go on with no server attending to it.
    pub grace: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub offer: Offer,
    pub seats: Vec<SeatId>,
}

/// An attempt.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SeatId {
    /// The project's uuid.
    pub project: String,
    pub task: i64,
    pub attempt: i64,
}

/// A mirror.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stock {
    pub project: String,
    pub of_plain_folder: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Preparation {
    pub stock: Stock,
    pub project: String,
    pub tenant: Tenant,
    pub settings: Settings,
    /// Its token and its secrets.
    pub variables: Environment,
    pub servers_data: Vec<PathBuf>,
    pub copies: BTreeMap<String, Bytes>,
    pub packet_folder: String,
    pub private: Vec<String>,
    pub base: String,
    pub head: String,
    pub turn: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Prepared {
    /// Its files are as the last attempt left them.
    pub is_resumed: bool,
    pub set_up_failure: Option<CheckResult>,
}

/// How what is left uncommitted is to be committed.
#[derive(Serialize, Deserialize)]
pub struct Finish {
    pub subject: String,
    pub target: String,
    pub with_packet: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Say(String, Option<i64>),
    Answer(Request, bool),
    Dismiss,
    Stop,
    /// So many more updates have been dealt with, and need not come again.
    Taken(usize),
}

/// The packet's files that have changed, each with its age, and those that have gone.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Changes {
    pub files: BTreeMap<String, Option<(Bytes, Duration)>>,
    pub reminder: Option<Bytes>,
    pub has_more: bool,
}

/// In base64.
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        BASE64_STANDARD
            .decode(String::deserialize(input)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}
