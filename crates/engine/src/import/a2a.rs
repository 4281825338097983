//! Brings in a bus of the `a2a` tools: members, messages, read marks and tasks.
//!
//! All of it is read and checked before anything is written. Messages go in batches, so that a
//! large bus does not hold up the project, and importing again adds only what is missing.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use baton_model::access::OWNER;
use baton_model::import::Imported;
use baton_model::member::{Member, Origin, Presence, check_member_name};
use baton_model::message::{Message, Priority, Reached};
use baton_model::packet::Part;
use baton_model::task::Task;
use baton_model::work::Work;
use baton_model::{Error, Millis, Result};

use super::claim_id;
use crate::Scope;
use crate::store::legacy::{self, LegacyBus, Mark};
use crate::store::{Posting, Tx};

const BATCH: usize = 1000;

fn millis(seconds: f64) -> Millis {
    (seconds * 1000.0).round() as Millis
}

/// No store or process takes a NUL.
fn clean(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// The old tools store an unset text as an empty one.
fn optional(text: &Option<String>) -> Option<String> {
    text.as_deref().filter(|text| !text.is_empty()).map(clean)
}

fn key(message: &legacy::Message) -> String {
    format!("a2a-import:{}:{}", message.id, millis(message.created_at))
}

fn by_message(marks: &[Mark]) -> HashMap<i64, Vec<&str>> {
    let mut members: HashMap<i64, Vec<&str>> = HashMap::new();
    marks.iter().for_each(|mark| members.entry(mark.message_id).or_default().push(&mark.agent_id));
    members
}

impl Scope {
    pub(super) async fn import_bus(&self, file: &Path, preview: bool) -> Result<Imported> {
        let bus = LegacyBus::read(file).await?;
        let tasks = bus.tasks.iter().map(|old| task(old, &bus)).collect::<Result<Vec<_>>>()?;

        let mut tx = self.write().await?;
        let members = self.import_members(&mut tx, &bus.agents).await?;
        let tasks = self.import_tasks(&mut tx, tasks).await?;
        let here = tx.keys_like(self.project.id, "a2a-import:%").await?;
        let messages = bus.messages.iter().filter(|old| !here.contains_key(&key(old))).count();
        if !preview {
            tx.commit().await?;
            self.import_messages(&bus, &here).await?;
        }
        Ok(Imported { members, tasks, messages, ..Imported::default() })
    }

    /// Their pids are left behind, since those may be anyone's by now.
    async fn import_members(&self, tx: &mut Tx, agents: &[legacy::Agent]) -> Result<usize> {
        let mut added = 0;
        // `owner` and `watchdog` are already here, as the person and the watchdog.
        for agent in agents.iter().filter(|agent| check_member_name(&agent.id).is_ok()) {
            if tx.member(self.project.id, &agent.id).await?.is_none() {
                let member = Member {
                    status: agent
                        .status
                        .as_ref()
                        .and_then(|it| it.parse().ok())
                        .unwrap_or(Presence::Idle),
                    role: optional(&agent.role),
                    prompt: optional(&agent.prompt),
                    cli: optional(&agent.cli),
                    created_at: millis(agent.created_at),
                    last_seen: millis(agent.last_seen.unwrap_or(agent.created_at)),
                    ..self.admit(tx, &agent.id, Origin::Joined).await?
                };
                tx.save_member(&member).await?;
                added += 1;
            }
        }
        Ok(added)
    }

    async fn import_tasks(&self, tx: &mut Tx, tasks: Vec<Task>) -> Result<usize> {
        let here = tx.all_tasks(self.project.id, None).await?;
        let here: HashMap<_, _> =
            here.into_iter().map(|it| ((it.created_at, it.title), it.id)).collect();
        let (mut ids, mut new) = (HashMap::new(), Vec::new());
        for task in tasks {
            let known = here.get(&(task.created_at, task.title.clone())).copied();
            ids.insert(
                task.id,
                known.unwrap_or_else(|| claim_id(&mut tx.counters().task, task.id)),
            );
            new.extend(known.is_none().then_some(task));
        }
        for task in &mut new {
            task.id = ids[&task.id];
            task.depends_on =
                task.depends_on.iter().filter_map(|old| ids.get(old).copied()).collect();
            let contract = task.description.take();
            task.depends_on.sort_unstable();
            task.depends_on.dedup();
            tx.add_task(task)?;
            if let Some(contract) = contract {
                tx.add_first_revision(task.id, Part::CONTRACT, OWNER, contract.as_bytes()).await?;
            }
        }
        tx.review_holds(new.iter().map(|task| task.id).collect()).await?;
        Ok(new.len())
    }

    async fn import_messages(&self, bus: &LegacyBus, here: &HashMap<String, i64>) -> Result<()> {
        let members = self.read().await?.member_names(self.project.id).await?;
        let listeners = members.iter().filter(|(_, origin)| origin != Origin::Team.as_str());
        let listeners: Vec<String> = listeners.map(|(name, _)| name.clone()).collect();
        let marks = [
            (Reached::Acknowledged, by_message(&bus.reads)),
            (Reached::Confirmed, by_message(&bus.acknowledgments)),
        ];

        for batch in bus.messages.chunks(BATCH) {
            let mut tx = self.write().await?;
            let mut postings = Vec::new();
            let mut receipts: BTreeMap<(&str, Reached), Vec<i64>> = BTreeMap::new();
            for old in batch {
                let id = here.get(&key(old)).copied().unwrap_or_else(|| {
                    let message = message(old, claim_id(&mut tx.counters().message, old.id));
                    let recipients =
                        message.recipient.clone().map_or(listeners.clone(), |one| vec![one]);
                    postings
                        .push_mut(Posting { message, key: Some(key(old)), recipients })
                        .message
                        .id
                });
                for (reached, marks) in &marks {
                    for &member in marks.get(&old.id).into_iter().flatten() {
                        receipts.entry((member, *reached)).or_default().push(id);
                    }
                }
            }
            tx.add_messages(postings)?;
            for ((member, reached), ids) in receipts {
                if reached == Reached::Acknowledged {
                    tx.acknowledge(member, None, &ids).await?;
                }
                // Also for a reader that has since left, and so has no inbox.
                tx.give_receipts(member, &ids, reached).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

fn message(old: &legacy::Message, id: i64) -> Message {
    Message {
        id,
        sender: clean(&old.sender),
        recipient: optional(&old.recipient),
        body: clean(&old.body),
        priority: old.priority.and_then(Priority::from_number).unwrap_or_default(),
        thread: optional(&old.thread_id),
        sent_at: millis(old.created_at),
        requires_ack: old.requires_ack.is_some_and(|flag| flag != 0),
        expires_at: old.ttl_seconds.map(|ttl| millis(old.created_at + ttl)),
        ..Message::default()
    }
}

/// Still with its old ids.
fn task(old: &legacy::Task, bus: &LegacyBus) -> Result<Task> {
    let listed =
        old.dependencies.as_deref().and_then(|json| serde_json::from_str::<Vec<i64>>(json).ok());
    let linked =
        bus.dependencies.iter().filter(|link| link.task_id == old.id).map(|link| link.depends_on);
    let mut task = Task {
        id: old.id,
        title: clean(&old.title),
        priority: (old.priority.unwrap_or(3).clamp(1, 5) - 1) as u8,
        assignee: optional(&old.assigned_to),
        result: optional(&old.result),
        depends_on: listed.unwrap_or_else(|| linked.collect()),
        created_at: millis(old.created_at),
        updated_at: millis(old.updated_at.unwrap_or(old.created_at)),
        since: millis(old.updated_at.unwrap_or(old.created_at)),
        work: Work {
            from_bus: true,
            claimed_at: old.claimed_at.map(millis),
            completed_at: old.completed_at.map(millis),
            ..Work::default()
        },
        description: optional(&old.description),
        ..Task::default()
    };
    task.set_work_state(
        old.status.parse().map_err(|error| Error::invalid(format!("task {}: {error}", old.id)))?,
    );
    Ok(task)
}
