//! Writes out what the store has and the checkout lacks.

use baton_model::packet::{Document, MAX_ATTACHMENT, Part};
use baton_model::{Result, context};

use super::{Files, Job, Memory};
use crate::board::packets::added_lines;
use crate::store::hash;

impl Files<'_> {
    pub(super) async fn put_out(&mut self) -> Result<()> {
        let Job { scope, task, .. } = self.job;
        let (detail, context) = (scope.task(*task).await?, scope.context(*task).await?);
        let packet = &detail.packet;
        for &document in Document::ALL.iter().filter(|&&it| it != Document::WorkLog) {
            let part = Part::Document(document);
            self.write(
                &self.path(&part),
                packet.base(&part),
                packet.get(document).as_bytes(),
                part != Part::CONTRACT,
            )?;
        }
        for current in packet.attachments() {
            let path = self.path(&current.part);
            if self.is_outdated(&path, current.revision) {
                let (_, bytes) =
                    scope.content(*task, &current.part, Some(current.revision)).await?;
                self.write(&path, current.revision, &bytes, true)?;
            }
        }
        for (path, part) in self.paths() {
            let was_saved = self.memory.agreed.get(&path).is_some_and(|it| it.0 > 0);
            if was_saved
                && part.is_some_and(|part| packet.base(&part) == 0)
                && !self.is_edited(&path)
            {
                self.shelf.remove(&path);
                self.memory.agreed.remove(&path);
            }
        }
        let json = format!("{:#}\n", crate::context::file::render(&detail, &context));
        self.write(context::FILE, context.revision, json.as_bytes(), true)?;
        self.extend_work_log().await?;
        self.remember().await
    }

    async fn extend_work_log(&mut self) -> Result<()> {
        let (Job { scope, task, .. }, path) = (self.job, self.path(&Part::WORK_LOG));
        let is_missing = self.shelf.stamp(&path).is_none();
        let Memory { work_log, work_log_revision, own_entries, agreed, .. } = &mut self.memory;
        if is_missing {
            (*work_log, *work_log_revision, *own_entries) = Default::default();
        }
        let entries =
            scope.read().await?.work_log_after(scope.project.id, *task, *work_log_revision).await?;
        let others = entries.iter().filter(|(number, _)| !own_entries.contains(number));
        let mut news: String = others.map(|(_, text)| text.as_str()).collect();
        if !(news.is_empty() || work_log.is_empty() || work_log.ends_with('\n')) {
            news.insert(0, '\n');
        }
        if is_missing || !news.is_empty() {
            self.shelf.append(&path, news.as_bytes())?;
            *work_log += &news;
            agreed.insert(path, (0, hash(work_log.as_bytes())));
        }
        *work_log_revision = entries.last().map_or(*work_log_revision, |it| it.0);
        own_entries.retain(|number| number > work_log_revision);
        Ok(())
    }

    fn is_outdated(&self, path: &str, revision: i64) -> bool {
        self.memory.agreed.get(path).is_none_or(|it| it.0 != revision)
            || self.shelf.stamp(path).is_none()
    }

    fn is_edited(&self, path: &str) -> bool {
        self.shelf.stamp(path).is_some_and(|stamp| self.stamps.get(path) != Some(&stamp))
    }

    /// An edit that is not yet taken in is left for the next look, which finds the conflict.
    fn write(&mut self, path: &str, revision: i64, bytes: &[u8], is_writable: bool) -> Result<()> {
        if self.is_outdated(path, revision) && !self.is_edited(path) {
            if path.ends_with(".md")
                && is_writable
                && self.memory.agreed.get(path).is_some_and(|it| it.0 >= 0)
            {
                let old = self.shelf.read(path, MAX_ATTACHMENT).unwrap_or(bytes.to_vec());
                let news =
                    added_lines(&String::from_utf8_lossy(&old), &String::from_utf8_lossy(bytes));
                let so_far = self.memory.news.entry(path.to_owned()).or_default();
                let still_there =
                    so_far.lines().filter(|line| String::from_utf8_lossy(bytes).contains(line));
                *so_far =
                    still_there.flat_map(|line| [line, "\n"]).chain([news.as_str()]).collect();
            }
            self.shelf.replace(path, bytes, is_writable)?;
            self.memory.agreed.insert(path.to_owned(), (revision, hash(bytes)));
            self.note_stamp(path);
        }
        Ok(())
    }
}
