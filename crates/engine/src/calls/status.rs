//! Keeps what a caller is told in step with the board, in the write that changes it.

use baton_model::a2a::{Artifact, Message, Part, Role, State, TaskStatus, Update};
use baton_model::error::Code;
use baton_model::task::{Status, Task};
use baton_model::{Error, Millis, Result};

use crate::store::Tx;

/// Of all that is said about one task. What Baton itself has to say is added regardless.
const MAX_RECORD: i64 = 32 << 20;

pub(super) fn timestamp(time: Millis) -> Option<String> {
    jiff::Timestamp::from_millisecond(time).ok().map(|time| format!("{time:.3}"))
}

pub(super) fn artifact(name: &str, parts: Vec<Part>) -> Artifact {
    Artifact {
        artifact_id: name.to_owned(),
        name: Some(name.to_owned()),
        parts,
        ..Artifact::default()
    }
}

/// These change `task`, and leave it to be saved.
impl Tx {
    pub(super) fn announce(
        &mut self,
        task: &mut Task,
        state: State,
        parts: Vec<Part>,
    ) -> Result<()> {
        let Some(call) = task.call.as_mut().filter(|it| !it.state.is_final()) else {
            return Ok(());
        };
        call.state = state;
        call.question.take_if(|_| state != State::InputRequired);
        let (task_id, context_id) = (task.id.to_string(), call.context.clone());
        let message = (!parts.is_empty()).then(|| Message {
            message_id: uuid::Uuid::now_v7().to_string(),
            role: Role::Agent,
            parts,
            task_id: Some(task_id.clone()),
            context_id: Some(context_id.clone()),
            ..Message::default()
        });
        let status = TaskStatus { state, message, timestamp: timestamp(self.now) };
        self.add_call_update(task.id, &Update::StatusUpdate { task_id, context_id, status })
    }

    pub(super) fn hand_over(
        &mut self,
        task: &mut Task,
        artifact: Artifact,
        append: bool,
        is_last: bool,
    ) -> Result<()> {
        let Some(call) = task.call.as_mut().filter(|it| !it.state.is_final()) else {
            return Ok(());
        };
        // A client has nothing to append a first chunk to.
        let append = std::mem::replace(&mut call.has_artifacts, true) && append;
        let (task_id, context_id, append, last_chunk) =
            (task.id.to_string(), call.context.clone(), Some(append), Some(is_last));
        self.add_call_update(
            task.id,
            &Update::ArtifactUpdate { task_id, context_id, artifact, append, last_chunk },
        )
    }

    /// The words are also its artifact, unless it has others.
    pub(super) fn complete(&mut self, task: &mut Task, words: Vec<Part>) -> Result<()> {
        if !words.is_empty() && task.call.as_ref().is_some_and(|it| !it.has_artifacts) {
            self.hand_over(task, artifact("result", words.clone()), false, true)?;
        }
        self.announce(task, State::Completed, words)
    }

    /// For a change of status that has not been announced in other words.
    pub(crate) fn tell_caller(&mut self, task: &mut Task, before: &Task) -> Result<()> {
        let (Some(call), Some(was)) = (task.open_call(), &before.call) else { return Ok(()) };
        if task.status == before.status
            || call.state != was.state
            || call.question.is_some() && !task.status.is_final()
        {
            return Ok(());
        }
        let words = |text: Option<&str>| {
            Vec::from_iter(text.filter(|it| !it.is_empty()).map(Part::of_text))
        };
        let (state, note) = match task.status {
            // A run's files are fetched first, which no write can wait for.
            Status::Done if task.team.is_some() => return Ok(()),
            Status::Done => return self.complete(task, words(task.result.as_deref())),
            Status::Failed => (State::Failed, task.reason.as_deref()),
            Status::Canceled => (State::Canceled, None),
            Status::Open if call.state == State::Submitted => return Ok(()),
            Status::Open | Status::InProgress => (State::Working, None),
            Status::InReview => (State::Working, Some("It waits for a person's approval.")),
            // The reason can hold what a check printed.
            Status::Blocked => (State::Working, Some("It has stopped, and waits for a person.")),
        };
        let note = words(note);
        self.announce(task, state, note)
    }

    pub(super) async fn check_room(&mut self, task: i64) -> Result<()> {
        let project = self.project;
        match self.call_size(project, task).await? > MAX_RECORD {
            true => Err(Error::new(
                Code::TooLarge,
                format!("a task's messages and artifacts come to at most {} MiB", MAX_RECORD >> 20),
            )),
            false => Ok(()),
        }
    }
}
