//! Attempts on a runner: what it and a server say to each other, and both ends of that.
//!
//! One WebSocket carries many streams. The server opens one for each call, and one to attend to
//! each member. The runner opens one for each connection that a member makes to the API, so that
//! it arrives at the server which attends to that member.

mod attachment;
mod backlog;
mod channel;
mod link;
mod packet_files;
mod protocol;
mod seat;
mod station;

pub use self::attachment::Attachment;
pub use self::channel::{Channel, SILENCE, Socket};
pub use self::link::{Link, SeatAt};
pub use self::protocol::{
    Bytes, Finish, Greeting, Order, Preparation, Prepared, SeatId, Stock, Terms,
};
pub use self::station::Station;
