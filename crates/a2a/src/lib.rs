//! Calls to other A2A agents, in version 1.0 or 0.3, and to the receivers of push notifications.

mod card;
mod client;
mod following;
mod http;
pub mod peer_table;
mod reach;
mod reply;
mod trace;

pub use self::client::{Client, message};
pub use self::following::{Following, News};
pub use self::http::{body, builder, failed, origin, parse, prepare_tls};
pub use self::reach::{Reach, Webhook};
pub use self::trace::Trace;
