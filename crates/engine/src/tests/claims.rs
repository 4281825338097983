use baton_model::Result;
use baton_model::claim::{Claim, ClaimRequest};
use baton_model::member::{Heartbeat, Presence};
use baton_model::message::NewMessage;
use baton_model::task::Status;
use baton_model::work::{Move, Moved, WorkState};
use futures::future::join_all;

use super::{Fixture, message, take, task};
use crate::Scope;

on_both_databases!(
    one_of_many_wins_and_the_others_learn_who,
    a_lease_lasts_five_minutes_unless_renewed,
    claims_end_with_their_holder,
    a_lapsed_holder_may_finish_only_until_another_claims,
    a_task_moves_only_by_its_holder_and_in_order,
    claim_messages_are_real_claims,
    a_task_with_no_lease_is_not_stranded,
    giving_way_says_what_really_happened,
    a_role_crossing_waits_a_minute_for_a_veto,
);

async fn claim(scope: &Scope, resource: &str) -> Result<Claim> {
    scope.claim(ClaimRequest { resource: resource.into(), ..Default::default() }).await
}

async fn move_to(scope: &Scope, to: WorkState) -> Result<Moved> {
    scope.move_task(1, Move { to, result: None, member: None }).await
}

async fn say(scope: &Scope, request: NewMessage) -> String {
    scope.send(request, None).await.unwrap().outcome.unwrap()
}

async fn one_of_many_wins_and_the_others_learn_who(it: Fixture) {
    let members = join_all((0..8).map(async |number| it.member(&format!("m{number}")).await)).await;
    it.owner.create_task(task("t")).await.unwrap();
    for spellings in [["The  Schema", "the schema"], ["#1", "Task 1"]] {
        let outcomes = join_all(
            members.iter().zip(spellings.iter().cycle()).map(|(it, name)| claim(it, name)),
        )
        .await;
        let winners: Vec<_> = outcomes.iter().flatten().collect();
        let winner = format!("'{}'", winners[0].holder);
        assert_eq!(winners.len(), 1);
        assert!(
            outcomes
                .iter()
                .filter_map(|it| it.as_ref().err())
                .all(|error| error.detail.contains(&winner))
        );
    }
}

async fn a_lease_lasts_five_minutes_unless_renewed(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    let first = claim(&a, "x").await.unwrap();
    it.pass(299).await;
    assert_eq!(claim(&a, "x").await.unwrap().fence, first.fence);
    it.pass(299).await;
    a.heartbeat(Heartbeat::default()).await.unwrap();
    it.pass(299).await;
    assert!(claim(&b, "x").await.is_err());
    it.pass(1).await;
    assert!(claim(&b, "x").await.unwrap().fence > first.fence);
    assert!(a.release(ClaimRequest { resource: "x".into(), ..Default::default() }).await.is_err());
}

async fn claims_end_with_their_holder(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    it.owner.create_task(task("t")).await.unwrap();
    move_to(&a, WorkState::InProgress).await.unwrap();
    a.heartbeat(Heartbeat { status: Some(Presence::Done), member: None }).await.unwrap();
    move_to(&b, WorkState::InProgress).await.unwrap();
    it.owner.unregister("b").await.unwrap();
    let task = it.owner.task(1).await.unwrap().task;
    assert_eq!(
        (task.status, task.assignee, it.owner.claims().await.unwrap()),
        (Status::Open, None, vec![])
    );
}

async fn a_lapsed_holder_may_finish_only_until_another_claims(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    it.owner.create_task(task("t")).await.unwrap();
    move_to(&a, WorkState::InProgress).await.unwrap();
    it.pass(300).await;
    assert_eq!(it.owner.task(1).await.unwrap().task.status, Status::Open);
    move_to(&b, WorkState::InProgress).await.unwrap();
    assert!(move_to(&a, WorkState::Done).await.unwrap_err().detail.contains("'b'"));
    it.pass(300).await;
    assert!(move_to(&a, WorkState::Done).await.is_err());
    assert_eq!(move_to(&b, WorkState::Done).await.unwrap().task.assignee.as_deref(), Some("b"));
}

