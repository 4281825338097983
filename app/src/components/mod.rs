//! The pieces that screens share.

mod form;
mod icon;
mod markdown;
mod member;
mod page;
mod status;
mod time;

pub use self::form::{Field, Form, Select, TextArea, TextInput};
pub use self::icon::Icon;
pub use self::markdown::Markdown;
pub use self::member::{Mark, MemberName, display_name};
pub use self::page::{Empty, LoadFailure, PageHeader, Title};
pub use self::status::{StatusBadge, StatusDot, status_label};
pub use self::time::{Ago, duration};
