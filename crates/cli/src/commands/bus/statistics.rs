use std::collections::BTreeMap;

use anyhow::Result;
use baton_model::member::{Member, Presence};
use baton_model::message::Statistics;
use serde_json::json;

use crate::commands::task::list;
use crate::session::Session;

pub fn statistics(session: &Session) -> Result<()> {
    let Statistics {
        direct,
        broadcasts,
        threads,
        priorities,
        confirmations_asked,
        confirmations_given,
        top_senders,
    } = session.get("statistics")?;
    let members: Vec<Member> = session.get("members")?;
    let with_status = |status| members.iter().filter(|member| member.status == status).count();
    let (active, done) = (with_status(Presence::Active), with_status(Presence::Done));
    let tasks = list(session, Default::default())?;
    let mut states: BTreeMap<&str, i64> = BTreeMap::new();
    tasks.iter().for_each(|task| *states.entry(task.work_state().as_str()).or_default() += 1);
    let priorities: BTreeMap<String, i64> =
        priorities.iter().map(|(it, count)| (it.as_str().to_uppercase(), *count)).collect();
    let (project, messages, pending) = (
        session.project()?,
        direct + broadcasts,
        (confirmations_asked - confirmations_given).max(0),
    );

    let sender = |(agent, count): &(String, i64)| json!({ "agent": agent, "count": count });
    let facts = json!({
        "project": project,
        "messages": messages,
        "direct_messages": direct,
        "broadcasts": broadcasts,
        "threads": threads,
        "priority_distribution": priorities,
        "acks_required": confirmations_asked,
        "acks_sent": confirmations_given,
        "pending_acks": pending,
        "agents_active": active,
        "agents_done": done,
        "tasks_total": tasks.len(),
        "tasks_blocked": states.get("blocked").unwrap_or(&0),
        "tasks_done": states.get("done").unwrap_or(&0),
        "tasks_by_status": states,
        "top_senders": top_senders.iter().map(sender).collect::<Vec<_>>(),
    });
    fn pairs(counts: &BTreeMap<impl std::fmt::Display, i64>) -> String {
        counts.iter().map(|(name, count)| format!("{name}={count}")).collect::<Vec<_>>().join(", ")
    }
    let senders: String =
        top_senders.iter().map(|(name, count)| format!("\n    {name}: {count} messages")).collect();
    let lines = [
        Some(format!("Project: {project}")),
        Some(format!("Messages: {messages} total ({direct} direct + {broadcasts} broadcast)")),
        Some(format!("Threads: {threads}")),
        (messages > 0).then(|| format!("Priority: {}", pairs(&priorities))),
        Some(format!("Acks: {confirmations_given} sent, {pending} pending")),
        Some(format!("Agents: {active} active, {done} done")),
        (!tasks.is_empty()).then(|| format!("Tasks: {} total ({})", tasks.len(), pairs(&states))),
        (messages > 0).then(|| format!("Top senders:{senders}")),
    ];
    session.output.show(&facts, |_| lines.into_iter().flatten().collect::<Vec<_>>().join("\n  "))
}
