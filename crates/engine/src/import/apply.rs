//! Puts records on the board.

use std::collections::{BTreeMap, HashMap, HashSet};

use baton_model::access::OWNER;
use baton_model::claim::task_resource;
use baton_model::import::Imported;
use baton_model::links::{Link, describe_cycle, in_order};
use baton_model::packet::{Document, Part, RevisionKind};
use baton_model::task::Task;
use baton_model::{Error, Result, criteria, text};

use super::merge::{self, Text};
use super::record::{Kind, Record};
use super::{Found, at, claim_id};
use crate::Scope;
use crate::context::Edit;
use crate::packets::{self, added_lines, checked};
use crate::starter::Gift;
use crate::store::Tx;

const MOST_LISTED: usize = 20;
/// A row's number past this is a key of some other kind.
const HIGHEST_KEPT_NUMBER: i64 = 1_000_000;

/// A record, and the task that it is about.
struct Entry {
    record: Record,
    id: i64,
    /// The same record, as it was last imported.
    last: Option<Record>,
    /// Baton itself wrote it, about this very task.
    is_own: bool,
}

/// The board as the import will leave it.
struct Draft {
    before: HashMap<i64, Task>,
    tasks: BTreeMap<i64, Task>,
    /// By key, and by old id in lower case.
    names: HashMap<String, i64>,
    entries: Vec<Entry>,
    report: Imported,
}

impl Scope {
    pub(super) async fn apply_found(
        &self,
        tx: &mut Tx,
        found: Found,
        gift: Option<&Gift>,
    ) -> Result<Imported> {
        let project = self.project.id;
        let mut report = Imported { notes: found.notes, ..Imported::default() };
        let known = self.all_roles(tx).await?;
        for role in found.roles.iter().filter(|role| !known.contains(role)) {
            tx.save_role(role).await?;
            report.roles.push(role.name.clone());
        }
        let (others, records): (Vec<_>, _) =
            found.records.into_iter().partition(|it| it.kind == Kind::Other);
        let others: BTreeMap<&String, &Record> = others.iter().map(|it| (&it.key, it)).collect();
        others.values().try_for_each(|record| tx.save_origin(None, record))?;

        let before =
            tx.all_tasks(project, None).await?.into_iter().map(|task| (task.id, task)).collect();
        let mut draft = Draft {
            before,
            tasks: BTreeMap::new(),
            names: HashMap::new(),
            entries: Vec::new(),
            report,
        };
        draft.identify(records, tx.origins(project).await?, &mut tx.counters().task);
        draft.make_tasks(tx.now)?;
        draft.untangle()?;
        self.hand_out(tx, &mut draft, gift).await?;
        self.write_tasks(tx, &mut draft).await?;

        let Draft { before, tasks, entries, mut report, .. } = draft;
        let (mut filled, mut updated) = (HashSet::new(), HashSet::new());
        for entry in &entries {
            let is_new = !before.contains_key(&entry.id);
            let mut is_changed = !is_new && before[&entry.id] != tasks[&entry.id];
            if entry.last.as_ref() != Some(&entry.record) {
                let is_blank = is_new && filled.insert(entry.id);
                let content = self.write_content(tx, entry, is_blank, &mut report).await;
                is_changed |= content.map_err(at(&entry.record.source.place))? && !is_new;
                tx.save_origin(Some(entry.id), &entry.record)?;
            }
            updated.extend(is_changed.then_some(entry.id));
        }
        (report.updated, report.unchanged) =
            (updated.len(), tasks.len() - report.tasks - updated.len());
        report.commands.sort();
        report.commands.dedup();
        if report.notes.len() > MOST_LISTED {
            let more = report.notes.split_off(MOST_LISTED).len();
            report.notes.push(format!("… and {more} more"));
        }
        Ok(report)
    }

