//! Reads a CSV of tasks.

use std::collections::{HashMap, HashSet};

use baton_model::packet::Document;
use baton_model::task::{Status, parse_priority};
use baton_model::{Error, Result, text};
use csv::{ReaderBuilder, StringRecord};

use super::record::{self, Record, filled, hashed, with_criteria};
use super::room::Room;
use super::{File, at};

/// Each column with the headings that it goes by, the likeliest first.
const COLUMNS: [(Column, &[&str]); 15] = [
    (Column::Title, &["title", "summary", "task", "name", "task name", "subject"]),
    (Column::Id, &["id", "key", "issue key", "task id", "number", "#"]),
    (Column::OtherId, &["issue id"]),
    (Column::Resolution, &["resolution", "state reason"]),
    (Column::Blocks, &["blocks", "blocking", "outward issue link (blocks)"]),
    (Column::Description, &["description", "contract", "body", "details"]),
    (Column::Criteria, &["acceptance criteria", "acceptance"]),
    (Column::Priority, &["priority"]),
    (Column::Status, &["status", "state"]),
    (Column::Labels, &["labels", "label", "tags"]),
    (Column::Assignee, &["assignee", "assigned to"]),
    (Column::Team, &["team"]),
    (Column::Role, &["role"]),
    (Column::Parent, &["parent", "parent id"]),
    (
        Column::DependsOn,
        &[
            "depends on",
            "dependencies",
            "blocked by",
            "prerequisites",
            "predecessors",
            "inward issue link (blocks)",
        ],
    ),
];
/// Spreadsheets often have a title above the header.
const MOST_ROWS_ABOVE: usize = 10;
/// As in a spreadsheet.
const MOST_COLUMNS: usize = 16_384;
/// A heading may go into every row's contract.
const LONGEST_HEADING: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Title,
    OtherId,
    Resolution,
    Blocks,
    Id,
    Description,
    Criteria,
    Priority,
    Status,
    Labels,
    Assignee,
    Team,
    Role,
    Parent,
    DependsOn,
}

/// What a row says that only other rows need.
struct Mentions {
    other_id: Option<String>,
    blocks: Vec<String>,
}

struct Header {
    separator: u8,
    row: usize,
    /// Each heading, and what it is to Baton.
    cells: Vec<(String, Option<Column>)>,
}

impl Header {
    fn check(&self) -> Result<()> {
        if self.cells.len() > MOST_COLUMNS {
            return Err(Error::invalid(format!("a table has at most {MOST_COLUMNS} columns")));
        }
        self.cells.iter().try_for_each(|it| text::check("a heading", &it.0, LONGEST_HEADING))
    }
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes())
        .into_records()
}

/// Of the first rows, split each way, the one with the most headings that we know.
fn header(text: &str) -> Option<Header> {
    let spelt =
        |cell: &str| text::one_line(&cell.to_lowercase().replace(['_', '-'], " ")).replace(' ', "");
    let read = |separator: u8, row: usize, cells: StringRecord| {
        let cells = Vec::from_iter(cells.iter().take(MOST_COLUMNS + 1));
        let headings: HashSet<String> = cells.iter().map(|cell| spelt(cell)).collect();
        let has = |name: &&&str| headings.contains(&spelt(name));
        let chosen: Vec<_> = COLUMNS
            .iter()
            .filter_map(|(column, names)| Some((spelt(names.iter().find(has)?), *column)))
            .collect();
        let column = |heading: String| chosen.iter().find(|it| it.0 == heading).map(|it| it.1);
        let header = Header {
            separator,
            row,
            cells: cells.iter().map(|cell| (cell.trim().to_owned(), column(spelt(cell)))).collect(),
        };
        (chosen.first()?.1 == Column::Title).then_some((chosen.len(), header))
    };
    // Split the wrong way, a whole file can be one row.
    let start = &text[..text.floor_char_boundary(text::MAX_DOCUMENT)];
    let candidates = b",;\t|".iter().flat_map(|&separator| {
        rows(start, separator)
            .take(MOST_ROWS_ABOVE)
            .enumerate()
            .filter_map(move |(row, cells)| read(separator, row, cells.ok()?))
    });
    candidates.min_by_key(|(known, header)| (std::cmp::Reverse(*known), header.row)).map(|it| it.1)
}

