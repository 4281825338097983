//! Importing again takes over what the file has changed, and keeps what was changed here.

use baton_model::task::{Status, Task};
use baton_model::text;

use super::beads::status_word;
use super::record::Record;

/// Without what only its prerequisites make of it.
pub fn own_status(task: &Task) -> Status {
    if task.hold.is_some() { Status::Open } else { task.status }
}

/// The record as a task with no links.
pub fn describe(record: &Record) -> Task {
    let mut task = Task {
        title: record.title.clone(),
        status: record.status,
        priority: record.priority(),
        labels: record.labels.clone(),
        assignee: record.assignee.clone(),
        reason: record.reason.clone(),
        result: record.result.clone(),
        old_id: record.old_id.clone(),
        ..Task::default()
    };
    // What is wrong with it is told when it is applied.
    let _ = task.tidy();
    task
}

/// `old` and `new` are the file's task, last time and now. Returns the fields that both sides
/// changed, which stay as they are here.
pub fn fields(task: &mut Task, old: &Task, new: &Task) -> Vec<&'static str> {
    fn take<T: PartialEq + Clone>(ours: &mut T, old: &T, new: &T) -> bool {
        if ours == old {
            ours.clone_from(new);
        }
        old != new && ours != new
    }
    let mut clashes = vec![
        ("title", take(&mut task.title, &old.title, &new.title)),
        ("priority", take(&mut task.priority, &old.priority, &new.priority)),
        ("parent", take(&mut task.parent, &old.parent, &new.parent)),
    ];
    task.labels.retain(|label| !old.labels.contains(label) || new.labels.contains(label));
    task.labels.extend(new.labels.iter().filter(|label| !old.labels.contains(label)).cloned());
    task.depends_on.retain(|id| !old.depends_on.contains(id) || new.depends_on.contains(id));
    task.depends_on.extend(new.depends_on.iter().filter(|id| !old.depends_on.contains(id)));

    // A run knows better how it stands.
    if task.team.is_none() {
        let mut status = own_status(task);
        clashes.push(("status", take(&mut status, &own_status(old), &new.status)));
        if status != own_status(task) {
            (task.status, task.hold, task.reason) = (status, None, new.reason.clone());
            task.given_to.take_if(|_| status != Status::Open);
        }
        take(&mut task.result, &old.result, &new.result);
        if task.given_to.is_none() {
            clashes.push(("assignee", take(&mut task.assignee, &old.assignee, &new.assignee)));
        }
    } else {
        clashes.push((
            "status",
            own_status(old) != new.status && status_word(new.status) != status_word(task.status),
        ));
    }
    clashes.into_iter().filter(|it| it.1).map(|it| it.0).collect()
}

#[derive(Debug, PartialEq)]
pub enum Text {
    Keep,
    Become(String),
    Conflict,
}

/// A document can hold text from several files, so each changes only its own piece. With
/// `may_add`, a file that has given it nothing so far adds its text at the end.
pub fn document(current: &str, old: &str, new: &str, may_add: bool) -> Text {
    let (was, is) = (old.trim(), new.trim());
    let is_there = !places(current, is).is_empty();
    match places(current, was)[..] {
        _ if was == is || is_there && is.contains(was) => Text::Keep,
        _ if current.trim().is_empty() && was.is_empty() => Text::Become(new.to_owned()),
        [at] => Text::Become([&current[..at], is, &current[at + was.len()..]].concat()),
        _ if is_there => Text::Keep,
        _ if was.is_empty() && may_add => {
            Text::Become(format!("{}\n\n{}", current.trim_end(), text::normalize(new)))
        }
        _ => Text::Conflict,
    }
}

/// Where `piece` stands in `text` as whole lines.
fn places(text: &str, piece: &str) -> Vec<usize> {
    let is_whole = |&at: &usize| {
        let (before, after) = (
            text[..at].trim_end_matches([' ', '\t']),
            text[at + piece.len()..].trim_start_matches([' ', '\t']),
        );
        (before.is_empty() || before.ends_with('\n'))
            && (after.is_empty() || after.starts_with('\n'))
    };
    if piece.is_empty() {
        Vec::new()
    } else {
        text.match_indices(piece).map(|it| it.0).filter(is_whole).collect()
    }
}

/// The fields in which they differ.
pub fn differences(one: &Task, other: &Task) -> Vec<&'static str> {
    let fields = [
        ("title", one.title == other.title),
        ("status", one.status == other.status),
        ("priority", one.priority == other.priority),
        ("labels", one.labels == other.labels),
        ("assignee", one.holder() == other.holder()),
        ("result", one.result == other.result),
        ("parent", one.parent == other.parent),
        ("dependencies", one.depends_on == other.depends_on),
    ];
    fields.into_iter().filter(|it| !it.1).map(|it| it.0).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_document_follows_its_file_unless_it_was_edited_here(
            old in "[aé][aé \n]{0,8}",
            new in "[aé][aé \n]{0,8}",
            edited in "[aé \n]{0,8}",
        ) {
            prop_assert_eq!(document(&edited, &old, &old, true), Text::Keep);
            let merged = match document(&old, &old, &new, true) {
                Text::Become(text) => Some(text),
                Text::Keep => Some(old),
                Text::Conflict => None,
            };
            prop_assert_eq!(merged.as_deref().map(str::trim), Some(new.trim()));
        }
    }
}