    /// A record's own team is heeded once, so that importing again restarts nothing.
    async fn hand_out(&self, tx: &mut Tx, draft: &mut Draft, gift: Option<&Gift>) -> Result<()> {
        let all = draft.tasks.values().chain(draft.before.values());
        let parents: HashSet<i64> = all.filter_map(|task| task.parent).collect();
        let notes: HashSet<i64> = draft
            .entries
            .iter()
            .filter(|it| it.record.kind == Kind::Note)
            .map(|it| it.id)
            .collect();
        let mut checked = HashSet::new();
        for Entry { record, id, last, .. } in &draft.entries {
            let Some(task) =
                draft.tasks.get_mut(id).filter(|it| it.is_unstarted() && it.given_to.is_none())
            else {
                continue;
            };
            let named = record
                .given_to
                .clone()
                .filter(|_| last.as_ref().is_none_or(|it| it.given_to != record.given_to));
            if let Some(to) = named {
                if checked.insert(to.clone()) {
                    self.team_for(tx, &to)
                        .await
                        .and(self.project.mirror())
                        .map_err(at(&record.source.place))?;
                }
                let environment = gift.map(|it| it.environment.clone()).unwrap_or_default();
                self.bestow(&Gift { to, target: None, environment }, task);
            } else if let Some(gift) = gift
                .filter(|_| task.assignee.is_none() && !parents.contains(id) && !notes.contains(id))
            {
                self.bestow(gift, task);
            }
            draft.report.given += usize::from(task.given_to.is_some());
        }
        Ok(())
    }

    async fn write_tasks(
        &self,
        tx: &mut Tx,
        Draft { before, tasks, report, .. }: &mut Draft,
    ) -> Result<()> {
        let (mut stale, mut changed) = (Vec::new(), Vec::new());
        for task in tasks.values() {
            let old = before.get(&task.id);
            match old {
                Some(old) if old == task => continue,
                Some(old) => {
                    tx.write_task(&mut task.clone(), old).await?;
                    if task.status != old.status {
                        tx.delete_claim(&task_resource(task.id)).await?;
                    }
                    changed.extend([task.id, -task.id]);
                    stale.extend([task.id].into_iter().chain(old.parent));
                }
                None => {
                    tx.add_task(task)?;
                    report.tasks += 1;
                    report.titles.extend((report.tasks <= MOST_LISTED).then(|| task.title.clone()));
                    stale.extend(
                        (task.is_unstarted() && !task.links().is_empty()).then_some(task.id),
                    );
                }
            }
            let is_new = |id: &&i64| old.is_none_or(|old| !old.depends_on.contains(id));
            report.dependencies += task.depends_on.iter().filter(is_new).count();
            stale.extend(task.parent);
        }
        stale.extend(tx.waiters(self.project.id, &changed).await?);
        tx.review_holds(stale).await
    }

    /// The packet, the comments and the shared context. Returns whether it changed any.
    async fn write_content(
        &self,
        tx: &mut Tx,
        entry: &Entry,
        is_blank: bool,
        report: &mut Imported,
    ) -> Result<bool> {
        let (Entry { record, id, is_own, .. }, project, nothing) =
            (entry, self.project.id, Record::default());
        let (last, counted) = (
            entry.last.as_ref().unwrap_or(&nothing),
            (report.documents, report.comments, report.context_entries),
        );
        let (packet, comments) = match is_blank {
            true => Default::default(),
            false => (
                tx.packet(project, *id).await?,
                tx.comments(project, &[*id]).await?.remove(id).unwrap_or_default(),
            ),
        };

        let mut writes = Vec::new();
        for &document in Document::ALL {
            let (part, old, new) =
                (Part::Document(document), last.document(document), record.document(document));
            match (document, merge::document(packet.get(document), old, new, !is_own)) {
                (_, Text::Keep) => {}
                (Document::WorkLog, _) => {
                    let lines = added_lines(if *is_own { &packet.work_log } else { old }, new);
                    writes.extend((!lines.trim().is_empty()).then_some((
                        part,
                        lines.into_bytes(),
                        0,
                    )));
                }
                (_, Text::Become(text)) => {
                    writes.push((part.clone(), text.into_bytes(), packet.base(&part)))
                }
                (_, Text::Conflict) => writes.push((part, new.into(), -1)),
            }
        }
        for (name, bytes) in &record.source.attachments {
            let part = Part::attachment(name)?;
            if last.attachments.get(name) != record.attachments.get(name) {
                writes.push((part.clone(), bytes.clone(), packet.base(&part)));
            }
        }
        for (part, content, base) in writes {
            let content = checked(&part, content)?;
            if part == Part::CONTRACT {
                let contract = String::from_utf8_lossy(&content);
                self.check_contract("", &contract)?;
                report.commands.extend(criteria::commands(&contract));
            }
            let revision = match &part {
                _ if is_blank => tx.add_first_revision(*id, part, OWNER, &content).await?,
                &Part::WORK_LOG => {
                    tx.extend_work_log(*id, OWNER, &String::from_utf8_lossy(&content)).await?;
                    report.documents += 1;
                    continue;
                }
                _ => self.write_part(tx, *id, part, OWNER, Some(content), base).await?,
            };
            if revision.kind == RevisionKind::Conflict {
                let (place, part, number) =
                    (&record.source.place, &revision.part, revision.revision);
                report.notes.push(format!("{place}: the {part} of #{id} was changed here too; the file's is kept as revision {number}"));
            }
            report.documents += usize::from(revision.revision != base);
        }

        for comment in record.comments.iter().filter(|it| !comments.contains(it)) {
            text::check("a comment", &comment.text, text::MAX_DOCUMENT)?;
            text::check_line("a comment's author", &comment.author, 256)?;
            tx.add_comment(*id, comment.clone())?;
            report.comments += 1;
        }
        let add: Vec<_> =
            record.context.iter().filter(|it| !last.context.contains(it)).cloned().collect();
        if !add.is_empty() {
            report.context_entries += add.len();
            self.edit_context(tx, *id, OWNER, Edit { add, archive: Vec::new() }).await?;
        }
        Ok(counted != (report.documents, report.comments, report.context_entries))
    }
}

