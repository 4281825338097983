//! The work that goes on between kills. Each kind remembers what was acknowledged.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::Client;
use crate::harness::{World, text, within_patience};

const PAUSE: Duration = Duration::from_millis(50);

pub trait Work: Send {
    /// Fails when the server has gone, and is then called again with the next.
    fn step(&mut self, world: &World, admin: &Client) -> Result<(), String>;

    /// Holds what is stored against what was acknowledged, and sums that up.
    fn verify(&mut self, world: &World, admin: &Client) -> String;
}

fn announce(world: &World, aim: &str) {
    let file = File::options().create(true).append(true).open(world.path("home").join(aim));
    writeln!(file.unwrap()).unwrap();
}

fn id(item: &Value) -> i64 {
    item["id"].as_i64().unwrap()
}

fn tasks(admin: &Client, filter: &str) -> Vec<Value> {
    let mut all = Vec::new();
    loop {
        let after = all.last().map_or(0, id);
        let page = admin.list(&format!("tasks?{filter}&limit=1000&after={after}")).unwrap();
        if page.is_empty() {
            return all;
        }
        all.extend(page);
    }
}

/// A send that got no reply is repeated with its key, as a careful client would.
#[derive(Default)]
pub struct Messages {
    reader_token: String,
    /// Bodies by id.
    sent: BTreeMap<i64, String>,
    received: BTreeMap<i64, String>,
    acknowledged: BTreeSet<i64>,
}

impl Messages {
    pub fn new(world: &World) -> Self {
        Self { reader_token: Client::member(world, "reader").token, ..Self::default() }
    }

    fn send(&mut self, admin: &Client) -> Result<(), String> {
        let body = format!("message {}", self.sent.len());
        let sent = admin.post_once("messages", &body, json!({ "to": "reader", "body": body }))?;
        assert_eq!(self.sent.insert(id(&sent), body), None, "an id was given twice");
        Ok(())
    }

    fn receive(&mut self, admin: &Client) -> Result<(), String> {
        let reader = Client { url: admin.url.clone(), token: self.reader_token.clone() };
        let inbox = reader.list("inbox")?;
        for message in &inbox {
            assert!(!self.acknowledged.contains(&id(message)), "it came again: {message}");
            self.received.insert(id(message), text(&message["body"]).to_owned());
        }
        let ids = Vec::from_iter(inbox.iter().map(id));
        reader.post("inbox/ack", json!({ "ids": ids })).map(|_| self.acknowledged.extend(ids))
    }
}

impl Work for Messages {
    fn step(&mut self, world: &World, admin: &Client) -> Result<(), String> {
        announce(world, "send");
        (0..5).try_for_each(|_| self.send(admin))?;
        self.receive(admin)
    }

    fn verify(&mut self, _: &World, admin: &Client) -> String {
        self.send(admin).and_then(|()| self.receive(admin)).unwrap();
        assert_eq!(self.received, self.sent);
        format!("{} messages", self.sent.len())
    }
}

/// One that got no reply is not repeated, so that half of one would show.
#[derive(Default)]
pub struct Imports {
    were_acknowledged: Vec<bool>,
}

impl Imports {
    const ROWS: usize = 10;
}

impl Work for Imports {
    fn step(&mut self, world: &World, admin: &Client) -> Result<(), String> {
        let number = self.were_acknowledged.len();
        let rows = (0..Self::ROWS).map(|row| format!("Row {row} of {number},imported\n"));
        let file = world.path(&format!("{number}.csv"));
        fs::write(&file, format!("title,labels\n{}", String::from_iter(rows))).unwrap();
        announce(world, "import");
        let mut command = world.baton_command(&["--project", "app", "import"]);
        command.arg(file).envs([("BATON_URL", &admin.url), ("BATON_TOKEN", &admin.token)]);
        let output = command.output().unwrap();
        self.were_acknowledged.push(output.status.success());
        sleep(PAUSE);
        output.status.success().then_some(()).ok_or_else(|| format!("{output:?}"))
    }

