use baton_model::error::Code;
use baton_model::event::Change;
use baton_model::feed::Filter;
use baton_model::member::Registration;
use baton_model::message::{Acknowledgement, InboxQuery, NewMessage, Priority, Reached};
use baton_model::task::NewTask;
use baton_model::team::TeamFile;
use serde_json::json;

use super::{Fixture, message, project, take, task};
use crate::Scope;

on_both_databases!(
    a_message_comes_again_until_it_is_acknowledged,
    a_broadcast_reaches_everyone_but_its_sender,
    a_wrong_recipient_is_refused_with_the_right_ones,
    a_repeated_key_stores_nothing_new,
    a_waiting_receiver_wakes,
    direct_messages_are_private,
    nobody_speaks_for_a_member_that_baton_starts,
    a_member_cannot_clear_the_bus_or_touch_its_peers,
    receipts_follow_a_message,
    the_most_urgent_comes_first_across_pages,
    an_expired_message_is_not_delivered,
    a_late_joiner_gets_each_broadcast_once,
    a_reply_joins_the_thread_and_data_comes_back_as_sent,
    a_member_taken_out_of_its_team_leaves_the_bus,
    clearing_keeps_teams_and_the_persons_own_tasks,
);

async fn bodies(scope: &Scope) -> Vec<String> {
    let messages = scope.inbox(Default::default()).await.unwrap();
    messages.into_iter().map(|message| message.body).collect()
}

async fn a_message_comes_again_until_it_is_acknowledged(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    let first = a.send(message("b", "one"), None).await.unwrap();
    a.send(message("b", "two"), None).await.unwrap();
    let acknowledgement = || Acknowledgement { ids: vec![first.message.id], member: None };

    a.acknowledge(acknowledgement()).await.unwrap();
    assert_eq!(bodies(&b).await, ["one", "two"]);
    assert_eq!(bodies(&b).await, ["one", "two"]);
    b.acknowledge(acknowledgement()).await.unwrap();
    b.acknowledge(acknowledgement()).await.unwrap();
    assert_eq!(bodies(&b).await, ["two"]);
}

async fn a_broadcast_reaches_everyone_but_its_sender(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    a.send(message("ALL", "hello"), None).await.unwrap();
    assert!(bodies(&a).await.is_empty());
    assert_eq!([bodies(&b).await, bodies(&it.owner).await], [["hello"], ["hello"]]);
}

async fn a_wrong_recipient_is_refused_with_the_right_ones(it: Fixture) {
    it.member("reviewer").await;
    let error = it.owner.send(message("reviwer", "hello"), None).await.unwrap_err();
    assert_eq!(error.detail, "no member named 'reviwer'; choose from: owner, reviewer");
    let elsewhere = project(&it.engine, "other").await;
    it.member("writer").await;
    it.owner.unregister("reviewer").await.unwrap();
    for (scope, name, known) in
        [(&elsewhere, "writer", "owner"), (&it.owner, "reviewer", "owner, writer")]
    {
        let error = scope.send(message(name, "hello"), None).await.unwrap_err();
        assert_eq!(error.detail, format!("no member named '{name}'; choose from: {known}"));
    }
    assert!(bodies(&it.member("reviwer").await).await.is_empty());
}

async fn a_repeated_key_stores_nothing_new(it: Fixture) {
    let a = it.member("a").await;
    let send = |body| it.owner.send(message("a", body), Some("key"));
    let (first, second) = tokio::join!(send("hello"), send("hello"));
    assert_eq!(first.unwrap(), second.unwrap());
    assert_eq!(send("other").await.unwrap_err().code, Code::Conflict);
    assert_eq!(bodies(&a).await, ["hello"]);
}

async fn a_waiting_receiver_wakes(it: Fixture) {
    let a = it.member("a").await;
    let send = async {
        it.owner.send(message("owner", "not for a"), None).await.unwrap();
        it.owner.send(message("a", "wake up"), None).await.unwrap()
    };
    let (received, sent) =
        tokio::join!(a.inbox(InboxQuery { wait: 60.0, ..Default::default() }), send);
    assert_eq!(received.unwrap(), [sent.message]);
}

