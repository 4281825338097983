//! Puts a member's questions to a person, one at a time.

use std::collections::VecDeque;

use baton_model::Result;
use baton_model::access::OWNER;
use baton_model::call::CALLER;
use baton_model::claim::{Awaited, Wait};
use baton_model::flow::{Input, Run};
use baton_model::message::Message;
use baton_model::question::{Question, covers};
use baton_model::text::MAX_BODY;
use baton_runner::runtime::{Request, Session};

use super::Job;

pub(super) struct Questions<'a> {
    job: &'a Job,
    run: &'a Run,
    /// The first is the one that is shown.
    permissions: VecDeque<Request>,
    shown: Option<i64>,
}

impl<'a> Questions<'a> {
    pub fn new(job: &'a Job, run: &'a Run) -> Self {
        Self { job, run, permissions: VecDeque::new(), shown: None }
    }

    pub fn wait_for_permission(&self) -> bool {
        !self.permissions.is_empty()
    }

    pub fn is_asking(&self) -> bool {
        self.shown.is_some()
    }

    pub async fn add(&mut self, request: Request, session: &mut Session) -> Result<()> {
        self.permissions.push_back(request);
        if self.permissions.len() == 1 { self.ask_next(session).await } else { Ok(()) }
    }

    pub async fn answer(&mut self, id: i64, is_allowed: bool, session: &mut Session) -> Result<()> {
        if self.shown.take_if(|shown| *shown == id).is_some()
            && let Some(request) = self.permissions.pop_front()
        {
            session.answer(&request, is_allowed);
        }
        self.ask_next(session).await
    }

    async fn ask_next(&mut self, session: &mut Session) -> Result<()> {
        let scope = &self.job.scope;
        let granted = scope
            .settings()
            .await?
            .grants
            .remove(&self.run.roles[self.run.holder].name)
            .unwrap_or_default();
        while let Some(request) = self.permissions.pop_front() {
            let text = request.text();
            // Nobody can allow what they are not shown.
            if covers(&granted, &request.rule()) || text.len() > MAX_BODY {
                session.answer(&request, covers(&granted, &request.rule()));
                continue;
            }
            let question = Question {
                id: scope.last_seq(),
                text: scope.mask(text).await?,
                rule: Some(request.rule()),
            };
            self.permissions.push_front(request);
            return self.show(Some(question)).await;
        }
        Ok(())
    }

    /// The member's requests that have no answer yet.
    pub async fn open_requests(&self) -> Result<Vec<Wait>> {
        let (scope, name) = (&self.job.scope, self.run.member_name(self.run.holder));
        let mut waits = scope.read().await?.waits_involving(scope.project.id, name).await?;
        waits.retain(|it| {
            it.member == name
                && it.awaited == Awaited::Answer
                && it.task == Some(self.run.team_task)
        });
        Ok(waits)
    }

    /// Shows the request to the person that a waiting member has open, or that there is none.
    pub async fn show_request(&mut self, open: &[Wait]) -> Result<()> {
        let id = open
            .iter()
            .find(|it| matches!(it.on.as_deref(), Some(OWNER | CALLER)))
            .map(|it| it.message);
        if self.wait_for_permission() || id == self.shown {
            return Ok(());
        }
        let scope = &self.job.scope;
        let asked = scope.read().await?.messages(scope.project.id, id.as_slice()).await?.pop();
        let question = |it: Message| {
            let to = if it.recipient.as_deref() == Some(CALLER) {
                "(Its A2A caller may answer.) "
            } else {
                ""
            };
            Question { id: it.id, text: format!("{to}{}", it.body), rule: None }
        };
        self.show(asked.map(question)).await
    }

    async fn show(&mut self, question: Option<Question>) -> Result<()> {
        self.shown = question.as_ref().map(|it| it.id);
        self.job.unless_moved_on(self.job.report(Input::Asked(question)).await)
    }
}
