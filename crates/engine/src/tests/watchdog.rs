use std::sync::atomic::Ordering;

use baton_model::claim::ClaimRequest;
use baton_model::member::{Heartbeat, NewDuty, Presence, Registration};
use baton_model::message::{Kind, NewMessage};

use super::{Fixture, message, take};

on_both_databases!(
    a_missed_deadline_is_an_explicit_error_even_after_a_restart,
    only_an_answer_ends_a_wait,
    a_deadlock_is_broken_and_shown_unless_it_clears_by_itself,
    a_wait_on_a_member_that_ends_fails_at_once,
    a_reused_pid_does_not_pass_for_the_member,
    an_overdue_member_is_woken_but_not_often,
    a_paused_watchdog_is_quiet_and_then_catches_up,
    waking_from_sleep_times_nothing_out,
);

fn request(to: &str) -> NewMessage {
    NewMessage { deadline_seconds: Some(30.0), ..message(to, "Ready?") }
}

async fn a_missed_deadline_is_an_explicit_error_even_after_a_restart(it: Fixture) {
    it.member("b").await;
    it.member("a").await.send(request("b"), None).await.unwrap();
    let it = it.restart().await;
    let (a, waits) = (it.member("a").await, it.owner.waits().await.unwrap());
    assert_eq!((waits[0].member.as_str(), waits[0].on.as_deref()), ("a", Some("b")));
    it.pass(29).await;
    assert!(take(&a).await.is_empty());

    it.pass(1).await;
    it.pass(1).await;
    let errors = a.inbox(Default::default()).await.unwrap();
    assert_eq!(
        errors.iter().map(|it| (it.kind, it.reply_to)).collect::<Vec<_>>(),
        [(Kind::Error, Some(1))]
    );
    assert_eq!(it.owner.waits().await.unwrap(), []);
}

async fn a_deadlock_is_broken_and_shown_unless_it_clears_by_itself(it: Fixture) {
    let (a, b, c) = (it.member("a").await, it.member("b").await, it.member("c").await);
    let ask = |to| NewMessage { kind: Some(Kind::Request), ..message(to, "Well?") };
    for (sender, to) in [(&a, "b"), (&b, "c"), (&c, "a")] {
        sender.send(ask(to), None).await.unwrap();
    }
    it.pass(59).await;
    assert_eq!(it.owner.waits().await.unwrap().len(), 3);
    it.pass(1).await;
    for reader in [&c, &it.owner] {
        assert!(take(reader).await.concat().contains("c → a → b → c"));
    }

    c.send(ask("a"), None).await.unwrap();
    b.send(NewMessage { reply_to: Some(1), ..message("a", "Yes") }, None).await.unwrap();
    it.pass(60).await;
    assert_eq!((it.owner.waits().await.unwrap().len(), take(&it.owner).await.len()), (2, 0));
}

async fn only_an_answer_ends_a_wait(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    let reply = |to, kind, reply_to| NewMessage { kind, reply_to, ..message(to, "…") };
    a.send(request("all"), None).await.unwrap();
    a.send(request("b"), None).await.unwrap();
    for (sender, message, waits_left) in [
        (&b, reply("a", None, None), 2),
        (&b, reply("a", Some(Kind::Ack), Some(2)), 2),
        (&b, reply("owner", None, Some(2)), 2),
        (&a, reply("b", None, Some(1)), 2),
        (&b, reply("a", None, Some(2)), 1),
        (&b, reply("a", Some(Kind::Response), None), 0),
    ] {
        sender.send(message, None).await.unwrap();
        assert_eq!(it.owner.waits().await.unwrap().len(), waits_left);
    }
}

async fn a_wait_on_a_member_that_ends_fails_at_once(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    a.send(request("b"), None).await.unwrap();
    b.heartbeat(Heartbeat { status: Some(Presence::Done), member: None }).await.unwrap();
    assert_eq!(take(&a).await, ["Your request #1 got no answer: b is done."]);
    a.send(request("b"), None).await.unwrap();
    assert_eq!(take(&a).await, ["Your request #3 got no answer: b is done."]);
}

async fn a_reused_pid_does_not_pass_for_the_member(it: Fixture) {
    let registration =
        Registration { id: "a".into(), pid: Some(std::process::id()), ..Default::default() };
    let mut member = it.owner.register(registration).await.unwrap();
    it.pass(1).await;
    assert!(take(&it.owner).await.is_empty());

    // As it would be if the member had been an earlier process with our pid.
    member.process.as_mut().unwrap().birth = Some("earlier".into());
    let mut tx = it.owner.write().await.unwrap();
    tx.save_member(&member).await.unwrap();
    tx.commit().await.unwrap();
    it.pass(1).await;
    it.pass(1).await;
    let notices = take(&it.owner).await;
    assert!(notices.len() == 1 && notices[0].starts_with("[A2A watchdog] a EXITED"), "{notices:?}");

    // Back under the same name, it is not taken for the process that ended.
    let back = Heartbeat { member: Some("a".into()), status: Some(Presence::Active) };
    it.owner.heartbeat(back).await.unwrap();
    it.pass(1).await;
    assert!(take(&it.owner).await.is_empty());
}

async fn an_overdue_member_is_woken_but_not_often(it: Fixture) {
    let a = it.member("a").await;
    a.set_duty(NewDuty { id: "a".into(), every_seconds: Some(60) }).await.unwrap();
    for (seconds, wake_ups) in [(659, 0), (1, 1), (599, 0), (1, 1)] {
        it.pass(seconds).await;
        assert_eq!(
            take(&a).await.iter().filter(|it| it.starts_with("[A2A watchdog] wake")).count(),
            wake_ups
        );
    }
    a.heartbeat(Heartbeat::default()).await.unwrap();
    it.pass(659).await;
    a.set_duty(NewDuty { id: "a".into(), every_seconds: None }).await.unwrap();
    it.pass(6000).await;
    assert!(take(&a).await.is_empty());
}

async fn a_paused_watchdog_is_quiet_and_then_catches_up(it: Fixture) {
    it.owner.pause_watchdog(true).await.unwrap();
    let gone = Registration { id: "a".into(), pid: Some(i32::MAX as u32), ..Default::default() };
    it.owner.register(gone).await.unwrap();
    it.owner.send(request("a"), None).await.unwrap();
    assert!(it.pass(600).await.paused && take(&it.owner).await.is_empty());
    it.owner.pause_watchdog(false).await.unwrap();
    it.pass(0).await;
    assert_eq!(take(&it.owner).await.len(), 2);
}

async fn waking_from_sleep_times_nothing_out(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    let claim = || ClaimRequest { resource: "the build".into(), ..Default::default() };
    a.claim(claim()).await.unwrap();
    a.send(request("b"), None).await.unwrap();
    a.set_duty(NewDuty { id: "a".into(), every_seconds: Some(60) }).await.unwrap();

    let night = 8 * 60 * 60 * 1000;
    it.slept.fetch_add(night, Ordering::SeqCst);
    it.time.fetch_add(night, Ordering::SeqCst);
    assert!(b.claim(claim()).await.unwrap_err().detail.contains("for 300 s more"));
    it.pass(29).await;
    assert!(take(&a).await.is_empty());
    it.pass(1).await;
    assert_eq!(take(&a).await.len(), 1);
}
