//! Finds and reads the files to import.

use std::io::Read;
use std::path::{Path, PathBuf};

use baton_model::context;
use baton_model::error::Code;
use baton_model::import::MAX_IMPORT;
use baton_model::packet::PACKETS;
use baton_model::{Error, Result, text};
use walkdir::WalkDir;

use super::packets::document_in;

pub const BEADS_FILE: &str = ".beads/issues.jsonl";
const KNOWN: [&str; 7] = [
    BEADS_FILE,
    PACKETS,
    ".ai-pack/agents",
    ".ai-pack/roles",
    ".ai-pack/gates",
    ".claude/agents",
    context::FILE,
];
pub const MAX_FILES: usize = 50_000;
const MAX_DEPTH: usize = 6;

pub struct File {
    /// With as much of its path as is known.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl File {
    /// UTF-8, or whatever its byte-order mark says.
    pub fn text(&self) -> Result<String> {
        let (decoded, _, is_damaged) = encoding_rs::UTF_8.decode(&self.bytes);
        let text = text::normalize(&decoded);
        match text.split_once(['\u{fffd}', '\0']).filter(|_| is_damaged || text.contains('\0')) {
            Some((before, _)) => Err(Error::invalid(format!(
                "{}:{}: this is not UTF-8 text; save the file as UTF-8",
                self.name,
                before.matches('\n').count() + 1
            ))),
            None => Ok(text),
        }
    }

    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The name without its ending, and that ending in lower case.
    pub fn stem_and_ending(&self) -> (&str, String) {
        let (stem, ending) = self.base_name().rsplit_once('.').unwrap_or((self.base_name(), ""));
        (stem, ending.to_lowercase())
    }

    /// Which of these folders is the nearest one above it.
    pub fn under(&self, folders: &[&'static str]) -> Option<&'static str> {
        self.name
            .rsplit('/')
            .skip(1)
            .take(2)
            .find_map(|it| folders.iter().copied().find(|name| text::same(name, it)))
    }
}

/// A database of the `a2a` tools, or the folder of one.
pub fn a2a_database(path: &Path) -> Option<PathBuf> {
    const MARK: &[u8; 15] = b"SQLite format 3";
    let (file, mut start) =
        (if path.is_dir() { path.join("database.db") } else { path.to_owned() }, [0; MARK.len()]);
    std::fs::File::open(Some(&file).filter(|it| it.is_file())?)
        .ok()?
        .read_exact(&mut start)
        .ok()?;
    (start == *MARK).then_some(file)
}

/// What to read, given a file, a repository, or one of the folders that the tools keep.
pub fn sources(path: &Path) -> Result<Vec<PathBuf>> {
    let within = |known: &str| {
        let rest = known
            .split_once('/')
            .filter(|(top, _)| path.ends_with(top))
            .map_or(known, |(_, rest)| rest);
        Some(path.join(rest)).filter(|it| it.exists())
    };
    let found: Vec<PathBuf> = KNOWN.into_iter().filter_map(within).collect();
    let holds_packet = || {
        let near = WalkDir::new(path).max_depth(2).into_iter().flatten().take(MAX_FILES);
        near.into_iter().any(|it| document_in(&it.file_name().to_string_lossy()).is_some())
    };
    match found.is_empty() {
        false => Ok(found),
        true if path.is_file()
            || path.ends_with("agents")
            || path.ends_with("roles")
            || holds_packet() =>
        {
            Ok(vec![path.to_owned()])
        }
        true => Err(Error::invalid(format!(
            "{} holds nothing to import; Baton looks for {}",
            path.display(),
            KNOWN.join(", ")
        ))),
    }
}

/// Paths that are not there are passed over, and so are links, which could lead anywhere.
pub fn read_files(paths: &[PathBuf]) -> Result<Vec<File>> {
    let (mut files, mut room) = (Vec::new(), MAX_IMPORT as u64);
    let is_plain = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| real == **path);
    for entry in paths
        .iter()
        .filter(is_plain)
        .flat_map(|it| WalkDir::new(it).max_depth(MAX_DEPTH).sort_by_file_name())
    {
        let entry = entry.map_err(Error::invalid)?;
        let name = entry.path().to_string_lossy().into_owned();
        let is_hidden = entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
        if !entry.file_type().is_file() || is_hidden {
            continue;
        }
        let left = room.checked_sub(entry.metadata().map_err(Error::invalid)?.len());
        room = left.filter(|_| files.len() < MAX_FILES).ok_or_else(too_large)?;
        let bytes = std::fs::read(entry.path())
            .map_err(|error| Error::invalid(format!("cannot read {name}: {error}")))?;
        files.push(File { name, bytes });
    }
    Ok(files)
}

pub fn too_large() -> Error {
    let limit = format!("an import is at most {} MiB and {MAX_FILES} files", MAX_IMPORT >> 20);
    Error::new(Code::TooLarge, limit)
}