impl Draft {
    /// Finds each record's task, or gives it a new id.
    fn identify(
        &mut self,
        records: Vec<Record>,
        origins: Vec<(Option<i64>, Record)>,
        last_id: &mut i64,
    ) {
        let old_ids =
            self.before.values().filter_map(|it| Some((it.old_id.as_ref()?.to_lowercase(), it.id)));
        self.names.extend(old_ids.filter(|(name, _)| name.parse::<i64>().is_err()));
        let mut imported = HashMap::new();
        for (id, record) in origins.into_iter().filter_map(|(id, record)| Some((id?, record))) {
            self.names.extend(
                [record.key.clone()].into_iter().chain(record.lasting_id()).map(|name| (name, id)),
            );
            imported.insert(record.key.clone(), record);
        }
        let has_packets = records.iter().any(|it| it.kind == Kind::Packet);
        let folders: HashMap<String, i64> = self
            .before
            .values()
            .filter(|_| has_packets)
            .map(|it| (packets::folder(it), it.id))
            .collect();

        for record in records {
            let exported = record
                .source
                .number
                .and_then(|id| self.before.get(&id))
                .filter(|it| Some(it.created_at) == record.created_at);
            let committed = record
                .source
                .packet_folder
                .as_ref()
                .and_then(|it| folders.get(&format!("{}/{it}", baton_model::packet::PACKETS)));
            let own = exported
                .map(|task| task.id)
                .or(committed.copied().filter(|id| self.before[id].cost.is_some()));
            let named = [record.key.clone()]
                .into_iter()
                .chain(record.lasting_id())
                .find_map(|it| self.names.get(&it).copied());
            let number = record.source.number.filter(|&number| number <= HIGHEST_KEPT_NUMBER);
            let id = own.or(named).unwrap_or_else(|| claim_id(last_id, number.unwrap_or(0)));
            self.names.extend(
                [record.key.clone()].into_iter().chain(record.lasting_id()).map(|name| (name, id)),
            );
            self.entries.push(Entry {
                last: imported.remove(&record.key),
                record,
                id,
                is_own: own.is_some(),
            });
        }
    }

    fn find(&self, name: &str) -> Option<i64> {
        let on_board =
            || name.strip_prefix('#')?.parse().ok().filter(|id| self.before.contains_key(id));
        self.names
            .get(name)
            .or_else(|| self.names.get(&name.to_lowercase()))
            .copied()
            .or_else(on_board)
    }

    fn linked(&self, record: &Record) -> Task {
        let mut depends_on: Vec<i64> =
            record.depends_on.iter().filter_map(|name| self.find(name)).collect();
        depends_on.sort_unstable();
        Task {
            depends_on,
            parent: record.parent.as_ref().and_then(|name| self.find(name)),
            ..merge::describe(record)
        }
    }

