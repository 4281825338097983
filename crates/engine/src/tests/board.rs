use baton_model::access::Caller;
use baton_model::attempt::Report;
use baton_model::board::{TaskEdit, TaskFilter};
use baton_model::claim::ClaimRequest;
use baton_model::project::{NewProject, SecretEdit};
use baton_model::task::{NewTask, Status};
use futures::future::join_all;

use super::{Fixture, edit, task};

on_both_databases!(
    the_board_counts_every_task_and_lists_page,
    work_log_entries_written_at_once_all_survive,
    two_folders_with_one_name_are_two_projects,
    filters_take_text_as_it_is_written,
    edits_at_once_all_hold_and_a_stale_title_is_a_conflict,
    an_edit_of_many_tasks_changes_all_or_none,
    workers_pull_each_ready_task_once_and_wait_for_more,
    a_long_queue_is_pulled_in_order_while_it_changes,
    a_lapsed_task_is_claimed_again_and_its_old_holder_is_refused,
    a_long_goal_is_kept_whole_and_its_title_has_no_part_of_a_secret,
);

async fn the_board_counts_every_task_and_lists_page(it: Fixture) {
    join_all((0..6).map(|_| it.owner.create_task(task("t")))).await;
    it.owner.cancel_task(3).await.unwrap();

    let columns = it
        .owner
        .board(TaskFilter { limit: Some(2), ..Default::default() })
        .await
        .unwrap()
        .into_iter()
        .filter(|column| column.count > 0);
    let columns: Vec<(_, _, Vec<_>)> = columns
        .map(|it| (it.status, it.count, it.tasks.iter().map(|task| task.id).collect()))
        .collect();
    assert_eq!(columns, [(Status::Open, 5, vec![1, 2]), (Status::Canceled, 1, vec![3])]);

    let filter = TaskFilter {
        status: Some(Status::Open),
        after: Some(1),
        limit: Some(2),
        ..Default::default()
    };
    let page = it.owner.tasks(filter).await.unwrap();
    assert_eq!(page.iter().map(|task| task.id).collect::<Vec<_>>(), [2, 4]);
}

async fn work_log_entries_written_at_once_all_survive(it: Fixture) {
    it.owner.create_task(task("t")).await.unwrap();
    join_all((0..20).map(async |number| it.owner.append_work_log(1, &number.to_string()).await))
        .await;
    let expected: String = (0..20).map(|number| format!("- **owner**: {number}\n")).collect();
    assert_eq!(it.owner.task(1).await.unwrap().packet.work_log, expected);
}

async fn two_folders_with_one_name_are_two_projects(it: Fixture) {
    let mut names = Vec::new();
    for folder in ["a/my app", "b/my app", "a/my app"] {
        let path = it.home.path().join(folder);
        std::fs::create_dir_all(&path).unwrap();
        let request = NewProject { path: Some(path.display().to_string()), ..Default::default() };
        names.push(it.engine.add_project(&Caller::OWNER, request).await.unwrap().name);
    }
    assert_eq!(names, ["my app", "my app-2", "my app"]);
}

async fn filters_take_text_as_it_is_written(it: Fixture) {
    for (title, label, priority) in
        [("Save 50% on tax", "Billing", 0), ("Save 500 rows", "bill", 2), ("École_2", "", 2)]
    {
        let labels = Vec::from_iter((!label.is_empty()).then(|| label.to_owned()));
        it.owner
            .create_task(NewTask { labels, priority: Some(priority), ..task(title) })
            .await
            .unwrap();
    }
    let (all, text) = (TaskFilter::default, |text: &str| Some(text.to_owned()));
    for (filter, expected) in [
        (TaskFilter { q: text("50%"), ..all() }, vec![1]),
        (TaskFilter { q: text("rows SAVE"), ..all() }, vec![2]),
        (TaskFilter { q: text("école_"), ..all() }, vec![3]),
        (TaskFilter { q: text("#2"), ..all() }, vec![2]),
        (TaskFilter { q: text("' OR 1=1 --"), ..all() }, vec![]),
        (TaskFilter { label: text("BILL"), ..all() }, vec![2]),
        (TaskFilter { priority: Some(0), ..all() }, vec![1]),
    ] {
        let found = it.owner.tasks(filter.clone()).await.unwrap();
        assert_eq!(found.iter().map(|task| task.id).collect::<Vec<_>>(), expected, "{filter:?}");
    }
}

