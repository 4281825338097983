use std::sync::atomic::Ordering;

use baton_model::access::Caller;
use baton_model::error::Code;
use baton_model::feed::Filter;
use baton_model::project::{DAY, SettingsEdit};
use tempfile::TempDir;

use super::{Fixture, message, new_postgres_database, project, take, task};
use crate::backup::{database_url, open_store, restore};
use crate::store::{Store, VERSION};
use crate::system_clock;

on_both_databases!(
    old_events_go_and_an_old_cursor_is_told_so,
    a_deleted_project_leaves_nothing_to_the_next_of_its_name,
    a_backup_is_restored_whole_on_either_database_or_refused,
    a_database_is_backed_up_before_it_is_migrated,
);

async fn found(it: &Fixture, words: &str) -> usize {
    it.owner.feed(Filter { q: Some(words.into()), ..Filter::default() }).await.unwrap().events.len()
}

async fn old_events_go_and_an_old_cursor_is_told_so(it: Fixture) {
    let reader = it.member("reader").await;
    it.owner.send(message("reader", "old news"), None).await.unwrap();
    assert_eq!(found(&it, "news").await, 1);
    let old = it.owner.last_seq();
    it.time.fetch_add(3 * DAY, Ordering::SeqCst);
    it.owner.send(message("reader", "fresh news"), None).await.unwrap();
    it.owner
        .change_settings(SettingsEdit { keep_events: Some(2), ..Default::default() })
        .await
        .unwrap();
    it.owner.forget_what_is_old().await.unwrap();

    assert_eq!(found(&it, "news").await, 1);
    assert_eq!(it.owner.follow(Some(old - 1)).await.err().map(|it| it.code), Some(Code::Conflict));
    assert_eq!(it.owner.follow(Some(old)).await.unwrap().next().await.unwrap().event.seq, old + 1);
    assert_eq!(take(&reader).await, ["old news", "fresh news"]);
}

async fn a_deleted_project_leaves_nothing_to_the_next_of_its_name(it: Fixture) {
    let other = project(&it.engine, "other").await;
    other.create_task(task("Stays")).await.unwrap();
    let member = it.member("reader").await;
    member.create_task(task("Goes")).await.unwrap();
    assert_eq!(it.owner.delete("main").await.unwrap_err().code, Code::Conflict);

    it.owner.archive(true).await.unwrap();
    assert!(member.create_task(task("Late")).await.unwrap_err().detail.contains("archived"));
    assert_eq!(found(&it, "goes").await, 1);
    assert_eq!(member.inbox(Default::default()).await.unwrap(), []);
    it.owner.archive(false).await.unwrap();
    member.create_task(task("Again")).await.unwrap();

    it.owner.archive(true).await.unwrap();
    assert_eq!(it.owner.delete("other").await.unwrap_err().code, Code::Invalid);
    it.owner.delete("main").await.unwrap();
    let next = project(&it.engine, "main").await;
    assert!(member.create_task(task("Stale")).await.is_err());
    assert_eq!(next.create_task(task("New")).await.unwrap().task.id, 1);
    assert_eq!(it.engine.tokens(&Caller::OWNER).await.unwrap(), []);
    assert_eq!(other.task(1).await.unwrap().task.title, "Stays");
}

async fn a_backup_is_restored_whole_on_either_database_or_refused(it: Fixture) {
    it.member("reader").await;
    for number in 0..70 {
        it.owner.send(message("reader", &format!("né {number} ? $1 '")), None).await.unwrap();
    }
    project(&it.engine, "other").await.create_task(task("Other")).await.unwrap();
    let file = it.home.path().join("backup");
    let save = |mut backup: std::fs::File| {
        std::io::copy(&mut backup, &mut std::fs::File::create(&file).unwrap()).unwrap()
    };
    save(it.engine.back_up(&Caller::OWNER).await.unwrap());

    for database in [None, Some(new_postgres_database().await)] {
        let home = TempDir::new().unwrap();
        let restoring = |replaces| restore(&file, home.path(), database.as_deref(), replaces);
        assert_eq!(restoring(false).await.unwrap().projects, ["main", "other"]);
        assert_eq!(restoring(false).await.err().map(|it| it.code), Some(Code::Conflict));
        assert!(restoring(true).await.unwrap().replaced.unwrap().exists());
        let copy = Fixture::open(home, database, it.time.clone()).await;
        assert_eq!(found(&copy, "né 69").await, 1);
        assert_eq!(take(&copy.member("reader").await).await.len(), 70);
    }

    save(it.owner.export_whole().await.unwrap());
    let (home, whole) = (TempDir::new().unwrap(), std::fs::read(&file).unwrap());
    let at = whole.windows(6).position(|it| it == "né 69".as_bytes()).unwrap();
    let altered = [&whole[..at], b"N", &whole[at + 1..]].concat();
    for damaged in [&altered[..], &whole[..whole.len() / 2], b"", b"not a database at all"] {
        std::fs::write(&file, damaged).unwrap();
        let refusal = restore(&file, home.path(), None, false).await.err().unwrap();
        assert!(refusal.detail.contains("cannot be restored"), "{refusal}");
    }
    std::fs::write(&file, whole).unwrap();
    assert_eq!(restore(&file, home.path(), None, false).await.unwrap().projects, ["main"]);
}

async fn a_database_is_backed_up_before_it_is_migrated(it: Fixture) {
    let home = TempDir::new().unwrap();
    let database = if it.database.is_some() { Some(new_postgres_database().await) } else { None };
    let old = Store::connect(&database_url(home.path(), database.as_deref()), system_clock())
        .await
        .unwrap();
    old.migrate_to(VERSION - 1).await.unwrap();
    it.engine.0.store.copy_to(&old, None).await.unwrap();
    old.close().await;

    let store = open_store(home.path(), database.as_deref(), system_clock()).await.unwrap();
    assert_eq!(store.version().await, Ok(VERSION));
    let backup =
        std::fs::read_dir(home.path().join("backups")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(
        restore(&backup, TempDir::new().unwrap().path(), None, false).await.unwrap().projects,
        ["main"]
    );
}
