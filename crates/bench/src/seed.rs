//! What the benchmark writes: single messages and tasks, and a project that has long been in use.

use anyhow::Result;
use serde_json::json;

use crate::client::{Amount, load};
use crate::site::{Site, api};

const MEMBERS: usize = 200;
const WORDS: [&str; 13] = [
    "parser", "export", "cache", "login", "report", "retry", "schema", "upload", "search",
    "invoice", "webhook", "timeout", "résumé",
];

pub const BODY: &str = "status: the parser is done, and its tests pass; next I take the two open findings from the review, and then the docs.";

pub fn message(to: &str) -> Option<String> {
    Some(format!(r#"{{"to": "{to}", "body": "{BODY}"}}"#))
}

pub fn task(number: usize) -> Option<String> {
    let priority = ["critical", "high", "medium", "low"][number % 4];
    Some(
        json!({ "title": format!("Mend the export of report {number}"), "priority": priority })
            .to_string(),
    )
}

fn words(number: usize, count: usize) -> String {
    let word = |at: usize| WORDS[(number.wrapping_mul(2_654_435_761) >> (at % 24)) % WORDS.len()];
    Vec::from_iter((0..count).map(word)).join(" ")
}

/// Seven in ten are done, and one in ten is a link of one long chain.
pub fn write_backlog(site: &Site, tasks: usize) -> Result<()> {
    let row = |number: usize| {
        let status = if number % 10 < 3 { "open" } else { "done" };
        let after = number.checked_sub(10).filter(|it| it % 10 == 0).map(|it| format!("T-{it}"));
        let (title, body, label) = (words(number, 4), words(number + 1, 60), words(number, 1));
        let (priority, after) = (number % 5, after.unwrap_or_default());
        format!("T-{number},Mend {title} {number},{body},{priority},{status},{label},{after}\n")
    };
    let header = "id,title,description,priority,status,labels,depends on\n".to_owned();
    Ok(std::fs::write(site.path("backlog.csv"), header + &String::from_iter((0..tasks).map(row)))?)
}

/// A fifth are in one thread, and none has been read.
pub async fn send_messages(site: &Site, messages: usize) -> Result<()> {
    let admin = [(site.admin()?, api("app", "members"))];
    let member = |number| Some(json!({ "id": format!("m{number}") }).to_string());
    load(&admin, 8, Amount::Exactly(MEMBERS), member, "id").await?;
    let traffic = |number: usize| {
        let (from, to) = (format!("m{}", number % MEMBERS), format!("m{}", number % 7));
        let thread = number.is_multiple_of(5).then_some("long");
        Some(
            json!({ "from": from, "to": to, "thread": thread, "body": words(number, 18) })
                .to_string(),
        )
    };
    let admin = [(admin[0].0.clone(), api("app", "messages"))];
    load(&admin, 64, Amount::Exactly(messages), traffic, "id").await.map(drop)
}