async fn direct_messages_are_private(it: Fixture) {
    let (a, _b, c) = (it.member("a").await, it.member("b").await, it.member("c").await);
    let start = c.last_seq();
    let mut live = c.follow(Some(start)).await.unwrap();
    a.send(message("b", "secret"), None).await.unwrap();
    let public = a.send(message("all", "public"), None).await.unwrap();
    for follower in [&mut live, &mut c.follow(Some(start)).await.unwrap()] {
        let seen = follower.next().await.unwrap();
        assert_eq!(seen.event.change, Change::MessageSent { message: public.message.clone() });
    }
    let as_b = InboxQuery { member: Some("b".into()), ..Default::default() };
    assert_eq!(c.inbox(as_b).await.unwrap_err().code, Code::Forbidden);
    for q in [None, Some("secret OR public"), Some("e")] {
        let found =
            c.messages(Filter { q: q.map(Into::into), ..Default::default() }).await.unwrap();
        assert!(found.iter().all(|message| message.body == "public"), "{q:?}");
    }
    let reply = NewMessage { reply_to: Some(1), ..message("a", "I saw that") };
    assert_eq!(c.send(reply, None).await.unwrap_err().code, Code::NotFound);
    assert_eq!(c.receipts(1).await.unwrap_err().code, Code::NotFound);
}

async fn nobody_speaks_for_a_member_that_baton_starts(it: Fixture) {
    let joined = it.member("joined").await;
    let yaml = "{name: team, members: [{id: started, role: engineer}]}".into();
    it.owner.import_team(&TeamFile { yaml }).await.unwrap();
    let from = |name: &str| NewMessage { from: Some(name.into()), ..message("all", "hello") };

    assert_eq!(it.owner.send(from("joined"), None).await.unwrap().message.sender, "joined");
    for (scope, name) in [(&it.owner, "started"), (&joined, "started"), (&joined, "owner")] {
        assert_eq!(scope.send(from(name), None).await.unwrap_err().code, Code::Forbidden);
    }
}

async fn a_member_cannot_clear_the_bus_or_touch_its_peers(it: Fixture) {
    let (a, _b) = (it.member("a").await, it.member("b").await);
    let named = |id: &str| Registration { id: id.into(), upsert: true, ..Default::default() };
    let refusals = [
        a.clear_bus().await.err(),
        a.unregister("b").await.err(),
        a.register(named("b")).await.err(),
        a.register(named("new")).await.err(),
        a.stop_peers(None).await.err(),
        a.pause_watchdog(true).await.err(),
    ];
    assert_eq!(refusals.map(|error| error.map(|it| it.code)), [Some(Code::Forbidden); 6]);
    assert!(a.register(Registration { upsert: false, ..named("a") }).await.is_ok());
}

async fn receipts_follow_a_message(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    a.send(NewMessage { requires_ack: true, ..message("b", "hello") }, None).await.unwrap();
    let furthest = async || a.receipts(1).await.unwrap().iter().map(|it| it.reached).max();
    assert_eq!(furthest().await, None);
    bodies(&b).await;
    assert_eq!(furthest().await, Some(Reached::Delivered));
    take(&b).await;
    assert_eq!(
        (furthest().await, b.unconfirmed(None).await.unwrap().len()),
        (Some(Reached::Acknowledged), 1)
    );
    b.confirm(Acknowledgement { ids: vec![1], member: None }).await.unwrap();
    assert_eq!(
        (furthest().await, b.unconfirmed(None).await.unwrap().len()),
        (Some(Reached::Confirmed), 0)
    );
}

async fn the_most_urgent_comes_first_across_pages(it: Fixture) {
    let a = it.member("a").await;
    for (sender, priority) in [(&it.owner, 4), (&a, 3), (&it.owner, 1), (&it.owner, 3), (&a, 1)] {
        sender
            .send(
                NewMessage { priority: Priority::from_number(priority), ..message("a", "x") },
                None,
            )
            .await
            .unwrap();
    }
    for all in [false, true] {
        let mut ids = Vec::new();
        for _ in 0..3 {
            let query = InboxQuery {
                all,
                limit: Some(2),
                after: ids.last().copied(),
                ..Default::default()
            };
            ids.extend(a.inbox(query).await.unwrap().iter().map(|message| message.id));
        }
        assert_eq!(ids, [3, 5, 2, 4, 1]);
        take(&a).await;
    }
}

