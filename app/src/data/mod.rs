//! How screens get their data, keep it fresh and change it.

mod api;
mod browser;
mod live;
mod load;
mod pulse;
mod submit;

pub use self::api::{Api, Reply, Transport, post};
pub use self::browser::{Browser, Draft, Reader, draft, lasting_draft, provide_browser};
pub use self::live::{Connection, CurrentProject, Live, Topic, follow, reload};
pub use self::load::{Screen, Snapshot, load, screen};
pub use self::pulse::{Everything, Pulse, notification_permission};
pub use self::submit::Submit;
