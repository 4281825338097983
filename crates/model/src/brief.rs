//! What a member is told: its role, the packet and the last handoff. Never raw history.

use crate::access::OWNER;
use crate::chain::Handoff;
use crate::context::{self, SharedContext};
use crate::flow::{Feedback, Run, Stage};
use crate::message::Message;
use crate::packet::{ATTACHMENTS, Document};
use crate::task::{Status, TaskDetail};
use crate::text::short_commit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Brief {
    /// Who the member is and how to act. A system prompt, where the runtime has one.
    pub role: String,
    pub assignment: String,
}

impl Brief {
    /// For the member who holds the run. If an earlier attempt of this turn left files behind,
    /// `resumed` has the messages that it was given.
    pub fn new(
        run: &Run,
        detail: &TaskDetail,
        context: &SharedContext,
        resumed: Option<&[Message]>,
    ) -> Self {
        Self { role: role(run), assignment: assignment(run, detail, context, resumed) }
    }
}

/// A message as it is put to a member in mid-turn.
pub fn message(message: &Message) -> String {
    let Message { id, sender, body, data, .. } = message;
    let mut text = format!("Message {id} from {sender}:\n\n{body}");
    text.extend(data.iter().map(|data| format!("\n\nData: {data}")));
    if message.expects_answer() {
        text +=
            &format!("\n\nIt waits for an answer: `baton bus send {sender} TEXT --reply-to {id}`.");
    }
    text
}

fn role(run: &Run) -> String {
    let role = &run.roles[run.holder];
    let roster: Vec<String> =
        run.team.members.iter().map(|member| format!("{} ({})", member.id, member.role)).collect();
    let checks: String = run.checks().iter().map(|check| format!("- `{check}`\n")).collect();
    let checks = match checks.is_empty() {
        true => checks,
        false => {
            format!("\nBaton runs these on a clean checkout of what you hand off:\n\n{checks}")
        }
    };
    format!(
        "# Your role: {role}\n\n{instructions}\n\n\
         # Working in Baton\n\n\
         You are `{name}`. The task passes through these members in order: {roster}.\n\
         The current folder is your own checkout, and `origin/{target}` is the branch that the \
         work will be merged into. Baton commits whatever you leave uncommitted. Do not push.\n\
         {checks}\n\
         End by running one of these shell commands:\n\n\
         - `baton done --summary TEXT [--step TEXT]... [--constraint TEXT]...` hands the task on. \
         The next reader sees only this and the commit.\n\
         - `baton reject --feedback TEXT` sends it back. Say what has to change.\n\n\
         Along the way:\n\n\
         - `baton bus send NAME TEXT` writes to a member, to `all`, or to `{OWNER}`, the person \
         in charge. Nobody may be there to answer, so do not wait.\n\
         - `baton bus recv` prints messages sent to you.\n\
         - `baton task log \"$BATON_TASK\" TEXT` adds to the work log.\n\
         - `baton context add FIELD TEXT` tells the team what you learnt, where FIELD is \
         findings, notes, artifacts, decisions, open_questions, next_steps or summary. \
         `baton context show` prints it all, and so does `{context}`. Put no secrets there.\n\n\
         The task's packet is in `{packet}/`. What you write to its plan, work log, review and \
         acceptance files, or put in its `{ATTACHMENTS}/`, is saved as you go. You cannot change \
         the contract.\n",
        context = context::FILE,
        packet = run.packet_folder,
        role = role.name,
        instructions = role.instructions.trim(),
        name = run.member_name(run.holder),
        roster = roster.join(", "),
        target = run.target,
    )
}

fn assignment(
    run: &Run,
    detail: &TaskDetail,
    context: &SharedContext,
    resumed: Option<&[Message]>,
) -> String {
    const COMMENTS_TOLD: usize = 20;
    let TaskDetail { task, packet, comments, related, .. } = detail;
    let mut text = format!("# Task {}: {}\n", task.id, task.title);
    let mut section = |title: &str, body: &str| {
        if !body.trim().is_empty() {
            text.push_str(&format!("\n## {title}\n\n{}\n", body.trim_end()));
        }
    };
    for &document in Document::ALL {
        section(document.title(), packet.get(document));
    }
    let files = packet.attachments().map(|it| format!("- `{}/{}`\n", run.packet_folder, it.part));
    section("Attachments", &files.collect::<String>());
    let built_on = related.iter().filter(|it| {
        it.status == Status::Done
            && (task.depends_on.contains(&it.id) || it.parent == Some(task.id))
    });
    let built_on = built_on.map(|it| {
        format!("- Task {}: {}. {}\n", it.id, it.title, it.result.as_deref().unwrap_or_default())
    });
    section("Finished work that this builds on", &built_on.collect::<String>());
    for comment in &comments[comments.len().saturating_sub(COMMENTS_TOLD)..] {
        section(&format!("Comment by {}", comment.author), &comment.text);
    }
    section("Shared context", &context.to_markdown());
    if let Some(handoff) = &run.handoff {
        section(&format!("Last handoff, from {}", handoff.from), &describe(handoff));
    }
    for Feedback { from, text, turn } in &run.feedback {
        match *turn == run.turn {
            true => section(&format!("Feedback from {from}: act on this now"), text),
            false => section(&format!("Earlier feedback from {from}, which still applies"), text),
        }
    }
    if let Stage::Working { retry: Some(retry) } = &run.stage {
        section("Your last attempt failed", &retry.after);
    }
    for Message { sender, body, .. } in resumed.unwrap_or_default() {
        section(&format!("Earlier message from {sender}"), body);
    }
    if resumed.is_some() {
        section(
            "You have started on this before",
            "That attempt did not finish. Its files are still in your checkout, so look at \
             `git status` and `git log` before you go on.",
        );
    }
    text
}

fn describe(handoff: &Handoff) -> String {
    let list = |title: &str, items: &[String]| match items.is_empty() {
        true => String::new(),
        false => format!("\n\n{title}:\n\n- {}", items.join("\n- ")),
    };
    format!(
        "{}{}{}\n\nThe work so far is `git diff {} {}`.",
        handoff.report.summary.trim(),
        list("Completed steps", &handoff.report.steps),
        list("Constraints", &handoff.report.constraints),
        short_commit(&handoff.base),
        short_commit(&handoff.commit),
    )
}
