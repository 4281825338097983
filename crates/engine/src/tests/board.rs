use baton_model::access::Caller;
use baton_model::project::NewProject;
use baton_model::task::{Status, TaskFilter};
use futures::future::join_all;

use super::{Fixture, task};

on_both_databases!(
    the_board_counts_every_task_and_lists_page,
    work_log_entries_written_at_once_all_survive,
    two_folders_with_one_name_are_two_projects,
);

async fn the_board_counts_every_task_and_lists_page(it: Fixture) {
    join_all((0..6).map(|_| it.owner.create_task(task("t")))).await;
    it.owner.cancel_task(3).await.unwrap();

    let columns =
        it.owner.board(Some(2)).await.unwrap().into_iter().filter(|column| column.count > 0);
    let columns: Vec<(_, _, Vec<_>)> = columns
        .map(|it| (it.status, it.count, it.tasks.iter().map(|task| task.id).collect()))
        .collect();
    assert_eq!(columns, [(Status::Open, 5, vec![6, 5]), (Status::Canceled, 1, vec![3])]);

    let filter = TaskFilter {
        status: Some(Status::Open),
        after: Some(1),
        limit: Some(2),
        descriptions: false,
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
