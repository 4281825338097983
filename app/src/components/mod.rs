//! The pieces that screens share.

mod button;
mod canvas;
mod check;
mod commands;
mod connection;
mod dom;
mod editor;
mod files;
mod form;
mod icon;
mod markdown;
mod member;
mod page;
mod section;
mod shape;
mod status;
mod task;
mod time;
mod tools;
mod verbatim;

pub use self::button::Button;
pub use self::canvas::{Layout, Place, name_plate};
pub use self::check::{check_result, proof_icon, proof_status};
pub use self::commands::Commands;
pub use self::connection::ConnectionState;
pub use self::dom::{
    confirm, every, focus, listen, move_focus, scroll_to, typing_in, watch_approach,
};
pub use self::editor::{ContractWarning, Editor};
pub use self::files::FilePicker;
pub use self::form::{
    Checkbox, Field, Form, ListInput, Menu, NumberInput, Problem, Select, TextArea, TextInput,
    filled, plain_options,
};
pub use self::icon::Icon;
pub use self::markdown::{Block, Markdown, blocks, sources};
pub use self::member::{Mark, MemberName, display_name};
pub use self::page::{Empty, LoadFailure, PageHeader, Title};
pub use self::section::{row, row_action, section};
pub use self::shape::{Group, Seat, groups, shape};
pub use self::status::{StatusBadge, StatusDot, badge, standing, status_label, status_options};
pub use self::task::{Labels, PriorityMark, holder, priority_options, pull_request_link};
pub use self::time::{Ago, Since, duration};
pub use self::tools::Tools;
pub use self::verbatim::{Copyable, fold, no_output, output};
