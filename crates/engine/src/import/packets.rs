//! Reads the packets in `.ai/tasks/`.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use baton_model::packet::{ATTACHMENTS, Document, MAX_ATTACHMENTS, Part};
use baton_model::task::Status;
use baton_model::{Error, Result, text};
use regex::Regex;

use super::record::{Kind, Record};
use super::{File, at};
use crate::board::packets::checked;
use crate::store::hash;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static FOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.+?)-(\d{14})(?:-(.*))?$"));
static ACCEPTED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^[#*_ ]*(\w[\w ]*:)?[*_ ✓✅]*accepted[*_ .]*$"));
static BEADS_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^\W*beads task[:*\s`]+([\w+.]+-[\w+.-]*\w)"));

pub struct Packet {
    /// With as much of its path as is known.
    folder: String,
    files: Vec<File>,
}

pub fn document_in(file_name: &str) -> Option<Document> {
    let is = |name: &str| file_name.eq_ignore_ascii_case(name);
    Document::ALL
        .iter()
        .copied()
        .find(|it| is(it.file_name()))
        .or(is("task.md").then_some(Document::Contract))
}

/// The packets, and the files that are in none.
pub fn gather(files: Vec<File>) -> (Vec<Packet>, Vec<File>) {
    let folder_of = |path: &str| path.rsplit_once('/').map_or("", |it| it.0).to_owned();
    let documents = files.iter().filter(|it| {
        document_in(it.base_name()).is_some() && it.under(&["agents", "roles"]).is_none()
    });
    let folders: HashSet<String> = documents.map(|it| folder_of(&it.name)).collect();
    let (mut packets, mut others) = (BTreeMap::<String, Vec<File>>::new(), Vec::new());
    for file in files {
        let mut above = std::iter::successors(Some(folder_of(&file.name)), |it| {
            it.contains('/').then(|| folder_of(it))
        });
        match above
            .find(|it| folders.contains(it))
            .filter(|it| !it.is_empty() || document_in(&file.name).is_some())
        {
            Some(folder) => packets.entry(folder).or_default().push(file),
            None => others.push(file),
        }
    }
    (packets.into_iter().map(|(folder, files)| Packet { folder, files }).collect(), others)
}

impl Packet {
    fn name(&self) -> &str {
        self.folder.rsplit('/').next().unwrap_or_default()
    }

    /// From its contract, or else from its folder's name.
    fn id(&self) -> Option<String> {
        let contracts =
            self.files.iter().filter(|it| document_in(it.base_name()) == Some(Document::Contract));
        let named = contracts
            .filter_map(|file| Some(BEADS_LINE.captures(&file.text().ok()?)?[1].to_owned()))
            .next();
        named.or_else(|| Some(FOLDER.captures(self.name())?[1].to_owned()))
    }

    /// The task with its id, or else the one that names its folder.
    pub fn owner_among<'a>(&self, records: &'a [Record]) -> Option<&'a Record> {
        let (id, path) = (self.id(), format!("tasks/{}", self.name()));
        let has_id = |it: &&Record| {
            it.old_id.as_ref().zip(id.as_ref()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        let names_it = |text: &str| {
            text.split(&path)
                .skip(1)
                .any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '-'))
        };
        let mentions = |it: &&Record| {
            !self.name().is_empty()
                && (names_it(&it.title) || names_it(it.document(Document::Contract)))
        };
        records.iter().find(has_id).or_else(|| records.iter().find(mentions))
    }

    pub fn read(&self, records: &[Record]) -> Result<Record> {
        let mut record = Record { kind: Kind::Packet, ..Record::default() };
        let mut files: Vec<&File> = self.files.iter().collect();
        files.sort_by_key(|file| file.name.to_lowercase());
        for file in files {
            let path = file.name[self.folder.len()..].trim_start_matches('/');
            match document_in(path).filter(|it| !record.documents.contains_key(it)) {
                Some(document) => record.set_document(document, &file.text()?),
                None => {
                    let name = path
                        .strip_prefix(&format!("{ATTACHMENTS}/"))
                        .unwrap_or(path)
                        .replace('/', "-");
                    let bytes = Part::attachment(&name)
                        .and_then(|part| checked(&part, file.bytes.clone()))
                        .map_err(at(&file.name))?;
                    record.attachments.insert(name.clone(), hash(&bytes));
                    record.source.attachments.insert(name, bytes);
                }
            }
        }
        if record.attachments.len() > MAX_ATTACHMENTS {
            return Err(at(&self.folder)(Error::invalid(format!(
                "a packet has at most {MAX_ATTACHMENTS} attachments"
            ))));
        }
        let parts = FOLDER.captures(self.name());
        let slug =
            parts.as_ref().map_or(self.name(), |it| it.get(3).map_or("", |slug| slug.as_str()));
        record.title = title(record.document(Document::Contract), slug);
        record.old_id = self.owner_among(records).and_then(|it| it.old_id.clone()).or(self.id());
        record.key =
            format!("packet:{}", if self.name().is_empty() { &record.title } else { self.name() })
                .to_lowercase();
        // Baton's own packets, whose ids are numbers, get into a repository only by being merged.
        let is_merged = record.old_id.as_ref().is_some_and(|id| id.parse::<u32>().is_ok());
        if is_merged || ACCEPTED.is_match(record.document(Document::Acceptance)) {
            record.status = Status::Done;
        }
        let made =
            parts.and_then(|it| jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", &it[2]).ok());
        record.created_at = made
            .and_then(|it| jiff::tz::Offset::UTC.to_timestamp(it).ok())
            .map(|it| it.as_millisecond());
        record.source.packet_folder = Some(self.name().to_owned()).filter(|name| !name.is_empty());
        record.source.place = self.files[0].name.clone();
        Ok(record)
    }
}

/// The contract's first heading, unless that only says that it is a contract.
fn title(contract: &str, slug: &str) -> String {
    let heading =
        contract.lines().find_map(|line| line.trim().strip_prefix("# ")).unwrap_or_default().trim();
    let (label, rest) = heading.split_once(':').unwrap_or((heading, ""));
    let is_label = ["task contract", "contract", "task"].iter().any(|it| text::same(it, label));
    let mut words = slug.replace(['-', '_'], " ");
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    let choices = [if is_label { rest } else { heading }, &words, contract, "Packet"];
    text::headline(
        choices.into_iter().find(|it| !it.trim().is_empty()).unwrap_or_default(),
        text::MAX_TITLE,
    )
}
