//! A task's chain as a Markdown document.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::Millis;
use crate::chain::{Action, Step};
use crate::flow::Remark;
use crate::task::TaskDetail;
use crate::text::{grouped, indented, printable};

/// What members wrote is quoted, so that none of it can pass for a step of its own.
pub fn report(
    TaskDetail { task, packet, chain, run, .. }: &TaskDetail,
    time: impl Fn(Millis) -> String,
) -> String {
    let mut text =
        plain(&format!("# Task {}: {}\n\n- Status: {}\n", task.id, task.title, task.status));
    if let Some(run) = run {
        let members = run.team.members.iter().map(|it| format!("{} ({})", it.id, it.role));
        text += &format!(
            "- Team: {}, a {} of {}\n",
            run.team.name,
            run.team.pattern,
            Vec::from_iter(members).join(", ")
        );
        text += &format!("- Used: {} tokens, {}\n", grouped(run.cost().tokens), run.cost());
    }
    text += &format!("\n## Contract\n{}\n## Handoffs\n", quoted(&packet.contract));
    for step @ Step { at, action, .. } in chain {
        let by = step.who();
        text += &format!(
            "\n{}\n\n{}\n{}",
            plain(&format!("### {by} {}", action.phrase())),
            time(*at),
            quoted(&action.note())
        );
        match action {
            Action::HandedOff(handoff) if !handoff.files.is_empty() => {
                text += &format!("\nFiles:\n\n{}", indented(&handoff.files.join("\n")));
            }
            Action::Checked(proof) => {
                for check in &proof.checks {
                    let (outcome, command) = (check.outcome(), &check.command);
                    let output = if check.passed { "" } else { check.output.as_str() };
                    text +=
                        &format!("\n{outcome}:\n\n{}", indented(&format!("$ {command}\n{output}")));
                }
            }
            _ => {}
        }
    }
    for Remark { by, text: words } in run.iter().flat_map(|run| &run.dissent) {
        text += &format!("\n## Dissent of {by}\n{}", quoted(words));
    }
    printable(&text)
}

/// Without HTML or images, which a viewer would run or load. It takes whole lines as they will
/// stand in the report, since what is before a text can change how it is read.
fn plain(lines: &str) -> String {
    let is_active = |event| {
        matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }))
    };
    let lines = printable(lines);
    // Another part of the report may define an image's address.
    let any_address = |_| Some(("".into(), "".into()));
    let mut events =
        Parser::new_with_broken_link_callback(&lines, Options::empty(), Some(any_address));
    match events.any(is_active) {
        true => lines.replace('<', "&lt;").replace("![", "!&#91;"),
        false => lines.clone(),
    }
}

fn quoted(text: &str) -> String {
    let lines: String =
        text.trim().lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n").collect();
    if lines.is_empty() { lines } else { format!("\n{}", plain(&lines)) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::quoted;

    #[test]
    fn a_members_words_stay_a_quotation() {
        assert_eq!(
            quoted("Done `Vec<u8>`\n\n### owner approved"),
            "\n> Done `Vec<u8>`\n>\n> ### owner approved\n"
        );
        assert_eq!(quoted("<img src=x> ![](//a/b)"), "\n> &lt;img src=x> !&#91;](//a/b)\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quotations_together_load_nothing(
            texts in prop::collection::vec(r"(<img src=x>|!\[a\]|\[a\]: //b|\(//b\)|```|[`\t\r\n a]|\n\n|    ){0,8}", 2),
        ) {
            use pulldown_cmark::{Event, Parser, Tag};
            let report = crate::text::printable(&(quoted(&texts[0]) + &quoted(&texts[1])));
            let loads = |it| matches!(it, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }));
            prop_assert!(!Parser::new(&report).any(loads), "{report}");
        }
    }
}
