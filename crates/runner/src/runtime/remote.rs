//! A member that is an A2A agent on another server. It has no process here.

use std::collections::BTreeMap;
use std::path::PathBuf;

use baton_a2a::{Client, Following, News, Trace};
use baton_model::a2a::{Part, State, Task};
use baton_model::attempt::{Entry, EntryKind, Rejection};
use baton_model::brief::REMOTE_REJECTION;
use baton_model::call::Address;
use baton_model::error::Code;
use baton_model::runtime::Conversation;
use baton_model::{Error, Result, text};
use futures::future::{AbortHandle, abortable};
use tokio::sync::mpsc;

use super::{Ending, Update};
use crate::shelf::Shelf;

/// As much of an answer as is handed on. A longer one is kept whole, in this file.
const MAX_SUMMARY: usize = 16_000;
const LONG_ANSWER: &str = "answer.md";

pub struct Errand {
    pub address: Address,
    pub brief: String,
    pub files: Vec<Part>,
    pub conversation: Option<Conversation>,
    pub checkout: PathBuf,
}

/// Some words, and the bus message that they are.
type Said = (String, Option<i64>);

/// Stopping it leaves the remote task alone, so that it can be picked up again.
pub struct Remote {
    said: mpsc::UnboundedSender<Said>,
    updates: mpsc::Receiver<Update>,
    work: AbortHandle,
}

impl Remote {
    pub(super) fn start(errand: Errand) -> Self {
        let ((said, inbox), (outbox, updates)) = (mpsc::unbounded_channel(), mpsc::channel(16));
        let (work, handle) = abortable(async move {
            let mut link = Link { errand, inbox, outbox };
            let ending = link.converse().await.unwrap_or_else(|error| match error.code {
                Code::Unauthenticated => {
                    Ending::Unusable(format!("The peer refused the call: {error}."))
                }
                _ => Ending::Failed(error.detail),
            });
            link.tell(Update::Ended(ending)).await;
        });
        tokio::spawn(work);
        Self { said, updates, work: handle }
    }

    pub(super) fn say(&self, text: &str, message: Option<i64>) {
        let _ = self.said.send((text.to_owned(), message));
    }

    pub(super) fn stop(&self) {
        self.work.abort();
    }

