use baton_model::error::Code;
use baton_model::event::Change;
use baton_model::message::{Acknowledgement, InboxQuery, NewMessage};
use baton_model::team::TeamFile;

use super::{Fixture, message, project};
use crate::Scope;

on_both_databases!(
    a_message_comes_again_until_it_is_acknowledged,
    a_broadcast_reaches_everyone_but_its_sender,
    a_wrong_recipient_is_refused_with_the_right_ones,
    a_repeated_key_stores_nothing_new,
    a_waiting_receiver_wakes,
    direct_messages_are_private,
    nobody_speaks_for_a_member_that_baton_starts,
);

async fn bodies(scope: &Scope) -> Vec<String> {
    let messages = scope.inbox(Default::default()).await.unwrap();
    messages.into_iter().map(|message| message.body).collect()
}

async fn a_message_comes_again_until_it_is_acknowledged(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    let first = a.send(message("b", "one"), None).await.unwrap();
    a.send(message("b", "two"), None).await.unwrap();
    let acknowledgement = || Acknowledgement { ids: vec![first.id], member: None };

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
    assert!(elsewhere.send(message("reviewer", "hello"), None).await.is_err());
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
    let (received, sent) = tokio::join!(a.inbox(InboxQuery { wait: 60.0, member: None }), send);
    assert_eq!(received.unwrap(), [sent]);
}

async fn direct_messages_are_private(it: Fixture) {
    let (a, _b, c) = (it.member("a").await, it.member("b").await, it.member("c").await);
    let start = c.last_seq();
    let mut live = c.follow(start).unwrap();
    a.send(message("b", "secret"), None).await.unwrap();
    let public = a.send(message("all", "public"), None).await.unwrap();
    for follower in [&mut live, &mut c.follow(start).unwrap()] {
        let seen = follower.next().await.unwrap();
        assert_eq!(seen.event.change, Change::MessageSent { message: public.clone() });
    }
    let as_b = InboxQuery { wait: 0.0, member: Some("b".into()) };
    assert_eq!(c.inbox(as_b).await.unwrap_err().code, Code::Forbidden);
    assert_eq!(c.feed(None).await.unwrap_err().code, Code::Forbidden);
}

async fn nobody_speaks_for_a_member_that_baton_starts(it: Fixture) {
    let joined = it.member("joined").await;
    let yaml = "{name: team, members: [{id: started, role: engineer}]}".into();
    it.owner.import_team(&TeamFile { yaml }).await.unwrap();
    let from = |name: &str| NewMessage { from: Some(name.into()), ..message("all", "hello") };

    assert_eq!(it.owner.send(from("joined"), None).await.unwrap().sender, "joined");
    for (scope, name) in [(&it.owner, "started"), (&joined, "started"), (&joined, "owner")] {
        assert_eq!(scope.send(from(name), None).await.unwrap_err().code, Code::Forbidden);
    }
}