async fn a_task_moves_only_by_its_holder_and_in_order(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    it.owner.create_task(task("t")).await.unwrap();
    assert!(
        move_to(&a, WorkState::Done).await.unwrap_err().detail.ends_with("only to in_progress")
    );
    for state in
        [WorkState::InProgress, WorkState::ReviewPending, WorkState::Approved, WorkState::Done]
    {
        assert_eq!(move_to(&a, state).await.unwrap().task.work_state(), state);
        assert!(move_to(&b, WorkState::InProgress).await.is_err());
        // Only work in progress is leased.
        it.pass(if state == WorkState::InProgress { 0 } else { 600 }).await;
    }
}

async fn claim_messages_are_real_claims(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    assert_eq!(say(&a, message("all", "CLAIM: The login — a")).await, "ACK-CLAIM: The login — a");
    assert!(say(&b, message("all", "CLAIM: the login — b")).await.contains("held by 'a'"));
    assert_eq!(take(&a).await, ["ACK-CLAIM: The login — a", "CLAIM: the login — b"]);
    assert!(take(&b).await[1].starts_with("REFUSED"));

    // The loser's ACK-CLAIM is a courtesy. The holder's gives way.
    assert!(say(&b, message("a", "ACK-CLAIM: the login")).await.starts_with("NOTED"));
    assert_eq!(say(&a, message("b", "ACK-CLAIM")).await, "ACK-CLAIM: the login — b");
    assert_eq!(it.owner.claims().await.unwrap()[0].holder, "b");
    assert!(say(&a, message("all", "RELEASE: the login")).await.starts_with("REFUSED"));
    say(&b, message("all", "RELEASE: the login")).await;
    assert_eq!(it.owner.claims().await.unwrap(), []);
}

async fn a_role_crossing_waits_a_minute_for_a_veto(it: Fixture) {
    let (a, b, c) = (it.member("a").await, it.member("b").await, it.member("c").await);
    say(&a, message("all", "ROLE-CROSS: to fix a test")).await;
    say(&b, message("all", "ROLE-CROSS: to deploy")).await;
    it.pass(59).await;
    assert!(claim(&a, "the test").await.unwrap_err().detail.contains("ROLE-CROSS"));
    assert_eq!(say(&c, message("all", "VETO b: not today")).await, "VETOED: b");
    it.pass(1).await;

    assert!(say(&c, message("a", "VETO")).await.starts_with("REFUSED"));
    assert!(take(&a).await.contains(&"ROLE-CROSS allowed: nobody vetoed it.".to_owned()));
    assert_eq!(take(&b).await.last().unwrap(), "ROLE-CROSS vetoed by c. Stay within your role.");
    claim(&a, "the test").await.unwrap();
}

async fn a_task_with_no_lease_is_not_stranded(it: Fixture) {
    let (a, b) = (it.member("a").await, it.member("b").await);
    claim(&a, "task 1").await.unwrap();
    it.owner.create_task(task("t")).await.unwrap();
    assert_eq!(claim(&a, "task 1").await.unwrap().task, Some(1));
    move_to(&a, WorkState::ReviewPending).await.unwrap();
    move_to(&it.owner, WorkState::InProgress).await.unwrap();
    a.heartbeat(Heartbeat { status: Some(Presence::Done), member: None }).await.unwrap();

    move_to(&b, WorkState::InProgress).await.unwrap();
    move_to(&b, WorkState::Blocked).await.unwrap();
    assert_eq!(move_to(&it.owner, WorkState::Planned).await.unwrap().task.assignee, None);
    move_to(&a, WorkState::InProgress).await.unwrap();
}

async fn giving_way_says_what_really_happened(it: Fixture) {
    let (a, b, c) = (it.member("a").await, it.member("b").await, it.member("c").await);
    let other = c.send(message("all", "CLAIM: y"), None).await.unwrap().message.id;
    say(&a, message("all", "CLAIM: x")).await;
    say(&b, message("all", "CLAIM: x")).await;
    let courtesy = NewMessage { reply_to: Some(other), ..message("all", "ACK-CLAIM") };
    assert!(say(&a, courtesy).await.starts_with("NOTED"));
    // While it crosses its role, b can take nothing.
    say(&b, message("all", "ROLE-CROSS: why not")).await;
    assert_eq!(say(&a, message("all", "ACK-CLAIM: x")).await, "RELEASED: x");
}
