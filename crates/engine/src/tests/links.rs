use baton_model::board::{TaskEdit, TaskFilter};
use baton_model::claim::ClaimRequest;
use baton_model::task::{NewTask, Status, Task};

use super::{Fixture, edit, task};

on_both_databases!(
    a_task_is_blocked_until_its_last_prerequisite_is_done,
    a_failed_prerequisite_blocks_visibly_until_it_is_reopened_or_unlinked,
    a_cycle_is_refused_with_its_path,
    a_task_waits_for_its_subtasks_and_they_wait_for_what_it_needs,
    a_parent_that_is_stopped_or_canceled_holds_its_subtasks,
    a_member_cannot_take_a_link_away,
    the_graph_has_the_critical_path,
    holds_match_the_links_after_any_edits,
);

impl Fixture {
    async fn add(&self, depends_on: &[i64], parent: Option<i64>) {
        let (depends_on, parent) =
            (depends_on.iter().map(|&id| id.into()).collect(), parent.map(Into::into));
        self.owner.create_task(NewTask { depends_on, parent, ..task("t") }).await.unwrap();
    }

    async fn put(&self, id: i64, status: Status) {
        self.owner.edit_tasks(TaskEdit { status: Some(status), ..edit(id) }).await.unwrap();
    }

    async fn with(&self, status: Status) -> Vec<i64> {
        let tasks =
            self.owner.tasks(TaskFilter { status: Some(status), ..Default::default() }).await;
        tasks.unwrap().iter().map(|task| task.id).collect()
    }

    async fn reason(&self, id: i64) -> String {
        self.owner.task(id).await.unwrap().task.reason.unwrap_or_default()
    }
}

async fn a_task_is_blocked_until_its_last_prerequisite_is_done(it: Fixture) {
    it.add(&[], None).await;
    it.add(&[], None).await;
    it.add(&[1, 2], None).await;
    assert_eq!(
        (it.with(Status::Open).await, it.with(Status::Blocked).await),
        (vec![1, 2], vec![3])
    );
    assert_eq!(it.owner.summary().await.unwrap().blocked, 0);
    let claim = ClaimRequest { resource: "task 3".into(), ..Default::default() };
    let refusal = it.member("ada").await.claim(claim).await.unwrap_err();
    assert_eq!(refusal.detail, "task #3 is not ready. Waits for #1, #2.");

    it.put(1, Status::Done).await;
    assert_eq!(it.reason(3).await, "Waits for #2.");
    it.put(2, Status::Done).await;
    assert_eq!(it.with(Status::Open).await, [3]);
    it.put(1, Status::Open).await;
    assert_eq!(it.with(Status::Blocked).await, [3]);
}

async fn a_failed_prerequisite_blocks_visibly_until_it_is_reopened_or_unlinked(it: Fixture) {
    it.add(&[], None).await;
    it.add(&[1], None).await;
    it.add(&[2], None).await;
    let ada = it.member("ada").await;
    ada.next_task(None, 0.0).await.unwrap();
    ada.fail_task(1, "No access".into()).await.unwrap();
    assert_eq!(it.reason(1).await, "No access");
    assert_eq!(it.reason(2).await, "Waits for #1 (failed). Reopen #1, or remove the link to it.");
    assert_eq!(it.reason(3).await, "Waits for #2 (blocked).");
    assert_eq!(it.owner.summary().await.unwrap().blocked, 1);

    it.put(1, Status::Open).await;
    assert_eq!(
        (it.reason(2).await, it.reason(3).await),
        ("Waits for #1.".into(), "Waits for #2.".into())
    );
    it.owner.cancel_task(1).await.unwrap();
    it.owner.edit_tasks(TaskEdit { remove_dependencies: vec![1.into()], ..edit(2) }).await.unwrap();
    assert_eq!(it.with(Status::Open).await, [2]);
}

async fn a_cycle_is_refused_with_its_path(it: Fixture) {
    it.add(&[], None).await;
    it.add(&[1], None).await;
    it.add(&[2], None).await;
    for (change, path) in [
        (TaskEdit { add_dependencies: vec![3.into()], ..edit(1) }, "#1 → #3 → #2 → #1"),
        (TaskEdit { add_dependencies: vec![3.into()], ..edit(3) }, "#3 → #3"),
        (TaskEdit { parent: Some(1.into()), ..edit(3) }, "#3 → #2 → #1 → #3"),
    ] {
        let refusal = it.owner.edit_tasks(change).await.unwrap_err().detail;
        let ring = refusal.rsplit(": ").next().unwrap();
        let turns =
            |ring: &str| ring.split_once(" → ").map(|it| format!("{0} → {0}", it.1)).unwrap();
        assert!(ring.len() == path.len() && turns(path).contains(ring), "{refusal}");
    }
    assert_eq!(it.with(Status::Open).await, [1]);
}