async fn an_expired_message_is_not_delivered(it: Fixture) {
    let a = it.member("a").await;
    for (body, ttl) in [("short", 10.0), ("long", 11.0)] {
        it.owner
            .send(NewMessage { ttl_seconds: Some(ttl), ..message("all", body) }, None)
            .await
            .unwrap();
    }
    it.pass(10).await;
    assert_eq!([take(&a).await, take(&it.member("late").await).await], [["long"], ["long"]]);
    assert_eq!(it.owner.messages(Default::default()).await.unwrap().len(), 1);
}

async fn a_late_joiner_gets_each_broadcast_once(it: Fixture) {
    it.owner.send(message("all", "read"), None).await.unwrap();
    assert_eq!(take(&it.member("a").await).await, ["read"]);
    it.owner.send(message("a", "unread"), None).await.unwrap();
    it.owner.unregister("a").await.unwrap();
    it.owner.send(message("all", "missed"), None).await.unwrap();
    assert_eq!(take(&it.member("a").await).await, ["unread", "missed"]);
}

async fn a_reply_joins_the_thread_and_data_comes_back_as_sent(it: Fixture) {
    let (a, data) = (it.member("a").await, json!({ "n": [1, 2.5, null], "text": "\0é" }));
    it.owner
        .send(NewMessage { data: Some(data.clone()), ..message("a", "first") }, None)
        .await
        .unwrap();
    it.owner.send(message("a", "unrelated"), None).await.unwrap();
    a.send(NewMessage { reply_to: Some(1), ..message("owner", "second") }, None).await.unwrap();
    it.owner.send(NewMessage { reply_to: Some(3), ..message("a", "third") }, None).await.unwrap();
    let thread =
        a.messages(Filter { thread: Some("#1".into()), ..Default::default() }).await.unwrap();
    assert_eq!(thread.iter().map(|message| message.id).collect::<Vec<_>>(), [1, 3, 4]);
    assert_eq!(thread[0].data, Some(data));

    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    assert!(a.send(NewMessage { data: Some(deep), ..message("a", "x") }, None).await.is_err());
}

async fn add_team(it: &Fixture, member: &str) {
    let yaml = format!("{{name: team, members: [{{id: {member}, role: engineer}}]}}");
    it.owner.import_team(&TeamFile { yaml }).await.unwrap();
}

async fn a_member_taken_out_of_its_team_leaves_the_bus(it: Fixture) {
    add_team(&it, "old").await;
    add_team(&it, "new").await;
    let error = it.owner.send(message("old", "hello"), None).await.unwrap_err();
    assert!(error.detail.ends_with("choose from: owner, new"));
}

async fn clearing_keeps_teams_and_the_persons_own_tasks(it: Fixture) {
    add_team(&it, "engineer").await;
    let mut events = it.owner.follow(Some(0)).await.unwrap();
    it.member("peer").await.send(message("all", "private"), None).await.unwrap();
    it.owner.create_task(task("mine")).await.unwrap();
    it.owner.create_task(NewTask { from_bus: true, ..task("theirs") }).await.unwrap();
    let search = async |q: &str| {
        it.owner
            .feed(Filter { q: Some(q.into()), ..Default::default() })
            .await
            .unwrap()
            .events
            .len()
    };
    assert_eq!(search("private OR mine OR theirs").await, 3);

    it.owner.clear_bus().await.unwrap();
    assert_eq!((search("private OR theirs").await, search("mine").await), (0, 1));
    assert_eq!(it.owner.members().await.unwrap().len(), 1);
    assert_eq!(it.owner.create_task(task("next")).await.unwrap().task.id, 2);
    for follower in [&mut events, &mut it.owner.follow(Some(0)).await.unwrap()] {
        follower.until(|change| *change == Change::BusCleared).await.unwrap();
    }
}
