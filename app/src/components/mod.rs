//! The pieces that screens share.

mod editor;
mod files;
mod form;
mod icon;
mod markdown;
mod member;
mod page;
mod shape;
mod status;
mod task;
mod time;
mod verbatim;

pub use self::editor::{ContractWarning, Editor};
pub use self::files::FilePicker;
pub use self::form::{
    Checkbox, Field, Form, Menu, NumberInput, Problem, Select, TextArea, TextInput,
};
pub use self::icon::Icon;
pub use self::markdown::Markdown;
pub use self::member::{Mark, MemberName, display_name};
pub use self::page::{Empty, LoadFailure, PageHeader, Title};
pub use self::shape::{Group, Seat, groups, shape};
pub use self::status::{StatusBadge, StatusDot, status_label, status_options};
pub use self::task::{Labels, PriorityMark, Since, holder, priority_options};
pub use self::time::{Ago, duration};
pub use self::verbatim::{Copyable, fold};