pub fn read(file: &File, room: &mut Room, notes: &mut Vec<String>) -> Result<Vec<Record>> {
    let text = file.text()?;
    let header = header(&text).ok_or_else(|| {
        Error::invalid(format!("{}:1: a table of tasks needs a header with a 'title' column, and this is no other file that Baton reads", file.name))
    })?;
    header.check().map_err(at(&file.name))?;
    // An unclosed quote would swallow the rest of the file, and with it this last row.
    const END: &str = "\0";
    let (closed, mut records, mut repeats) =
        (format!("{text}\n{END}"), Vec::<Record>::new(), HashMap::new());
    let has = |column: &Column| header.cells.iter().any(|it| it.1 == Some(*column));
    let (unstated, mut mentions): (Vec<Column>, _) =
        (COLUMNS.iter().map(|it| it.0).filter(|it| !has(it)).collect(), Vec::new());
    let mut others: Vec<&str> = header
        .cells
        .iter()
        .filter(|it| it.1.is_none() && !it.0.is_empty())
        .map(|it| it.0.as_str())
        .collect();
    others.dedup();
    if !others.is_empty() {
        notes.push(format!(
            "{}: read as text for the contract: {}",
            file.name,
            text::headline(&others.join(", "), 300)
        ));
    }
    for row in rows(&closed, header.separator).skip(header.row + 1) {
        let row = row.map_err(|error| Error::invalid(format!("{}: {error}", file.name)))?;
        // A row's position is that of any blank lines before it.
        let (line, byte) =
            row.position().map_or((0, 0), |it| (it.line() as usize, it.byte() as usize));
        let place = format!(
            "{}:{}",
            file.name,
            line + closed[byte..].bytes().take_while(|&it| it == b'\n').count()
        );
        let is_header = row.iter().map(str::trim).eq(header.cells.iter().map(|it| it.0.as_str()));
        if row.iter().all(|cell| cell.trim().is_empty()) || row.as_slice() == END || is_header {
            continue;
        }
        if row.as_slice().ends_with(END) {
            return Err(at(&place)(Error::invalid("a quote in this row is never closed")));
        }
        text::check("this row", row.as_slice(), text::MAX_DOCUMENT).map_err(at(&place))?;
        let mut record = task(&header, &row).map_err(at(&place))?;
        room.take(1, record.document(Document::Contract).len()).map_err(at(&place))?;
        let cells = |column| {
            header
                .cells
                .iter()
                .zip(&row)
                .filter(move |it| it.0.1 == Some(column))
                .map(|it| it.1.trim().to_owned())
        };
        mentions.push(Mentions {
            other_id: cells(Column::OtherId).next(),
            blocks: cells(Column::Blocks).collect(),
        });
        (record.table, record.source.unstated) =
            (Some(file.base_name().to_lowercase()), unstated.clone());
        notes.extend(record.reason.iter().map(|reason| format!("{place}: blocked. {reason}")));
        if record.old_id.is_none() {
            let repeat: &mut usize = repeats.entry(record.key.clone()).or_default();
            *repeat += 1;
            record.key += &format!(":{repeat}");
        }
        record.source.place = place;
        records.push(record);
    }
    link(&mut records, mentions).map(|()| records)
}

fn task(header: &Header, row: &StringRecord) -> Result<Record> {
    if row.iter().skip(header.cells.len()).any(|cell| !cell.trim().is_empty()) {
        let (has, expected) = (row.len(), header.cells.len());
        return Err(Error::invalid(format!(
            "this row has {has} cells and the header {expected}; put quotes around a cell that holds the separator"
        )));
    }
    let cells = || header.cells.iter().zip(row).filter(|(_, cell)| !cell.trim().is_empty());
    let all = |column| {
        cells().filter(move |(heading, _)| heading.1 == Some(column)).map(|(_, cell)| cell.trim())
    };
    let one = |column| filled(all(column).next());
    // A spreadsheet writes the number 3 as 3.0 where its column has gaps.
    let whole = |cell: &str| {
        cell.strip_suffix(".0").filter(|it| it.parse::<u32>().is_ok()).unwrap_or(cell).to_owned()
    };

    let title =
        text::one_line(&one(Column::Title).ok_or_else(|| Error::invalid("this row has no title"))?);
    let old_id = one(Column::Id).map(|id| whole(id.trim_start_matches('#')));
    let word = one(Column::Status).unwrap_or_default();
    let is_dropped =
        one(Column::Resolution).is_some_and(|it| record::status(&it) == Ok(Status::Canceled));
    let (status, reason) = match record::status(&word) {
        Ok(Status::Done) if is_dropped => (Status::Canceled, None),
        Ok(status) => (status, None),
        Err(_) => {
            (Status::Blocked, Some(format!("Its status is '{word}', which Baton does not know.")))
        }
    };
    let mut record = Record {
        old_id,
        status,
        reason,
        priority: one(Column::Priority).map(|it| parse_priority(&it)).transpose()?,
        labels: all(Column::Labels).flat_map(list).collect(),
        assignee: one(Column::Assignee),
        given_to: one(Column::Team).or(one(Column::Role)),
        parent: one(Column::Parent).map(|it| whole(&it)),
        depends_on: all(Column::DependsOn).map(whole).collect(),
        ..Record::default()
    };
    record.source.number = record.old_id.as_ref().and_then(|id| id.parse().ok());
    record.title = title;
    if record.status == Status::Blocked && record.reason.is_none() && !record.depends_on.is_empty()
    {
        record.status = Status::Open;
    }
    let others = cells()
        .filter(|(heading, _)| heading.1.is_none())
        .map(|(heading, cell)| format!("{}: {}", heading.0, cell.trim()));
    let description: Vec<String> = one(Column::Description).into_iter().chain(others).collect();
    record.set_document(
        Document::Contract,
        &with_criteria(&description.join("\n\n"), &one(Column::Criteria).unwrap_or_default()),
    );
    // Ids and titles recur from one table to the next, so neither names a task by itself.
    let other_half = record.old_id.as_deref().unwrap_or(record.document(Document::Contract));
    record.key = hashed("table", &format!("{}\n{other_half}", record.title).to_lowercase());
    Ok(record)
}

