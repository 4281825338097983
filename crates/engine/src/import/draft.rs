//! Works out, in memory, what the records make of the board.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use baton_model::import::Imported;
use baton_model::links::{Link, describe_cycle, in_order};
use baton_model::task::Task;
use baton_model::{Error, Result, text};

use super::record::{Kind, Record};
use super::{at, claim_id, merge};

/// A row's number past this is a key of some other kind.
const HIGHEST_KEPT_NUMBER: i64 = 1_000_000;

/// A record, and the task that it is about.
pub struct Entry {
    pub record: Record,
    pub id: i64,
    /// The same record, as it was last imported.
    pub last: Option<Record>,
    /// Baton itself wrote it, about this very task.
    pub is_own: bool,
}

/// The board as the import will leave it.
#[derive(Default)]
pub struct Draft {
    pub before: HashMap<i64, Task>,
    pub tasks: BTreeMap<i64, Task>,
    /// By key, and by old id in lower case.
    pub names: HashMap<String, i64>,
    pub new_ids: HashSet<i64>,
    pub entries: Vec<Entry>,
    pub report: Imported,
}

impl Draft {
    /// Finds each record's task, or gives it a new id.
    pub fn identify(
        &mut self,
        records: Vec<Record>,
        origins: Vec<(Option<i64>, Record)>,
        last_id: &mut i64,
    ) {
        let old_ids =
            self.before.values().filter_map(|it| Some((it.old_id.as_ref()?.to_lowercase(), it.id)));
        self.names.extend(old_ids.filter(|(name, _)| name.parse::<i64>().is_err()));
        let keys: HashSet<String> = records.iter().map(|it| it.key.clone()).collect();
        // Rows that the files no longer have as they were may be there in edited form.
        let (mut imported, mut rows) = (HashMap::new(), HashMap::<String, Vec<String>>::new());
        let mut of_tables = HashSet::new();
        for (id, record) in origins.into_iter().filter_map(|(id, record)| Some((id?, record))) {
            self.name(&record, id);
            of_tables.extend(record.table.is_some().then_some(id));
            if record.table.is_some() && !keys.contains(&record.key) {
                rows.entry(record.row_name()).or_default().push(record.key.clone());
            }
            imported.insert(record.key.clone(), record);
        }
        let has_packets = records.iter().any(|it| it.kind == Kind::Packet);
        let tasks = self.before.values().filter(|it| has_packets && it.cost.is_some());
        let folders: HashMap<String, i64> =
            tasks.filter_map(|it| Some((it.work.packet_folder.clone()?, it.id))).collect();

        for mut record in records {
            let exported = record.source.number.and_then(|id| self.before.get(&id));
            let exported =
                exported.filter(|it| Some(it.created_at) == record.created_at).map(|it| it.id);
            let own =
                exported.or_else(|| folders.get(record.source.packet_folder.as_ref()?).copied());
            let is_original = |key: &&String| {
                record.table.is_some() && imported.get(*key).is_some_and(|it| record.is_edit_of(it))
            };
            let original =
                rows.get(&record.row_name()).and_then(|keys| keys.iter().find(is_original));
            let key = original
                .filter(|_| !imported.contains_key(&record.key))
                .unwrap_or(&record.key)
                .clone();
            let namesake = record.lasting_id().and_then(|it| self.names.get(&it).copied());
            let namesake = namesake.filter(|id| record.table.is_none() || !of_tables.contains(id));
            let number = record.source.number.filter(|&number| number <= HIGHEST_KEPT_NUMBER);
            let known = own.or(self.names.get(&key).copied()).or(namesake);
            let id = known.unwrap_or_else(|| claim_id(last_id, number.unwrap_or(0)));
            self.name(&record, id);
            self.new_ids.extend(known.is_none().then_some(id));

            let last = imported.remove(&key);
            match &last {
                Some(last) if record.updated_at < last.updated_at => {
                    self.report.notes.push(format!(
                        "{}: left out, as a later state of it was imported",
                        record.source.place
                    ));
                    record = Record { source: record.source, ..last.clone() };
                }
                Some(last) => record.complete(last),
                None => {}
            }
            self.entries.push(Entry { last, record, id, is_own: own.is_some() });
        }
    }

    fn name(&mut self, record: &Record, id: i64) {
        self.names.extend(
            [record.key.clone()].into_iter().chain(record.lasting_id()).map(|name| (name, id)),
        );
    }

    fn find(&self, name: &str) -> Option<i64> {
        let on_board = || {
            name.strip_prefix('#')?
                .parse()
                .ok()
                .filter(|id| self.before.contains_key(id) || self.new_ids.contains(id))
        };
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

    pub fn make_tasks(&mut self, now: i64) -> Result<()> {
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
            if record.table.is_some() {
                // A row's key changes with its title, and a task's number never does.
                let numbered = |name: &String| self.find(name).map(|id| format!("#{id}"));
                record.depends_on = record
                    .depends_on
                    .iter()
                    .filter_map(numbered)
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect();
                record.parent = record.parent.as_ref().and_then(numbered);
            }

            let new = self.linked(record);
            let mut task = match self.tasks.get(id).or(self.before.get(id)).cloned() {
                Some(task) if record.kind == Kind::Packet => task,
                Some(mut task) => {
                    let is_newer = task.updated_at == task.created_at
                        || record.updated_at.is_none_or(|it| it >= task.updated_at);
                    let old = match last {
                        Some(last) => self.linked(last),
                        // A row only fills in a task that came from elsewhere.
                        None if record.table.is_some() => {
                            Task { title: new.title.clone(), ..merge::describe(&Record::default()) }
                        }
                        None if is_newer => task.clone(),
                        None => new.clone(),
                    };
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
    pub fn untangle(&mut self) -> Result<()> {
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
