//! The acceptance criteria in a contract.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// Where a template leaves room for one.
const PLACEHOLDER: &str = "- [ ] …";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Criterion {
    pub text: String,
    /// From each ``(run: `COMMAND`)`` within it.
    pub commands: Vec<String>,
    /// Whether its box is ticked, and where in the contract that box is.
    pub checkbox: Option<(bool, usize)>,
}

/// Whatever stands under a heading that names criteria, and every checkbox elsewhere.
pub fn criteria(contract: &str) -> Vec<Criterion> {
    let mut found = Vec::new();
    // The heading that opened the section we are in. A line of its own counts as the lowest.
    let mut section: Option<HeadingLevel> = None;
    let (mut block, mut lists) = (Criterion::default(), 0);
    for (event, place) in Parser::new_ext(contract, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::TaskListMarker(ticked) => block.checkbox = Some((ticked, place.start)),
            Event::Code(code) => match before_marker(&block.text) {
                Some(length) if !code.trim().is_empty() => {
                    block.text.truncate(length);
                    block.commands.push(code.trim().to_owned());
                }
                _ => block.text += &code,
            },
            Event::Text(text) => block.text += &text,
            Event::SoftBreak | Event::HardBreak => block.text.push('\n'),
            Event::End(TagEnd::Heading(level)) => {
                let names = names_criteria(&std::mem::take(&mut block).text);
                section = section.filter(|&opened| opened < level).or(names.then_some(level));
            }
            Event::Start(Tag::List(_) | Tag::CodeBlock(_))
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock | TagEnd::List(_)) => {
                let mut ended = std::mem::take(&mut block);
                let label = ended.text.lines().last().filter(|_| lists == 0).unwrap_or_default();
                let (label, rest) = label.split_once(':').unwrap_or((label, ""));
                if names_criteria(label) && label.split_whitespace().count() <= 3 {
                    section = section.or(Some(HeadingLevel::H6));
                    ended.text = rest.to_owned();
                } else if lists == 0 && section == Some(HeadingLevel::H6) && !label.is_empty() {
                    section = None;
                }
                ended.text = ended.text.trim().replace("()", "").replace('\n', " ").trim().into();
                let has_words = ended.text.contains(char::is_alphanumeric);
                if (has_words || !ended.commands.is_empty())
                    && (section.is_some() || ended.checkbox.is_some())
                {
                    found.push(ended);
                }
                lists += i32::from(matches!(event, Event::Start(Tag::List(_))));
                lists -= i32::from(matches!(event, Event::End(TagEnd::List(_))));
            }
            _ => {}
        }
    }
    found
}

/// The commands that Baton runs on each handoff, besides the team's checks.
pub fn commands(contract: &str) -> Vec<String> {
    // Most contracts have none, and this runs for each new task.
    match contract.contains('`') {
        true => criteria(contract).into_iter().flat_map(|it| it.commands).collect(),
        false => Vec::new(),
    }
}

/// What its writer should know before a run starts.
pub fn warning(contract: &str) -> Option<String> {
    let all = criteria(contract);
    match all.iter().find(|it| it.text.to_lowercase().contains("run:")) {
        Some(near_miss) => Some(format!(
            "Baton runs a criterion's command only in the form (run: `COMMAND`), so not that of \"{}\".",
            crate::text::headline(&near_miss.text, 100)
        )),
        None => all.is_empty().then(|| {
            "The contract has no acceptance criteria, so nothing says when the work is done."
                .to_owned()
        }),
    }
}

/// Whether the two ask for the same, whichever boxes are ticked.
pub fn same_terms(one: &str, other: &str) -> bool {
    let unticked = |text: &str| {
        let mut plain = text.to_owned();
        for (event, place) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
            if matches!(event, Event::TaskListMarker(true)) {
                plain.replace_range(place.clone(), &text[place].replace(['x', 'X'], " "));
            }
        }
        plain
    };
    unticked(one).trim() == unticked(other).trim()
}

/// The contract with one more criterion, after its last box or else under a new heading.
pub fn add(contract: &str, text: &str, command: &str) -> String {
    let mut line = format!("- [ ] {}", text.trim());
    if !command.trim().is_empty() {
        let fence = (1..).map(|count| "`".repeat(count)).find(|it| !command.contains(it));
        let (fence, gap) =
            (fence.unwrap_or_default(), if command.contains('`') { " " } else { "" });
        line += &format!(" (run: {fence}{gap}{}{gap}{fence})", command.trim());
    }
    if contract.contains(PLACEHOLDER) {
        return contract.replacen(PLACEHOLDER, &line, 1);
    }
    let last_box = criteria(contract).iter().rev().find_map(|it| it.checkbox);
    let Some((_, at)) = last_box else {
        let text = format!("{}\n\n## Acceptance criteria\n\n{line}\n", contract.trim_end());
        return text.trim_start().to_owned();
    };
    // Lines that are indented go on with the item before them.
    let breaks = contract[at..].match_indices('\n').map(|(length, _)| at + length);
    let end = breaks.into_iter().find(|&end| !contract[end + 1..].starts_with(' '));
    let (before, after) = contract.split_at(end.unwrap_or(contract.len()));
    format!("{before}\n{line}{after}")
}

