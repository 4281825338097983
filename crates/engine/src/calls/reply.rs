//! What members and runs say to their callers.

use baton_model::a2a::{Part, State};
use baton_model::call::{CALLER, Reply};
use baton_model::claim::{DEFAULT_LEASE, Wait, task_resource};
use baton_model::flow::{Delivery, Run};
use baton_model::message::Message;
use baton_model::work::WorkState;
use baton_model::{Error, Result, text};
use serde_json::json;

use super::send::check_parts;
use super::status::artifact;
use crate::Scope;
use crate::store::Tx;

impl Scope {
    /// By a member that joined by itself.
    pub async fn reply(&self, id: i64, reply: Reply) -> Result<()> {
        let Reply { artifact, append, last_chunk, state, text, mut parts, direct, member } =
            self.mask(reply).await?;
        parts.splice(..0, text.map(Part::of_text));
        let given =
            artifact.iter().map(|it| &it.parts).chain((!parts.is_empty()).then_some(&parts));
        given.into_iter().try_for_each(|parts| check_parts(parts))?;
        let words = parts.iter().map(Part::describe).collect::<Vec<_>>().join("\n\n");
        let words = Some(words[..words.floor_char_boundary(text::MAX_BODY)].to_owned())
            .filter(|it| !it.is_empty());

        let (mut tx, actor) = self.begin_claiming(member.as_deref()).await?;
        if tx.task(self.project.id, id).await?.open_call().is_none() {
            return Err(Error::conflict(format!("no A2A caller waits for task {id}")));
        }
        self.take(&mut tx, &actor, &task_resource(id), DEFAULT_LEASE).await?;
        let before = tx.task(self.project.id, id).await?;
        let mut task = before.clone();
        if artifact.is_some() || state.is_none_or(|it| !it.is_final()) {
            tx.check_room(id).await?;
        }
        if let Some(mut artifact) = artifact {
            if artifact.artifact_id.is_empty() {
                artifact.artifact_id =
                    if append { "result".to_owned() } else { uuid::Uuid::now_v7().to_string() };
            }
            tx.hand_over(&mut task, artifact, append, last_chunk)?;
        }
        let state = state.unwrap_or(State::Working);
        let to = match state {
            State::Working => WorkState::InProgress,
            State::InputRequired => WorkState::Blocked,
            State::Completed => WorkState::Done,
            State::Failed | State::Rejected => WorkState::Failed,
            _ => {
                return Err(Error::invalid(
                    "the state is working, input-required, completed, failed or rejected",
                ));
            }
        };
        task.move_to(to, Some(&actor.name), tx.now)?;
        match state {
            State::Completed => task.result = words,
            State::InputRequired => {
                task.reason = Some(format!(
                    "It asks its caller: {}",
                    text::headline(&words.unwrap_or_default(), 300)
                ))
            }
            State::Failed | State::Rejected => task.reason = words,
            _ => {}
        }
        match state {
            State::Working if parts.is_empty() => {}
            State::Completed if !direct => tx.complete(&mut task, parts)?,
            _ => tx.announce(&mut task, state, parts)?,
        }
        if task != before {
            tx.update_task(&mut task).await?;
        }
        if state.is_settled() {
            tx.delete_claim(&task_resource(id)).await?;
        }
        tx.commit().await
    }

    /// For a message from a run's member to `caller`.
    pub(crate) async fn pass_to_caller(&self, tx: &mut Tx, message: &Message) -> Result<()> {
        let run = tx.run(self.project.id, message.task.unwrap_or(0)).await?.unwrap_or_default();
        let mut task = tx.task(self.project.id, run.root).await?;
        if task.open_call().is_none() {
            return Err(self.unknown_member(tx, CALLER).await);
        }
        if task.call.as_ref().is_some_and(|it| it.question.is_some()) {
            return Err(Error::conflict(format!(
                "the {CALLER} has a question to answer already; wait for that"
            )));
        }
        let parts = [Part::of_text(&message.body)]
            .into_iter()
            .chain(message.data.clone().map(Part::of_data));
        let asks = message.expects_answer();
        task.call.iter_mut().for_each(|call| call.question = asks.then_some(message.id));
        tx.announce(
            &mut task,
            if asks { State::InputRequired } else { State::Working },
            parts.collect(),
        )?;
        tx.update_task(&mut task).await
    }

    /// For a run that is done. It does nothing a second time.
    pub(crate) async fn deliver_result(&self, id: i64, run: &Run) -> Result<()> {
        if self.read().await?.task(self.project.id, id).await?.open_call().is_none() {
            return Ok(());
        }
        let mut artifacts = Vec::new();
        if let Some(handoff) = run.handoff.as_ref().filter(|it| !it.empty) {
            let files = async {
                self.code(&run.target).await?.written_files(&handoff.base, &handoff.commit).await
            };
            let mut facts = json!({ "files": handoff.files });
            match files.await {
                Ok(files) => artifacts.extend(files.iter().map(|(path, bytes)| {
                    artifact(&format!("./{path}"), vec![Part::of_file(path, bytes)])
                })),
                Err(error) => facts["notSent"] = error.detail.into(),
            }
            if run.delivery != Delivery::Document {
                (facts["commit"], facts["branch"]) = (json!(handoff.commit), json!(run.target));
            }
            artifacts.push(artifact("changes", vec![Part::of_data(facts)]));
        }
        let summary = run.handoff.as_ref().map(|it| it.report.text()).or(run.result.clone());
        let words = vec![Part::of_text(summary.unwrap_or_else(|| "Done.".to_owned()))];

        let mut tx = self.write().await?;
        let mut task = tx.task(self.project.id, id).await?;
        for artifact in [artifact("result", words.clone())].into_iter().chain(artifacts) {
            tx.hand_over(&mut task, artifact, false, true)?;
        }
        tx.complete(&mut task, words)?;
        tx.update_task(&mut task).await?;
        tx.commit().await
    }
}

impl Tx {
    /// For a request to `caller` that has ended, whoever or whatever ended it.
    pub(crate) async fn withdraw_question(&mut self, wait: &Wait) -> Result<()> {
        let project = self.project;
        let Some(run) = self.run(project, wait.task.unwrap_or(0)).await? else { return Ok(()) };
        let before = self.task(project, run.root).await?;
        let mut task = before.clone();
        if task.open_call().is_some_and(|it| it.question == Some(wait.message)) {
            self.announce(&mut task, State::Working, Vec::new())?;
            self.write_task(&mut task, &before).await?;
        }
        Ok(())
    }
}
