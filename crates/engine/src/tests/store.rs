use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use baton_model::claim::Claim;
use baton_model::error::Code;
use baton_model::member::{Member, Origin};
use futures::future::join_all;

use super::{Fixture, message, project, task};
use crate::store::{Store, Voucher, Writer};

on_both_databases!(
    an_abandoned_write_leaves_nothing_and_harms_no_other,
    a_failed_statement_harms_no_other_write,
    a_write_dropped_at_any_point_harms_no_other,
    another_servers_change_to_a_member_is_seen,
    each_write_sees_all_that_was_kept_before_it_and_nothing_else,
    events_are_numbered_without_gaps_under_load,
    a_slow_follower_misses_nothing,
    everything_is_there_after_a_restart,
    nul_is_refused_alike,
);

fn member(name: &str) -> Member {
    Member::new(name, Origin::Joined, 0)
}

async fn an_abandoned_write_leaves_nothing_and_harms_no_other(it: Fixture) {
    join_all((0..30).map(async |number| {
        let mut tx = it.owner.write().await.unwrap();
        tx.save_member(&member(&format!("m{number:02}"))).await.unwrap();
        if number % 3 == 0 {
            tx.commit().await.unwrap();
        }
    }))
    .await;
    let expected: Vec<_> = (0..10).map(|number| member(&format!("m{:02}", number * 3))).collect();
    assert_eq!(it.owner.members().await.unwrap(), expected);
    assert_eq!(it.owner.last_seq(), 10);
}

async fn a_failed_statement_harms_no_other_write(it: Fixture) {
    let duplicate = async {
        let mut tx = it.owner.write().await?;
        tx.add_code("twice", &Voucher::Invitation(String::new()), 0).await?;
        tx.add_code("twice", &Voucher::Invitation(String::new()), 0).await
    };
    let (before, failed, after) =
        tokio::join!(it.owner.create_task(task("a")), duplicate, it.owner.create_task(task("b")));
    assert!(failed.is_err());
    let mut ids = [before, after].map(|it| it.unwrap().task.id);
    ids.sort_unstable();
    assert_eq!(ids, [1, 2]);
    assert_eq!(it.owner.tasks(Default::default()).await.unwrap().len(), 2);
}

async fn events_are_numbered_without_gaps_under_load(it: Fixture) {
    let projects = [it.owner.clone(), project(&it.engine, "other").await];
    let writes =
        (0..600).map(async |number| projects[number % 2].create_task(task("t")).await.unwrap());
    join_all(writes).await;
    for scope in projects {
        let mut events = scope.follow(Some(0)).await.unwrap();
        for number in 1..=300 {
            let event = &events.next().await.unwrap().event;
            assert_eq!((event.seq, event.change.task()), (number, Some(number)));
        }
        assert_eq!(
            scope.follow(Some(301)).await.err().map(|error| error.code),
            Some(Code::Conflict)
        );
    }
}

async fn a_slow_follower_misses_nothing(it: Fixture) {
    let mut events = it.owner.follow(Some(0)).await.unwrap();
    // More than the live channel holds.
    join_all((0..1500).map(|_| it.owner.send(message("owner", "hello"), None))).await;
    for seq in 1..=1501 {
        if seq == 700 {
            it.owner.send(message("owner", "meanwhile"), None).await.unwrap();
        }
        assert_eq!(events.next().await.unwrap().event.seq, seq);
    }
}

async fn everything_is_there_after_a_restart(it: Fixture) {
    let created = it.owner.create_task(task("日本語 '; --")).await.unwrap();
    let sent = it.owner.send(message("owner", "🎼"), None).await.unwrap();
    let it = it.restart().await;
    assert_eq!(it.owner.last_seq(), 2);
    assert_eq!(it.owner.task(1).await.unwrap(), created);
    assert_eq!(it.owner.inbox(Default::default()).await.unwrap(), [sent.message]);
    assert_eq!(it.owner.create_task(task("next")).await.unwrap().task.id, 2);
}

async fn nul_is_refused_alike(it: Fixture) {
    for request in [message("owner", "a\0b"), message("a\0b", "hello")] {
        assert_eq!(it.owner.send(request, None).await.unwrap_err().code, Code::Invalid);
    }
}

