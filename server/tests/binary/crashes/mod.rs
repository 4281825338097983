//! SIGKILL at random moments. `BATON_KILLS=200` is the long form, and `BATON_SEED` picks other moments.

mod load;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use self::load::{Imports, Messages, Runs, Work};
use crate::client::Client;
use crate::footprint::processes;
use crate::harness::{World, new_database, postgres, setting, text, within_patience};

/// Each is a file in HOME that grows when such work begins. The kills are aimed at them in turn,
/// so that a slow machine covers what a fast one does.
const AIMS: [&str; 6] = ["send", "handoff", "check", "approval", "merge", "import"];
const LONGEST_DELAY: Duration = Duration::from_millis(150);

fn kills() -> usize {
    setting("BATON_KILLS", AIMS.len() as u64) as usize
}

fn chance() -> Rng {
    Rng::with_seed(setting("BATON_SEED", 1))
}

/// Killed when it is dropped.
struct Doomed(Child);

impl Doomed {
    fn start(world: &World) -> Self {
        let mut command = world.baton_command(&["--json", "serve", "--listen", "127.0.0.1:0"]);
        Self(command.stdout(Stdio::piped()).spawn().unwrap())
    }

    /// Once it is ready.
    fn url(&mut self) -> String {
        let greeting = BufReader::new(self.0.stdout.take().unwrap()).lines().next();
        let greeting = greeting.expect("the server did not start").unwrap();
        text(&serde_json::from_str::<Value>(&greeting).unwrap()["url"]).to_owned()
    }
}

impl Drop for Doomed {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn time_to_start(world: &World) -> Duration {
    let (began, mut server) = (Instant::now(), Doomed::start(world));
    server.url();
    began.elapsed()
}

fn kill_while_starting(world: &World, usual: Duration, chance: &mut Rng) {
    let _server = Doomed::start(world);
    sleep(usual.mul_f64(chance.f64()));
}

fn kill_under_load(
    world: &World,
    token: &str,
    load: [&mut dyn Work; 3],
    aim: &str,
    delay: Duration,
) {
    let mut server = Doomed::start(world);
    let admin = Client { url: server.url(), token: token.to_owned() };
    let progress = || world.path("home").join(aim).metadata().map_or(0, |it| it.len());
    let (before, is_killed) = (progress(), AtomicBool::new(false));
    scope(|threads| {
        for work in load {
            threads.spawn(|| {
                loop {
                    if let Err(problem) = work.step(world, &admin) {
                        return assert!(is_killed.load(Ordering::SeqCst), "{problem}");
                    }
                }
            });
        }
        let has_begun = within_patience(|| progress() > before);
        sleep(delay);
        is_killed.store(true, Ordering::SeqCst);
        drop(server);
        assert!(has_begun, "no {aim} began: {}", world.baton(&["status"]));
    });
}

#[test]
fn kills_under_load_lose_nothing_double_nothing_and_strand_nothing() {
    let (world, mut chance) = (World::new(), chance());
    let token = Client::admin(&world).token;
    let (mut messages, mut imports, mut runs) =
        (Messages::new(&world), Imports::default(), Runs::new(&world));
    world.baton(&["server", "stop"]);

    let usual = time_to_start(&world);
    for aim in AIMS.into_iter().cycle().take(kills()) {
        let delay = LONGEST_DELAY.mul_f64(chance.f64());
        kill_under_load(&world, &token, [&mut messages, &mut imports, &mut runs], aim, delay);
        // Recovery has to survive a crash too.
        if chance.bool() {
            kill_while_starting(&world, usual * 2, &mut chance);
        }
    }

    let mut server = Doomed::start(&world);
    let admin = Client { url: server.url(), token };
    for work in [&mut messages as &mut dyn Work, &mut imports, &mut runs] {
        println!("{}", work.verify(&world, &admin));
    }
    let last = admin.last_event();
    assert!(admin.follow_by_stream(0).take(last as usize).eq(1..=last), "the log has a gap");
    drop(server);
    assert!(within_patience(|| processes(&world).is_empty()), "{:#?}", processes(&world));
    assert_eq!(world.sh("git fsck --strict --no-dangling 2>&1; git status --short"), "");
    assert_eq!(world.sh("ls -R .git | sed -n '/[.]lock$/p'"), "");
}

#[test]
fn a_first_start_that_is_killed_leaves_a_folder_that_works() {
    let (mut world, mut chance) = (World::without_server(), chance());
    let usual = time_to_start(&world);
    for _ in 0..kills().div_ceil(2) {
        world.sh("rm -r ../data");
        world.database = world.database.as_ref().map(|_| new_database(&postgres()));
        kill_while_starting(&world, usual, &mut chance);
        let mut server = Doomed::start(&world);
        server.url();
        assert_eq!(world.baton(&["task", "create", "First"]), "1");
    }
}

#[test]
fn a_migration_that_is_killed_is_made_again_and_keeps_the_data() {
    let (world, mut chance) = (World::new(), chance());
    world.baton(&["task", "create", "From before"]);
    let before = world.json(&["task", "show", "1"]);
    world.baton(&["server", "stop"]);
    let go_back_a_format =
        || world.sql("DROP TABLE search; DELETE FROM migrations WHERE version = 2");
    go_back_a_format();
    let usual = time_to_start(&world);
    for _ in 0..kills().div_ceil(2) {
        go_back_a_format();
        kill_while_starting(&world, usual, &mut chance);
        let mut server = Doomed::start(&world);
        server.url();
        assert_eq!(world.json(&["task", "show", "1"]), before);
    }
}
