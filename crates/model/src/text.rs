//! Limits on what people and agents write, and the forms in which it is shown.

use crate::error::{Code, Error, Result};

pub const MAX_NAME: usize = 64;
pub const MAX_PROJECT_NAME: usize = 256;
pub const MAX_TITLE: usize = 500;
/// A message, a summary or feedback.
pub const MAX_BODY: usize = 100_000;
/// A packet's document or a team file.
pub const MAX_DOCUMENT: usize = 1_000_000;

/// Refuses text that is over `max` characters, or holds a NUL, which no store or process takes.
pub fn check(what: &str, text: &str, max: usize) -> Result<()> {
    if text.len() > max && text.chars().count() > max {
        return Err(Error::new(
            Code::TooLarge,
            format!("{what} is too long: the limit is {max} characters"),
        ));
    }
    if text.contains('\0') {
        return Err(Error::invalid(format!("{what} holds a NUL character")));
    }
    Ok(())
}

pub fn check_filled(what: &str, text: &str, max: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("{what} must not be empty")));
    }
    check(what, text, max)
}

/// For a name that may be anything that can be seen.
pub fn check_line(what: &str, text: &str, max: usize) -> Result<()> {
    check_filled(what, text, max)?;
    match text.contains(is_unprintable) || text.trim() != text {
        true => Err(Error::invalid(format!(
            "{what} {text:?} holds a control character, or starts or ends with a space"
        ))),
        false => Ok(()),
    }
}

pub fn check_project_name(name: &str) -> Result<()> {
    check_line("a project's name", name, MAX_PROJECT_NAME)?;
    match name.starts_with('.') || name.contains(['/', '\\']) {
        true => Err(Error::invalid("a project's name cannot hold a slash, or start with a dot")),
        false => Ok(()),
    }
}

/// A team's and its members' names go into commits, so they keep to a safe alphabet.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    check_filled(what, name, MAX_NAME)?;
    if name.starts_with(['.', '-']) || !name.chars().all(is_name_char) {
        return Err(Error::invalid(format!(
            "{what} {name:?} may hold only letters, digits, '-', '_' and '.' (no spaces), \
             and cannot start with '.' or '-'"
        )));
    }
    Ok(())
}

fn is_name_char(c: char) -> bool {
    match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'),
        // Many scripts need combining marks, which are not alphanumeric.
        false => !c.is_whitespace() && !is_unprintable(c),
    }
}

/// A folder's name as nearly as a project can have it, with room left for a numeric suffix.
pub fn project_name(folder: &str) -> String {
    let name = folder.replace(|c| matches!(c, '/' | '\\') || is_unprintable(c), "-");
    let name = name.trim_start_matches(|c: char| c == '.' || c.is_whitespace());
    Some(headline(name, MAX_PROJECT_NAME - 8))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "project".to_owned())
}

/// Characters that would drive a terminal, or reorder the text around them.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with such characters spelt out, so that what is seen is what is there.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unprintable(c) && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A document as an editor saved it, without its byte-order mark and with LF line ends.
pub fn normalize(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// What stands between commas. One within brackets, as in `Bash(echo a,b)`, divides nothing.
pub fn items(list: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let divides = |c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        c == ',' && depth == 0
    };
    list.split(divides).map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
}

/// With each run of white space as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// But for letter case, and space around them.
pub fn same(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

/// The first line with anything on it, cut to `max` characters.
pub fn headline(text: &str, max: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    match line.char_indices().nth(max) {
        Some(_) => line.chars().take(max.saturating_sub(1)).chain(['…']).collect(),
        None => line.to_owned(),
    }
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

/// "#1, #2".
pub fn tasks(ids: &[i64]) -> String {
    Vec::from_iter(ids.iter().map(|id| format!("#{id}"))).join(", ")
}

/// As a Markdown code block that nothing in the text can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

/// As a Markdown code block with no fence.
pub fn indented(text: &str) -> String {
    text.lines().flat_map(|line| ["    ", line, "\n"]).collect()
}

/// Its last `bytes`, or a few less.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// "1 file", "2 files".
pub fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Whether a path stays within a checkout, and out of its git folder.
pub fn is_inner_path(path: &str) -> bool {
    !path.contains(char::is_control)
        && path.split('/').all(|name| !["", ".", "..", ".git"].contains(&name))
}

/// With a comma between thousands.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn names_in_any_script_pass_and_unsafe_ones_do_not() {
        for name in ["builder", "rôle_2", "レビュー", "समीक्षक", "a.b"] {
            assert_eq!(check_name("name", name), Ok(()), "{name}");
        }
        for name in ["", "..", "-x", "a/b", "a b", "a\nb", "<a>", "a\u{202e}b", &"x".repeat(65)] {
            assert!(check_name("name", name).is_err(), "{name:?}");
        }
    }

    #[test]
    fn terminal_escapes_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\r\nb\rc\t"), "a\\u{1b}[2J\nb\\rc\t");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_folder_name_makes_a_valid_name(text in any::<String>()) {
            prop_assert_eq!(check_project_name(&format!("{}-99", project_name(&text))), Ok(()));
        }

        #[test]
        fn a_headline_is_one_short_line(text in "(?s).*", max in 1..20usize) {
            let line = headline(&text, max);
            prop_assert!(line.chars().count() <= max && !line.contains('\n'));
        }

        #[test]
        fn printable_text_drives_no_terminal(text in "[\\x00-\\xa0\u{202a}-\u{202e}]{0,20}") {
            let shown = printable(&text);
            prop_assert!(!shown.replace(['\n', '\t'], "").contains(is_unprintable));
            prop_assert_eq!(printable(&shown), shown);
        }

        #[test]
        fn a_list_reads_back_as_it_was(list in prop::collection::vec(r"\w{1,5}(\([a-z, ]{0,5}\))?", 0..5)) {
            prop_assert_eq!(items(&list.join(" , ")), list);
        }

        #[test]
        fn nothing_closes_a_fence(text in "([`~\n a]|```){0,20}") {
            use pulldown_cmark::{Event, Parser};
            let block = fenced(&text);
            prop_assert_eq!(Parser::new(&block).filter(|it| !matches!(it, Event::Text(_))).count(), 2);
        }

        #[test]
        fn an_inner_path_only_goes_down(path in r"(\.|/|a|\.git){0,8}") {
            use std::path::{Component, Path};
            let is_plain = |it| matches!(it, Component::Normal(name) if name != ".git");
            prop_assert!(!is_inner_path(&path) || Path::new(&path).components().all(is_plain));
        }
    }
}