    fn make_tasks(&mut self, now: i64) -> Result<()> {
        for mut entry in std::mem::take(&mut self.entries) {
            let (Entry { record, id, last, .. }, mut notes) = (&mut entry, Vec::new());
            let place = record.source.place.clone();
            for name in record
                .depends_on
                .iter()
                .chain(&record.parent)
                .filter(|name| self.find(name).is_none())
            {
                // Beads may name issues of other projects. In a table it is a slip.
                record.beads_line.as_ref().ok_or_else(|| {
                    at(&place)(Error::invalid(format!("no task is named '{name}'")))
                })?;
                notes.push(format!("{name} is not here, so nothing waits for it"));
            }
            record.depends_on.retain(|name| self.find(name).is_some());
            record.parent.take_if(|name| self.find(name).is_none());

            let new = self.linked(record);
            let mut task = match self.tasks.get(id).or(self.before.get(id)).cloned() {
                Some(task) if record.kind == Kind::Packet => task,
                Some(mut task) => {
                    let is_newer = task.updated_at == task.created_at
                        || record.updated_at.is_none_or(|it| it >= task.updated_at);
                    let old = last.as_ref().map_or_else(
                        || if is_newer { task.clone() } else { new.clone() },
                        |it| self.linked(it),
                    );
                    let clashes = merge::fields(&mut task, &old, &new);
                    notes.extend(clashes.iter().map(|it| {
                        format!("the {it} of #{id} was changed here too, and stays as it is")
                    }));
                    task
                }
                None => {
                    let created_at = record.created_at.unwrap_or(now);
                    let updated_at = record.updated_at.unwrap_or(created_at);
                    Task { id: *id, created_at, updated_at, since: updated_at, ..new }
                }
            };
            task.work.in_beads |= record.source.is_in_beads && task.old_id.is_some();
            if !entry.is_own {
                task.work.packet_folder =
                    task.work.packet_folder.or(entry.record.source.packet_folder.clone());
            }
            task.tidy().map_err(at(&place))?;
            task.result
                .iter()
                .try_for_each(|it| text::check("the result", it, text::MAX_DOCUMENT))
                .map_err(at(&place))?;
            self.report.notes.extend(notes.iter().map(|note| format!("{place}: {note}")));
            self.tasks.insert(task.id, task);
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Other tools do not have a task wait for its subtasks, so their files can hold cycles that
    /// are none to them. Those are undone. A cycle of dependencies alone is refused.
    fn untangle(&mut self) -> Result<()> {
        const MOST_REPAIRS: usize = 200;
        let parents: HashMap<i64, i64> =
            self.tasks.values().filter_map(|it| Some((it.id, it.parent?))).collect();
        let is_below = |id: i64, top: i64| {
            std::iter::successors(parents.get(&id), |it| parents.get(it))
                .take(100)
                .any(|&it| it == top)
        };
        for position in 0..self.entries.len() {
            let (id, mut names) = (
                self.entries[position].id,
                std::mem::take(&mut self.entries[position].record.depends_on),
            );
            names.retain(|name| self.find(name).is_none_or(|other| !is_below(other, id)));
            self.entries[position].record.depends_on = names;
            self.tasks
                .entry(id)
                .and_modify(|task| task.depends_on.retain(|&other| !is_below(other, id)));
        }
        for repairs in 0.. {
            let untouched = self.before.values().filter(|it| !self.tasks.contains_key(&it.id));
            let links: Vec<Link> =
                self.tasks.values().chain(untouched).flat_map(Task::links).collect();
            let Err(cycle) = in_order(&links) else { break };
            let task = |id: i64| self.tasks.get(&id).or(self.before.get(&id));
            let name = |id| {
                task(id).map_or(format!("#{id}"), |it| {
                    it.old_id.clone().unwrap_or_else(|| format!("'{}'", it.title))
                })
            };
            let problem = describe_cycle(&cycle, name);
            let is_child = |child: i64, parent: i64| {
                self.tasks.get(&child).is_some_and(|it| it.parent == Some(parent))
            };
            let child = cycle
                .windows(2)
                .flat_map(|it| [(it[0], it[1]), (it[1], it[0])])
                .find(|it| is_child(it.0, it.1))
                .map(|it| it.0);
            let child = child.filter(|_| repairs < MOST_REPAIRS);
            let entry = self
                .entries
                .iter_mut()
                .find(|it| child.map_or(cycle.contains(&it.id), |id| id == it.id));
            let Some(Entry { record, id, .. }) = entry else { return Err(Error::invalid(problem)) };
            if child.is_none() || record.beads_line.is_none() {
                return Err(at(&record.source.place)(Error::invalid(problem)));
            }
            self.report
                .notes
                .push(format!("{}: not made a subtask, since {problem}", record.source.place));
            record.parent = None;
            self.tasks.entry(*id).and_modify(|task| task.parent = None);
        }
        Ok(())
    }
}