async fn a_write_dropped_at_any_point_harms_no_other(it: Fixture) {
    it.owner.create_task(task("first")).await.unwrap();
    let interrupted = async |polls: usize| {
        let mut write = std::pin::pin!(it.owner.append_work_log(1, "entry"));
        let mut left = polls;
        // Gives up at its nth wake-up, as when a client hangs up.
        std::future::poll_fn(|context| match left.checked_sub(1) {
            Some(fewer) => {
                left = fewer;
                write.as_mut().poll(context).map(drop)
            }
            None => std::task::Poll::Ready(()),
        })
        .await;
    };
    let pairs = (0..100).map(async |number| {
        tokio::join!(it.owner.create_task(task("t")), interrupted(number % 12)).0
    });
    assert!(join_all(pairs).await.iter().all(Result::is_ok));
    it.owner.create_task(task("last")).await.unwrap();
    let entries = it.owner.task(1).await.unwrap().packet.work_log.lines().count();
    assert_eq!(
        (it.owner.task(102).await.unwrap().task.title.as_str(), it.owner.last_seq()),
        ("last", 102 + entries as i64)
    );
}

async fn another_servers_change_to_a_member_is_seen(it: Fixture) {
    it.member("a").await;
    it.owner.send(message("a", "hello"), None).await.unwrap();
    let other =
        Writer::start(it.engine.0.store.clone(), it.owner.project.id, it.owner.project.log.clone());
    let mut tx = other.begin().await.unwrap();
    tx.remove_member("a").await.unwrap();
    tx.commit().await.unwrap();
    assert!(it.owner.send(message("a", "hello"), None).await.is_err());
}

async fn each_write_sees_all_that_was_kept_before_it_and_nothing_else(it: Fixture) {
    it.owner.create_task(task("0")).await.unwrap();
    let (project, kept) = (it.owner.project.id, AtomicUsize::new(0));
    let claim = |count: usize| Claim {
        resource: "odd".into(),
        holder: count.to_string(),
        attempt: None,
        task: None,
        fence: 0,
        lease: 1,
        expires_at: i64::MAX / 2,
        contender: None,
    };
    let write = async |number: usize| {
        let mut tx = it.owner.write().await.unwrap();
        let (count, before) = (kept.load(Ordering::SeqCst), tx.task(project, 1).await.unwrap());
        let held = (count % 2 == 1).then(|| claim(count));
        assert_eq!(
            (&before.title, tx.claim(project, "odd").await.unwrap()),
            (&count.to_string(), held.clone())
        );
        // These ask the database, and not the writer's memory.
        if number.is_multiple_of(5) {
            assert_eq!(tx.tasks_among(project, &[1]).await.unwrap()[0], before);
            assert_eq!(tx.claims(project).await.unwrap().pop(), held);
        }
        let mut after = before.clone();
        after.title = (count + 1).to_string();
        tx.write_task(&mut after, &before).await.unwrap();
        match held {
            Some(_) => tx.delete_claim("odd").await.unwrap(),
            None => tx.save_claim(&claim(count + 1)).unwrap(),
        }
        if number.is_multiple_of(7) {
            assert_eq!(tx.tasks_among(project, &[1]).await.unwrap()[0], after);
        }
        if !number.is_multiple_of(3) {
            kept.store(count + 1, Ordering::SeqCst);
            tx.commit().await.unwrap();
        }
    };
    join_all((0..300).map(write)).await;
    assert_eq!(it.restart().await.owner.task(1).await.unwrap().task.title, "200");
}

#[tokio::test]
async fn a_write_that_postgres_never_answers_fails_and_holds_up_no_later_one() {
    use sqlx::{Connection, Executor};
    let url = super::new_postgres_database().await;
    let store = Store::connect(&url, Arc::new(|| 0)).await.unwrap();
    let it = Fixture::new(Some(url.clone())).await;
    let project = it.owner.project.id;
    it.engine.close(async {}).await;
    let writer = Writer::start(store, project, it.owner.project.log.clone());

    let mut other = sqlx::PgConnection::connect(&url).await.unwrap();
    other.execute("BEGIN; SELECT 1 FROM projects FOR UPDATE").await.unwrap();
    let (refusal, ()) = tokio::join!(writer.begin(), async {
        let waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
        while other.fetch_optional(waiting).await.unwrap().is_none() {}
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_secs(200)).await;
        tokio::time::resume();
    });
    assert!(refusal.is_err_and(|it| it.detail.contains("timed out")));
    other.execute("COMMIT").await.unwrap();
    writer.begin().await.unwrap().commit().await.unwrap();
}
