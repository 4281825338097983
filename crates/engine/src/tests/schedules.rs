use std::sync::atomic::Ordering;

use baton_model::board::TaskFilter;
use baton_model::schedule::{NewSchedule, Schedule};
use jiff::Timestamp;

use super::{Fixture, take};

on_both_databases!(
    a_time_of_day_comes_once_across_restarts_and_clock_changes,
    an_overlap_is_skipped_and_missed_times_come_to_one,
    a_heartbeat_is_a_message_that_does_not_pile_up,
    the_next_times_are_in_words_and_a_mistake_is_named,
);

fn cron(pattern: &str) -> Schedule {
    let (cron, zone) = (Some(pattern.into()), Some("europe/berlin".into()));
    Schedule {
        name: "daily".into(),
        to: "ada".into(),
        goal: "Look around".into(),
        cron,
        zone,
        ..Default::default()
    }
}

impl Fixture {
    /// Sets the clock, and returns how many tasks there are once the schedules have seen it.
    async fn at(&self, time: &str) -> usize {
        self.time.store(time.parse::<Timestamp>().unwrap().as_millisecond(), Ordering::SeqCst);
        self.owner.fire_due().await.unwrap();
        self.owner.tasks(TaskFilter::default()).await.unwrap().len()
    }

    async fn plan(&self, schedule: Schedule) {
        self.member("ada").await;
        self.owner.save_schedule(NewSchedule { schedule, ..Default::default() }).await.unwrap();
    }
}

async fn a_time_of_day_comes_once_across_restarts_and_clock_changes(it: Fixture) {
    // Half past two comes twice on the last Sunday of October.
    it.at("2027-10-30T12:00Z").await;
    it.plan(Schedule { overlap: true, ..cron("30 2 * * *") }).await;
    assert_eq!(it.at("2027-10-31T00:29Z").await, 0);
    assert_eq!(it.at("2027-10-31T00:30Z").await, 1);
    let it = it.restart().await;
    for time in ["2027-10-31T00:30Z", "2027-10-31T01:30Z", "2027-10-30T23:00Z", "2027-10-31T00:31Z"]
    {
        assert_eq!(it.at(time).await, 1, "{time}");
    }
    assert_eq!(it.at("2027-11-01T01:30Z").await, 2);

    // A clock that was years ahead for a moment does not silence it.
    assert_eq!(it.at("2031-01-01T12:00Z").await, 3);
    assert_eq!(it.at("2027-11-03T12:00Z").await, 3);
    assert_eq!(it.at("2027-11-04T01:30Z").await, 4);

    // And there is no half past two on the last Sunday of March.
    assert_eq!(it.at("2028-03-25T12:00Z").await, 5);
    assert_eq!(it.at("2028-03-26T00:59Z").await, 5);
    assert_eq!(it.at("2028-03-26T01:00Z").await, 6);
}

async fn an_overlap_is_skipped_and_missed_times_come_to_one(it: Fixture) {
    it.at("2027-05-01T09:30Z").await;
    it.plan(Schedule { goal: "#".into(), ..cron("@hourly") }).await;
    assert_eq!(it.at("2027-05-01T15:10Z").await, 1);
    assert_eq!(it.at("2027-05-01T16:00Z").await, 1);
    it.owner.cancel_task(1).await.unwrap();
    it.owner.pause_schedule("daily", true).await.unwrap();
    assert_eq!(it.at("2027-05-01T17:10Z").await, 1);
    it.owner.pause_schedule("daily", false).await.unwrap();
    assert_eq!(it.at("2027-05-01T17:59Z").await, 1);
    assert_eq!(it.at("2027-05-01T18:00Z").await, 2);

    let firings = it.owner.schedules().await.unwrap().remove(0).firings;
    assert!(firings.iter().map(|it| it.outcome.phrase()).eq([
        "made task #1",
        "skipped: task #1 is not finished",
        "made task #2"
    ]));
    assert_eq!(
        it.member("ada").await.next_task(None, 0.0).await.unwrap().unwrap().task.title,
        "daily"
    );
}

async fn a_heartbeat_is_a_message_that_does_not_pile_up(it: Fixture) {
    it.at("2027-05-01T09:00Z").await;
    it.plan(Schedule { cron: None, heartbeat: Some("15 min".into()), ..cron("") }).await;
    let ada = it.member("ada").await;
    for (times, expected) in
        [(["09:14", "09:14"], 0), (["09:16", "09:30"], 1), (["09:44", "09:45"], 1)]
    {
        for time in times {
            assert_eq!(it.at(&format!("2027-05-01T{time}Z")).await, 0);
        }
        assert_eq!(take(&ada).await, vec!["Look around"; expected]);
    }
}

async fn the_next_times_are_in_words_and_a_mistake_is_named(it: Fixture) {
    it.at("2027-01-07T07:00Z").await;
    it.member("ada").await;
    let state = it.owner.preview_schedule(cron("0 9 * * MON-fri")).unwrap();
    assert!(
        state.when.contains("09:00") && state.when.ends_with("(Europe/Berlin)"),
        "{}",
        state.when
    );
    let words: Vec<String> = state.upcoming.into_iter().map(|time| time.words).collect();
    assert_eq!(
        words,
        ["today at 09:00 CET", "tomorrow at 09:00 CET", "Monday 11 January at 09:00 CET"]
    );
    for (schedule, expected) in [
        (cron("61 * * * *"), "not a cron pattern"),
        (cron("0 0 30 2 *"), "no time"),
        (Schedule { zone: Some("Berlin".into()), ..cron("@daily") }, "not a time zone"),
        (Schedule { cron: None, heartbeat: Some("soon".into()), ..cron("") }, "not an interval"),
        (Schedule { to: "nobody".into(), ..cron("@daily") }, "no team or role named 'nobody'"),
    ] {
        let refusal = it
            .owner
            .save_schedule(NewSchedule { schedule, ..Default::default() })
            .await
            .err()
            .unwrap();
        assert!(refusal.detail.contains(expected), "{refusal}");
    }
}

#[tokio::test]
async fn two_servers_that_both_find_it_due_fire_it_once() {
    let one = Fixture::new(Some(super::new_postgres_database().await)).await;
    one.at("2027-06-01T12:00Z").await;
    one.plan(Schedule { overlap: true, ..cron("30 2 * * *") }).await;
    let home = tempfile::TempDir::new().unwrap();
    let other = Fixture::open(home, one.database.clone(), one.time.clone()).await;
    let time = "2027-06-02T00:30Z";
    assert_eq!(tokio::join!(one.at(time), other.at(time)), (1, 1));
}
