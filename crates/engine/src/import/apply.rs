//! Puts records on the board.

use std::collections::{BTreeMap, HashMap, HashSet};

use baton_model::access::OWNER;
use baton_model::claim::task_resource;
use baton_model::import::Imported;
use baton_model::packet::{Document, Part, RevisionKind};
use baton_model::{Result, criteria, text};

use super::draft::{Draft, Entry};
use super::merge::{self, Text};
use super::record::{Kind, Record, new_comments};
use super::{Found, at};
use crate::Scope;
use crate::board::packets::{added_lines, checked};
use crate::context::Edit;
use crate::runs::planning::Gift;
use crate::store::{Tx, hash};

const MOST_LISTED: usize = 20;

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
            if known.iter().any(|it| it.name == role.name) {
                report.notes.push(format!(
                    "The role '{}' replaces the one of that name in this project.",
                    role.name
                ));
            }
        }
        let (others, records): (Vec<_>, _) =
            found.records.into_iter().partition(|it| it.kind == Kind::Other);
        let others: BTreeMap<&String, &Record> = others.iter().map(|it| (&it.key, it)).collect();
        others.values().try_for_each(|record| tx.save_origin(None, record))?;

        let before =
            tx.all_tasks(project, None).await?.into_iter().map(|task| (task.id, task)).collect();
        let mut draft = Draft { before, report, ..Draft::default() };
        draft.identify(records, tx.origins(project).await?, &mut tx.counters().task);
        draft.make_tasks(tx.now)?;
        draft.untangle()?;
        self.hand_out(tx, &mut draft, gift).await?;
        self.write_tasks(tx, &mut draft).await?;

        let Draft { before, tasks, entries, mut report, .. } = draft;
        let (mut filled, mut updated) = (HashSet::new(), HashSet::new());
        for entry in &entries {
            let is_new = !before.contains_key(&entry.id);
            let task = &tasks[&entry.id];
            let mut changes =
                before.get(&entry.id).map(|old| merge::differences(old, task)).unwrap_or_default();
            if entry.last.as_ref() != Some(&entry.record) {
                let is_blank = is_new && filled.insert(entry.id);
                let content = self.write_content(tx, entry, is_blank, &mut report).await;
                changes.extend(
                    (content.map_err(at(&entry.record.source.place))? && !is_new)
                        .then_some("packet or comments"),
                );
                if let Some(last) = entry.last.as_ref().filter(|last| last.key != entry.record.key)
                {
                    tx.delete_origin(&last.key).await?;
                }
                tx.save_origin(Some(entry.id), &entry.record)?;
            }
            if !changes.is_empty() && updated.insert(entry.id) && updated.len() <= MOST_LISTED {
                report.updates.push(format!("#{} {}: {}", task.id, task.title, changes.join(", ")));
            }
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
        let mut is_known = HashMap::new();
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
            // Other trackers have teams too, which are nothing to Baton.
            if let Some(to) = named.as_ref().filter(|to| !is_known.contains_key(*to)) {
                let problem = self.team_for(tx, to).await.and(self.project.mirror()).err();
                is_known.insert(to.clone(), problem.is_none());
                draft.report.notes.extend(
                    problem.map(|it| format!("{}: not given to '{to}': {it}", record.source.place)),
                );
            }
            if let Some(to) = named.filter(|to| is_known[to]) {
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
                let base = packet.base(&part);
                let held = if base > 0 {
                    Some(hash(&tx.revision(project, *id, &part, base).await?.1))
                } else {
                    None
                };
                let is_untouched = held.as_ref() == last.attachments.get(name);
                if held.as_ref() != record.attachments.get(name) {
                    writes.push((part, bytes.clone(), if is_untouched { base } else { -1 }));
                }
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

        // However many: a task's limit is on writing more, and an export has to come back whole.
        for comment in new_comments(&record.comments, &comments) {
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
