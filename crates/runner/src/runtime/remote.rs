//! A member that is an A2A agent on another server. It has no process here.

use std::collections::HashMap;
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
        let (shelf, mut written) = (Shelf::open(&self.errand.checkout)?, HashMap::new());
        for (at, part) in task
            .artifact_parts()
            .chain(task.last_word().iter().flat_map(|it| &it.parts))
            .enumerate()
        {
            let Some(bytes) = part.bytes()? else { continue };
            let path = part
                .filename
                .as_deref()
                .map_or(format!("file-{}", at + 1), |it| it.trim_start_matches("./").to_owned());
            if !text::is_inner_path(&path.to_lowercase()) {
                return Err(Error::invalid(format!(
                    "it sent a file named {path:?}, which is not within the checkout"
                )));
            }
            match written.get(&path) {
                // Its last message may repeat an artifact.
                Some(&first) if first == part => {}
                // A later chunk.
                Some(_) => shelf.append(&path, &bytes)?,
                None => {
                    let is_executable = shelf.is_executable(&path);
                    shelf.replace_as(&path, &bytes, if is_executable { 0o755 } else { 0o644 })?;
                    written.insert(path, part);
                }
            }
        }
        if answer.len() > MAX_SUMMARY {
            shelf.replace(LONG_ANSWER, answer.as_bytes(), true)
        } else {
            Ok(())
        }
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_SUMMARY)]
}