    pub(super) async fn next(&mut self) -> Update {
        self.updates
            .recv()
            .await
            .unwrap_or_else(|| Update::Ended(Ending::Failed("it was stopped".to_owned())))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Link {
    errand: Errand,
    inbox: mpsc::UnboundedReceiver<Said>,
    outbox: mpsc::Sender<Update>,
}

impl Link {
    async fn tell(&self, update: Update) {
        let _ = self.outbox.send(update).await;
    }

    async fn note(&self, kind: EntryKind, text: String) {
        self.tell(Update::Entry(Entry { kind, text })).await;
    }

    async fn remember(&self, task: &Task, is_open: bool) {
        let open = Some(task.id.clone()).filter(|it| is_open && !it.is_empty());
        self.tell(Update::Conversation(Conversation {
            id: task.context_id.clone(),
            task: open,
            ..Conversation::default()
        }))
        .await;
    }

    async fn converse(&mut self) -> Result<Ending> {
        let client = Client::connect(&self.errand.address, Trace::default()).await?;
        let name = text::headline(client.card["name"].as_str().unwrap_or_default(), 100);
        self.tell(Update::Loaded(
            [("Agent".to_owned(), vec![format!("{name}, over A2A {}", client.version())])].into(),
        ))
        .await;
        let (mut following, earlier) =
            (Following::new(&client, true), self.errand.conversation.take().unwrap_or_default());
        let picked_up = match &earlier.task {
            Some(task) => following.pick_up(task).await,
            None => Err(Error::not_found("")),
        };
        if picked_up.as_ref().is_err_and(|error| error.code == Code::NotFound) {
            self.note(EntryKind::Prompt, self.errand.brief.clone()).await;
            let parts =
                [Part::of_text(&self.errand.brief)].into_iter().chain(self.errand.files.drain(..));
            following.send(&baton_a2a::message(parts.collect(), None, Some(&earlier.id))).await?;
        } else {
            picked_up?;
        }
        self.remember(&following.task, true).await;

        loop {
            while let Some(news) = following.next().await? {
                match news {
                    News::Status(state, words) if words.is_empty() => {
                        self.note(EntryKind::Other, state.word().to_owned()).await
                    }
                    News::Status(_, words) => self.note(EntryKind::Text, words).await,
                    News::Part(part) => self.note(EntryKind::Output, part.describe()).await,
                    News::Nothing => self.tell(Update::Alive).await,
                }
            }
            if following.task.status.state != State::InputRequired {
                return self.conclude(&following.task).await;
            }
            self.answer(&mut following).await?;
        }
    }

    /// With what the member has been sent meanwhile, or else with what a person answers.
    async fn answer(&mut self, following: &mut Following<'_>) -> Result<()> {
        let (task, mut said) = (&following.task, Vec::new());
        if self.inbox.is_empty() {
            let question = task.last_word().map(|it| it.text()).filter(|it| !it.trim().is_empty());
            let question = question
                .unwrap_or_else(|| "It needs more to go on, and does not say what.".to_owned());
            self.tell(Update::Question(cut(&question).to_owned())).await;
        }
        self.inbox.recv_many(&mut said, 100).await;
        for (words, _) in &said {
            self.note(EntryKind::Prompt, words.clone()).await;
        }
        let parts = said.iter().map(|it| Part::of_text(&it.0)).collect();
        following.send(&baton_a2a::message(parts, Some(&task.id), Some(&task.context_id))).await?;
        for message in said.into_iter().filter_map(|it| it.1) {
            self.tell(Update::Heard(message)).await;
        }
        Ok(())
    }

    async fn conclude(&self, task: &Task) -> Result<Ending> {
        let (state, answer) = (task.status.state, task.answer());
        let said = task.last_word().map(|it| it.text()).unwrap_or_default();
        let rejects = |words: &str| {
            words
                .trim_start_matches(|c: char| !c.is_alphanumeric())
                .to_uppercase()
                .starts_with(REMOTE_REJECTION)
        };
        if state == State::Rejected
            || state == State::Completed && (rejects(&answer) || rejects(&said))
        {
            let feedback = if answer.is_empty() {
                "It rejected the task, and gave no reason."
            } else {
                cut(&answer)
            };
            self.tell(Update::Rejects(Rejection {
                feedback: feedback.to_owned(),
                findings: Vec::new(),
            }))
            .await;
            return Ok(Ending::Clean { summary: None });
        }
        let outcome = match state {
            State::Completed => self
                .keep_files(task, &answer)
                .map(|()| Ending::Clean { summary: Some(cut(&answer).to_owned()) }),
            State::AuthRequired => {
                return Ok(Ending::Unusable(format!(
                    "The peer wants a sign-in of its own. {}",
                    cut(&said)
                )));
            }
            _ => Err(Error::invalid(
                format!("its task ended as {}. {}", state.word(), cut(&said)).trim_end(),
            )),
        };
        if outcome.is_err() {
            self.remember(task, false).await;
        }
        outcome
    }

    fn keep_files(&self, task: &Task, answer: &str) -> Result<()> {
        let shelf = Shelf::open(&self.errand.checkout)?;
        for (path, bytes) in files(task)? {
            let mode = if shelf.is_executable(&path) { 0o755 } else { 0o644 };
            shelf.replace_as(&path, &bytes, mode)?;
        }
        if answer.len() > MAX_SUMMARY {
            shelf.replace(LONG_ANSWER, answer.as_bytes(), true)
        } else {
            Ok(())
        }
    }
}

/// By path. Parts with one name are a file's chunks.
fn files(task: &Task) -> Result<BTreeMap<String, Vec<u8>>> {
    let (mut all, mut number) = (BTreeMap::<String, Vec<u8>>::new(), 0);
    let artifacts = task.artifacts.iter().flatten().map(|it| &it.parts);
    for parts in artifacts.chain(task.last_word().map(|it| &it.parts)) {
        let mut own = BTreeMap::<String, Vec<u8>>::new();
        for part in parts {
            number += 1;
            let Some(bytes) = part.bytes()? else { continue };
            let name = part.filename.as_deref().map(|it| it.trim_start_matches("./"));
            let path = name.map_or(format!("file-{number}"), str::to_owned);
            if !text::is_inner_path(&path.to_lowercase()) {
                return Err(Error::invalid(format!(
                    "it sent a file named {path:?}, which is not within the checkout"
                )));
            }
            own.entry(path).or_default().extend(bytes);
        }
        for (path, bytes) in own {
            let whole = all.entry(path).or_default();
            // Its last message may repeat an artifact.
            if *whole != bytes {
                whole.extend(bytes);
            }
        }
    }
    Ok(all)
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_SUMMARY)]
}

#[cfg(test)]
mod tests {
    use baton_model::a2a::{Artifact, Message, Role};

    use super::*;

    #[test]
    fn each_chunk_is_kept_and_a_file_that_is_repeated_is_kept_once() {
        let parts = Vec::from([b"a", b"b", b"a"].map(|bytes| Part::of_file("file", bytes)));
        let artifact = Artifact { parts: parts.clone(), ..Artifact::default() };
        let mut task = Task { artifacts: Some(vec![artifact]), ..Task::default() };
        assert_eq!(files(&task).unwrap()["file"], b"aba");
        task.status.message = Some(Message { role: Role::Agent, parts, ..Message::default() });
        assert_eq!(files(&task).unwrap()["file"], b"aba");
    }
}