async fn a_task_waits_for_its_subtasks_and_they_wait_for_what_it_needs(it: Fixture) {
    it.add(&[], None).await;
    it.add(&[], None).await;
    it.add(&[], Some(2)).await;
    it.add(&[], Some(3)).await;
    it.add(&[], Some(2)).await;
    assert_eq!(it.with(Status::Open).await, [1, 4, 5]);
    it.owner.edit_tasks(TaskEdit { add_dependencies: vec![1.into()], ..edit(2) }).await.unwrap();
    assert_eq!(
        (it.with(Status::Open).await, it.reason(4).await),
        (vec![1], "Waits for #1.".into())
    );
    for id in [1, 4, 3] {
        it.put(id, Status::Done).await;
    }
    assert_eq!(it.reason(2).await, "Waits for subtask #5.");
    it.put(5, Status::Canceled).await;
    assert_eq!(it.with(Status::Open).await, [2]);
}

async fn a_parent_that_is_stopped_or_canceled_holds_its_subtasks(it: Fixture) {
    it.add(&[], None).await;
    it.add(&[], Some(1)).await;
    it.owner.edit_tasks(TaskEdit { status: Some(Status::Blocked), ..edit(1) }).await.unwrap();
    assert_eq!(it.reason(2).await, "Waits for parent #1 (blocked).");
    it.put(1, Status::Open).await;
    assert_eq!(it.with(Status::Open).await, [2]);
    it.owner.cancel_task(1).await.unwrap();
    assert!(it.reason(2).await.starts_with("Waits for parent #1 (canceled)."));
}

async fn a_member_cannot_take_a_link_away(it: Fixture) {
    it.add(&[], None).await;
    it.add(&[1], None).await;
    it.add(&[], Some(2)).await;
    let ada = it.member("ada").await;
    ada.edit_tasks(TaskEdit { remove_dependencies: vec![1.into()], ..edit(2) }).await.unwrap_err();
    ada.edit_tasks(TaskEdit { parent: Some("".into()), ..edit(3) }).await.unwrap_err();
    ada.edit_tasks(TaskEdit { add_dependencies: vec![1.into()], ..edit(3) }).await.unwrap();
}

async fn the_graph_has_the_critical_path(it: Fixture) {
    for depends_on in [&[][..], &[1], &[2], &[1], &[3, 4], &[]] {
        it.add(depends_on, None).await;
    }
    it.put(1, Status::Done).await;
    let graph = it.owner.graph(TaskFilter::default()).await.unwrap();
    assert_eq!(graph.critical_path, [2, 3, 5]);
    assert_eq!(graph.links, [(2, 1), (3, 2), (4, 1), (5, 3), (5, 4)]);
    assert!(graph.tasks.iter().map(|(task, depth)| (task.id, *depth)).eq([
        (1, 0),
        (2, 1),
        (3, 2),
        (4, 1),
        (5, 3)
    ]));
}

/// Against the rule as the docs state it, worked out afresh after each edit.
async fn holds_match_the_links_after_any_edits(it: Fixture) {
    const TASKS: i64 = 7;
    let mut seed = 1_u64;
    let mut pick = |choices: i64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as i64 % choices
    };
    for _ in 0..TASKS {
        it.add(&[], None).await;
    }
    for _ in 0..200 {
        let tasks = (0..=pick(2)).map(|_| (pick(TASKS) + 1).into()).collect();
        let (base, other) = (TaskEdit { tasks, ..Default::default() }, pick(TASKS) + 1);
        let change = match pick(7) {
            0 | 1 => TaskEdit { add_dependencies: vec![other.into()], ..base },
            2 => TaskEdit { remove_dependencies: (1..=other).map(Into::into).collect(), ..base },
            3 => {
                TaskEdit { parent: Some(if other > 2 { other.into() } else { "".into() }), ..base }
            }
            4 => TaskEdit { status: Some(Status::Open), ..base },
            _ => TaskEdit { status: Some(Status::ALL[pick(7) as usize]), ..base },
        };
        let _ = it.owner.edit_tasks(change).await;

        let tasks = it.owner.tasks(TaskFilter::default()).await.unwrap();
        let get = |id: i64| &tasks[id as usize - 1];
        for task in tasks.iter().filter(|task| task.is_unstarted()) {
            let line = std::iter::successors(Some(task), |it| it.parent.map(get));
            let is_halted = |it: &Task| {
                it.hold.is_none()
                    && matches!(it.status, Status::Blocked | Status::Failed | Status::Canceled)
            };
            let needs = line.clone().skip(1).any(is_halted)
                || line
                    .take(TASKS as usize)
                    .flat_map(|it| &it.depends_on)
                    .any(|&id| get(id).status != Status::Done);
            let is_open_subtask = |it: &Task| {
                it.parent == Some(task.id) && !matches!(it.status, Status::Done | Status::Canceled)
            };
            assert_eq!(
                task.hold.is_some(),
                needs || tasks.iter().any(is_open_subtask),
                "task {}: {tasks:#?}",
                task.id
            );
        }
        baton_model::links::in_order(&tasks.iter().flat_map(|it| it.links()).collect::<Vec<_>>())
            .unwrap();
    }
}