    fn verify(&mut self, _: &World, admin: &Client) -> String {
        let mut rows = vec![0; self.were_acknowledged.len()];
        for task in tasks(admin, "label=imported") {
            rows[text(&task["title"]).rsplit(' ').next().unwrap().parse::<usize>().unwrap()] += 1;
        }
        for (number, (&rows, &was_acknowledged)) in
            rows.iter().zip(&self.were_acknowledged).enumerate()
        {
            let is_right = rows == Self::ROWS || rows == 0 && !was_acknowledged;
            assert!(is_right, "import {number} left {rows} rows");
        }
        format!("{} imports", rows.len())
    }
}

/// A few at a time, each through two members, checks, an approval and a merge.
#[derive(Default)]
pub struct Runs {
    asked: usize,
    /// Goals by task.
    started: BTreeMap<i64, String>,
    unfinished: BTreeSet<i64>,
    approved: BTreeSet<i64>,
}

impl Runs {
    const AT_ONCE: usize = 3;

    pub fn new(world: &World) -> Self {
        // The sleep is a process that only its keeper would end.
        let engineer = r#"sleep 600 >/dev/null 2>&1 &
            echo "$BATON_TASK" >"file-$BATON_TASK"; baton done --summary Done; echo >>~/handoff"#;
        let checks = json!({ "checks": ["echo >>~/check"], "merge_checks": ["echo >>~/merge"] });
        world.add_team(&[engineer, "echo >>~/handoff"], checks);
        Self::default()
    }

    fn see_to_unfinished(&mut self, world: &World, admin: &Client) -> Result<(), String> {
        for review in admin.list("reviews")?.iter().map(id) {
            assert!(!self.approved.contains(&review), "the approval of {review} was lost");
            announce(world, "approval");
            admin.post(&format!("reviews/{review}/approve"), json!({}))?;
            self.approved.insert(review);
        }
        for task in self.unfinished.clone() {
            if admin.get(&format!("tasks/{task}"))?["status"] == "done" {
                self.unfinished.remove(&task);
            }
        }
        Ok(())
    }
}

impl Work for Runs {
    fn step(&mut self, world: &World, admin: &Client) -> Result<(), String> {
        if self.unfinished.len() < Self::AT_ONCE {
            self.asked += 1;
            let goal = format!("Goal {}", self.asked);
            let task = id(&admin.post("runs", json!({ "team": "team", "goal": goal }))?);
            assert_eq!(self.started.insert(task, goal), None, "an id was given twice");
            self.unfinished.insert(task);
        }
        sleep(PAUSE);
        self.see_to_unfinished(world, admin)
    }

    fn verify(&mut self, world: &World, admin: &Client) -> String {
        // With those whose start got no reply.
        let stored = tasks(admin, "q=goal");
        let goals = BTreeMap::from_iter(stored.iter().map(|it| (id(it), text(&it["title"]))));
        assert!(self.started.iter().all(|(task, goal)| goals.get(task) == Some(&&**goal)));
        assert_eq!(BTreeSet::from_iter(goals.values()).len(), goals.len(), "a run was doubled");

        self.unfinished.extend(goals.keys());
        while let Some(&task) = self.unfinished.first() {
            let is_done = within_patience(|| {
                self.see_to_unfinished(world, admin).unwrap();
                !self.unfinished.contains(&task)
            });
            assert!(is_done, "stranded: {:#}", admin.get(&format!("tasks/{task}")).unwrap());
        }
        let numbers = |script| {
            let mut all = Vec::from_iter(
                world.sh(script).split_whitespace().map(|it| it.parse::<i64>().unwrap()),
            );
            all.sort_unstable();
            all
        };
        let all = Vec::from_iter(goals.into_keys());
        assert_eq!(
            numbers("git log --merges --format='%(trailers:key=Baton-Task,valueonly)'"),
            all
        );
        assert_eq!(numbers("cat file-*"), all);
        format!("{} runs, each merged once", all.len())
    }
}
