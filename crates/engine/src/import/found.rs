//! Tells which format each file is in, and gathers what they hold.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use baton_model::team::Role;
use baton_model::{Error, Result};

use super::record::{Kind, Record};
use super::room::Room;
use super::{File, beads, context, packets, roles, table};

#[derive(Default)]
pub struct Found {
    /// Packets come last.
    pub records: Vec<Record>,
    pub roles: Vec<Role>,
    pub notes: Vec<String>,
}

impl Found {
    /// `own_beads` is the file of the project's own repository.
    pub fn in_files(files: Vec<File>, own_beads: Option<&Path>) -> Result<Self> {
        if files.is_empty() {
            return Err(Error::invalid("there are no files to import"));
        }
        let (mut found, is_alone) = (Self::default(), files.len() == 1);
        let (packets, others) = packets::gather(files);
        let (mut role_files, room) = (Vec::new(), &mut Room::default());
        for file in others {
            match file.stem_and_ending().1.as_str() {
                "md" | "markdown" | "yml" | "yaml" => role_files.push(file),
                "csv" | "tsv" => found.records.extend(table::read(&file, room, &mut found.notes)?),
                ending if is_alone || ["json", "jsonl", "ndjson"].contains(&ending) => {
                    found.read_by_content(&file, own_beads == Some(Path::new(&file.name)), room)?;
                }
                _ => found
                    .notes
                    .push(format!("{}: left out, as Baton reads no such file", file.name)),
            }
        }
        roles::read(&role_files, &mut found)?;
        found.add_packets(packets).map(|()| found)
    }

    /// One task of the repository's own Beads, with what it waits for and their packets.
    pub fn around(id: &str, files: Vec<File>) -> Result<Option<Self>> {
        let (mut packets, others) = packets::gather(files);
        let mut found = Self::default();
        for file in others.iter().filter(|it| it.stem_and_ending().1 == "jsonl") {
            found.records.extend(beads::read(file, true, &mut Room::default(), &mut Vec::new())?);
        }
        let by_id: HashMap<String, &Record> = found
            .records
            .iter()
            .filter_map(|it| Some((it.old_id.as_ref()?.to_lowercase(), it)))
            .collect();
        let (id, mut wanted) = (id.to_lowercase(), HashSet::new());
        let mut subtasks: HashMap<String, Vec<String>> = HashMap::new();
        for (child, record) in &by_id {
            record
                .parent
                .iter()
                .for_each(|it| subtasks.entry(it.to_lowercase()).or_default().push(child.clone()));
        }
        let mut next = vec![id.clone()];
        while let Some(id) = next.pop() {
            if let Some(record) =
                by_id.get(&id).filter(|it| wanted.insert(it.key.clone()) && !it.status.is_final())
            {
                next.extend(
                    record.depends_on.iter().chain(&record.parent).map(|it| it.to_lowercase()),
                );
                next.extend(subtasks.remove(&id).unwrap_or_default());
            }
        }
        found.records.retain(|it| wanted.contains(&it.key));
        packets.retain(|packet| packet.owner_among(&found.records).is_some());
        found.add_packets(packets)?;
        Ok(Some(found).filter(|_| !wanted.is_empty()))
    }

    fn read_by_content(&mut self, file: &File, is_own_beads: bool, room: &mut Room) -> Result<()> {
        let text = file.text()?;
        let records = match text.trim_start().chars().next() {
            Some('{') if context::is_in(file, &text) => context::read(file)?,
            None if file.stem_and_ending().1 != "jsonl" => {
                return Err(Error::invalid(format!("{} is empty", file.name)));
            }
            Some('{' | '[') => beads::read(file, is_own_beads, room, &mut self.notes)?,
            _ if file.stem_and_ending().1.contains("json") => {
                beads::read(file, is_own_beads, room, &mut self.notes)?
            }
            _ => table::read(file, room, &mut self.notes)?,
        };
        self.records.extend(records);
        Ok(())
    }

    fn add_packets(&mut self, packets: Vec<packets::Packet>) -> Result<()> {
        let records =
            packets.iter().map(|it| it.read(&self.records)).collect::<Result<Vec<_>>>()?;
        self.records.extend(records);
        let mut places = HashMap::new();
        for record in self.records.iter().filter(|it| it.kind != Kind::Other) {
            if let Some(first) = places.insert(&record.key, &record.source.place) {
                return Err(Error::invalid(format!(
                    "{}: this task is already at {first}",
                    record.source.place
                )));
            }
        }
        Ok(())
    }
}