/// The contract with the box at `at` ticked or cleared.
pub fn tick(contract: &str, at: usize, ticked: bool) -> String {
    match (contract.get(..at), contract.get(at + 3..)) {
        (Some(before), Some(after)) => {
            format!("{before}[{}]{after}", if ticked { 'x' } else { ' ' })
        }
        _ => contract.to_owned(),
    }
}

fn names_criteria(heading: &str) -> bool {
    let heading = heading.trim().to_lowercase();
    ["acceptance criteri", "success criteri", "definition of done"]
        .iter()
        .any(|name| heading.contains(name))
        || ["acceptance", "done when"].contains(&heading.trim_end_matches(':'))
}

/// The length of `text` without the `run:` that it ends with. Only the form in brackets, or on its
/// own, counts: "never run: `rm -rf`" is prose.
fn before_marker(text: &str) -> Option<usize> {
    let text = text.trim_end();
    let (before, marker) = text.split_at_checked(text.len().checked_sub(4)?)?;
    let is_marked = before.trim().is_empty() || before.ends_with('(');
    (marker.eq_ignore_ascii_case("run:") && is_marked).then_some(before.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn criteria_are_found_as_people_write_them() {
        for (contract, expected) in [
            ("Fix it.\n\n- a list\n", &[][..]),
            ("## Acceptance criteria\n\n- [ ] …\n- [ ]\n", &[]),
            ("## ACCEPTANCE CRITERIA\n1. One\n### More\n* Two\n## Risks\n- No", &["One", "Two"]),
            ("Fix it.\nAcceptance criteria:\n- One\n  - Two\n\nNotes\n\n- No", &["One", "Two"]),
            ("**Success criteria:** it builds", &["it builds"]),
            ("## Acceptance criteria\n\nIt builds.\n", &["It builds."]),
            ("- [x] Ticked\n\n- [ ] Not `yet`\n", &["Ticked", "Not yet"]),
        ] {
            let texts: Vec<String> = criteria(contract).into_iter().map(|it| it.text).collect();
            assert_eq!(texts, expected, "{contract}");
        }
    }

    #[test]
    fn only_a_marked_command_is_run() {
        let contract = "- [ ] Builds (run: `make`)\n- [ ] Run: `make test`\n- [ ] `ls` works\n\
                        - [ ] Never run: `rm -rf x`\n\n```\n- [ ] Quoted (run: `no`)\n```\n";
        assert_eq!(commands(contract), ["make", "make test"]);
        assert_eq!(criteria(contract)[0].text, "Builds");
        assert!(warning(contract).unwrap().contains("Never run: rm"));
        assert_eq!(commands("- [ ] Builds (run: `a`) and passes (run: `b`)"), ["a", "b"]);
    }

    #[test]
    fn ticking_a_box_leaves_the_terms_as_they_were() {
        let contract = "é\n\n- [ ] One\n- [ ] Two\n";
        let ticked = tick(contract, criteria(contract)[1].checkbox.unwrap().1, true);
        assert_eq!(ticked, "é\n\n- [ ] One\n- [x] Two\n");
        assert!(same_terms(contract, &ticked) && !same_terms(contract, "- [ ] One"));
        assert!(same_terms("- [X] Has `[x]`", "- [ ] Has `[x]`"));
        assert!(!same_terms("- [ ] (run: `grep '[x]' a`)", "- [ ] (run: `grep '[ ]' a`)"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_added_command_reads_back_as_it_was(one in "[!-~]([ -~]*[!-~])?", other in "[a-z`]+") {
            let contract = add(&add("Fix it.", "One", &one), "Two", &other);
            prop_assert_eq!(commands(&contract), [one, other]);
        }

        #[test]
        fn any_text_can_be_read(text in r"([-#*`\[\]x é(\n]|run:|Acceptance){0,40}") {
            for (ticked, at) in criteria(&text).into_iter().filter_map(|it| it.checkbox) {
                prop_assert!(same_terms(&tick(&text, at, !ticked), &text));
            }
        }
    }
}
