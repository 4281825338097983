//! A task and its updates, as server-sent events.

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use baton_engine::Subscription;
use baton_model::a2a::{Method, State, Update, Version};
use futures::{StreamExt, stream};

use super::rpc::{Asker, Call, Fault};
use crate::serve::Shared;

pub fn refusal(asker: &Asker, fault: Fault) -> Response {
    let (status, body) = asker.refuse(fault);
    (status, Sse::new(stream::iter([Event::default().json_data(body.0)]))).into_response()
}

pub fn follow(
    server: &Shared,
    Call { asker, method, .. }: &Call,
    mut subscription: Subscription,
) -> Response {
    let (asker, method) = (asker.clone(), *method);
    // Only here may a task go on after a question with the stream still open.
    let outlasts_questions = (method, asker.version) == (Method::Subscribe, Version::Current);
    let is_last =
        move |state: State| if outlasts_questions { state.is_final() } else { state.is_settled() };
    let task = std::mem::take(&mut subscription.task);
    let is_over = method != Method::Subscribe && task.status.state.is_settled();
    let event = |asker: &Asker, seq: i64, update| {
        Event::default().id(seq.to_string()).json_data(asker.answer(asker.version.update(&update)))
    };
    let first = event(&asker, subscription.cursor, Update::Task(task));

    let following = (!is_over).then(|| (subscription, asker, server.activity.hold()));
    let updates = stream::unfold(following, move |following| async move {
        let (mut subscription, asker, in_use) = following?;
        Some(match subscription.next().await {
            Ok(update) => {
                let goes_on = !update.state().is_some_and(is_last);
                (
                    event(&asker, subscription.cursor, update),
                    goes_on.then_some((subscription, asker, in_use)),
                )
            }
            Err(error) => (Event::default().json_data(asker.refuse(error.into()).1.0), None),
        })
    });
    // The official clients try to read `data: [DONE]` as JSON.
    let end = if method == Method::OldSubscribe {
        Event::default().data("[DONE]")
    } else {
        Event::default().comment("[DONE]")
    };
    let events = stream::iter([first]).chain(updates).chain(stream::iter([Ok(end)]));
    Sse::new(events.take_until(server.stopping.clone().cancelled_owned()))
        .keep_alive(KeepAlive::default())
        .into_response()
}