fn list(cell: &str) -> impl Iterator<Item = String> {
    cell.split([',', ';', '|', '\n']).filter_map(|item| filled(Some(item)))
}

/// Turns each mention of another row, by its id or its title, into that row's key.
fn link(records: &mut [Record], mentions: Vec<Mentions>) -> Result<()> {
    let mut keys: HashMap<String, Option<String>> = HashMap::new();
    for record in records.iter() {
        keys.entry(record.title.to_lowercase())
            .and_modify(|key| *key = None)
            .or_insert(Some(record.key.clone()));
    }
    keys.extend(
        mentions
            .iter()
            .zip(&*records)
            .filter_map(|(it, row)| Some((it.other_id.clone()?, Some(row.key.clone())))),
    );
    let mut places = HashMap::new();
    for (id, record) in
        records.iter().filter_map(|it| Some((it.old_id.as_ref()?.to_lowercase(), it)))
    {
        if let Some(first) = places.insert(id.clone(), &record.source.place) {
            return Err(Error::invalid(format!(
                "{}: the id '{id}' is already at {first}",
                record.source.place
            )));
        }
        keys.extend([format!("#{id}"), id].map(|name| (name, Some(record.key.clone()))));
    }
    let known = |name: &str| keys.get(&text::one_line(name).to_lowercase());
    let mut blockers: HashMap<String, Vec<String>> = HashMap::new();
    for (Mentions { blocks, .. }, row) in mentions.iter().zip(&*records) {
        for key in
            blocks.iter().flat_map(|cell| list(cell)).filter_map(|name| known(&name).cloned()?)
        {
            blockers.entry(key).or_default().push(row.key.clone());
        }
    }
    for Record { key: own_key, parent, depends_on, source, .. } in records {
        let key = |name: String| match known(&name) {
            Some(None) => Err(at(&source.place)(Error::invalid(format!(
                "several rows are titled '{name}'; give them ids"
            )))),
            found => Ok(found.cloned().flatten().unwrap_or(name)),
        };
        // A title can hold a comma, and ids can stand with only spaces between them.
        let split = |name: String| match known(&name).is_none()
            && name.split_whitespace().all(|it| known(it).is_some())
        {
            true => name.split_whitespace().map(str::to_owned).collect(),
            false => vec![name],
        };
        let names = depends_on.iter().flat_map(|cell| {
            if known(cell).is_some() {
                vec![cell.clone()]
            } else {
                list(cell).flat_map(split).collect()
            }
        });
        *depends_on = names.map(key).collect::<Result<_>>()?;
        depends_on.extend(blockers.remove(own_key).unwrap_or_default());
        *parent = parent.take().map(key).transpose()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn records(bytes: Vec<u8>) -> Result<Vec<Record>> {
        read(&File { name: "a.csv".into(), bytes }, &mut Room::default(), &mut Vec::new())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_a_spreadsheet_writes_reads_back(
            tasks in prop::collection::vec((r#"[aé]([,;|"aé]{0,6})"#, r#"[aé][,;|\t\n" aé]{0,12}[aé]"#), 1..5),
            separator in prop::sample::select(&b",;\t"[..]),
        ) {
            let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            table.write_record(["Title", "Description"]).unwrap();
            tasks.iter().for_each(|it| table.write_record([&it.0, &it.1]).unwrap());
            let records = records(table.into_inner().unwrap()).unwrap();
            let read = records.iter().map(|it| (it.title.clone(), it.document(Document::Contract).to_owned()));
            prop_assert_eq!(Vec::from_iter(read), tasks);
        }

        #[test]
        fn any_table_is_read_or_refused_with_its_place(rows in r#"[#,;"1é \r\n]{0,30}"#) {
            if let Err(error) = records(format!("title,id,depends on\n{rows}").into()) {
                prop_assert!(error.detail.starts_with("a.csv:"), "{error}");
            }
        }
    }
}