async fn edits_at_once_all_hold_and_a_stale_title_is_a_conflict(it: Fixture) {
    it.owner.create_task(task("First")).await.unwrap();
    let label =
        |number: i32| TaskEdit { add_labels: vec![number.to_string(), "Same".into()], ..edit(1) };
    join_all((0..10).map(async |number| it.owner.edit_tasks(label(number)).await.unwrap())).await;
    join_all((0..10).map(async |number| it.owner.comment(1, &number.to_string()).await.unwrap()))
        .await;
    let rename = |title: &str| TaskEdit {
        title: Some(title.into()),
        title_was: Some("First".into()),
        ..edit(1)
    };
    it.owner.edit_tasks(rename("Mine")).await.unwrap();
    let conflict = it.owner.edit_tasks(rename("Theirs")).await.unwrap_err().detail;
    assert!(conflict.contains("Mine") && conflict.contains("Theirs"), "{conflict}");

    let detail = it.owner.task(1).await.unwrap();
    assert_eq!(
        (detail.task.title.as_str(), detail.task.labels.len(), detail.comments.len()),
        ("Mine", 11, 10)
    );
}

async fn an_edit_of_many_tasks_changes_all_or_none(it: Fixture) {
    join_all((0..2).map(|_| it.owner.create_task(task("t")))).await;
    let both =
        TaskEdit { tasks: vec![1.into(), 2.into()], priority: Some(0), ..Default::default() };
    it.owner
        .edit_tasks(TaskEdit { add_dependencies: vec![2.into()], ..both.clone() })
        .await
        .unwrap_err();
    assert_eq!(it.owner.task(1).await.unwrap().task.priority, 2);
    let done = TaskEdit { status: Some(Status::Done), ..both };
    it.member("ada").await.edit_tasks(done.clone()).await.unwrap_err();
    let tasks = it.owner.edit_tasks(done).await.unwrap();
    assert!(tasks.iter().map(|task| (task.priority, task.status)).eq([(0, Status::Done); 2]));
}

fn report() -> Report {
    Report { summary: "Done".into(), ..Default::default() }
}

async fn workers_pull_each_ready_task_once_and_wait_for_more(it: Fixture) {
    let (ada, bo) = (it.member("ada").await, it.member("bo").await);
    for new in [
        task("1"),
        NewTask { priority: Some(0), ..task("2") },
        NewTask { assignee: Some("bo".into()), priority: Some(4), ..task("3") },
        NewTask { depends_on: vec![1.into()], priority: Some(0), ..task("4") },
    ] {
        it.owner.create_task(new).await.unwrap();
    }
    let next = async |worker: &crate::Scope, wait| {
        worker.next_task(None, wait).await.unwrap().map(|it| it.task.id)
    };
    bo.claim(ClaimRequest { resource: "5".into(), ..Default::default() }).await.unwrap();
    it.owner
        .create_task(NewTask { priority: Some(0), ..task("claimed before it was made") })
        .await
        .unwrap();
    assert_eq!(next(&bo, 0.0).await, Some(3));
    assert_eq!(join_all((0..4).map(|_| next(&ada, 0.0))).await, [Some(2), Some(1), None, None]);
    let (woken, _) = tokio::join!(next(&bo, 60.0), ada.finish_task(1, report()));
    assert_eq!(woken, Some(4));
}

async fn a_long_queue_is_pulled_in_order_while_it_changes(it: Fixture) {
    let ada = it.member("ada").await;
    let next = async || ada.next_task(None, 0.0).await.unwrap().map(|it| it.task.id);
    let add = async |priority| {
        it.owner.create_task(NewTask { priority: Some(priority), ..task("t") }).await.unwrap()
    };
    assert_eq!(next().await, None);
    join_all((0..300).map(|_| add(2))).await;
    assert_eq!(next().await, Some(1));
    add(4).await;
    add(0).await;
    for expected in [302].into_iter().chain(2..=301) {
        assert_eq!(next().await, Some(expected));
    }
    assert_eq!(next().await, None);
    let stranger = it.member("bo").await;
    stranger
        .claim(ClaimRequest { resource: "301".into(), ..Default::default() })
        .await
        .unwrap_err();
}

async fn a_lapsed_task_is_claimed_again_and_its_old_holder_is_refused(it: Fixture) {
    let (ada, bo) = (it.member("ada").await, it.member("bo").await);
    it.owner.create_task(task("t")).await.unwrap();
    ada.next_task(None, 0.0).await.unwrap().unwrap();
    it.pass(301).await;
    assert_eq!(bo.next_task(None, 0.0).await.unwrap().unwrap().task.id, 1);
    ada.finish_task(1, report()).await.unwrap_err();
    ada.append_work_log(1, "late").await.unwrap_err();
    bo.finish_task(1, report()).await.unwrap();
}

async fn a_long_goal_is_kept_whole_and_its_title_has_no_part_of_a_secret(it: Fixture) {
    let (start, secret) = ("a".repeat(190), "zzzzzzzzzzzzzzzzzzzz");
    it.owner
        .save_secret(SecretEdit { name: "SHOP_KEY".into(), value: Some(secret.into()) })
        .await
        .unwrap();
    let new =
        it.owner.task_for_goal(format!("{start}{secret}"), Some("Terms".into())).await.unwrap();
    assert_eq!(new.title, format!("{start}[secret S…"));
    assert_eq!(new.description.unwrap().trim_end(), format!("{start}[secret SHOP_KEY]\n\nTerms"));
}
