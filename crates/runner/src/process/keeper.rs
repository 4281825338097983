//! The keeper: a small process between the server and a member or check.
//!
//! Its standard input is a pipe from the server. When that closes, for whatever reason, it ends
//! its child and every descendant. It is a subreaper, so even a daemon stays its descendant, and
//! it holds a lock until they are all gone, which the next keeper of that checkout waits for.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::sync::oneshot;

use super::temporary::Temporary;
use super::{Order, table};
use crate::confinement::{self, Stay};

pub const SUBCOMMAND: &str = baton_model::runtime::KEEPER;
/// Holds its first order where it runs in a person's terminal, with no server.
pub(super) const ORDER: &str = "BATON_ORDER";
/// As in a shell.
pub const CANNOT_START: i32 = 127;
/// Names the lock in each descendant's environment, to find those whose keeper was killed.
const MARK: &str = "BATON_KEEPER";
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

const LOOK_AT_SIGN_INS: Duration = Duration::from_millis(250);

/// Returns the child's exit code.
pub fn main() -> i32 {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.and_then(|runtime| runtime.block_on(keep())).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{error}");
        CANNOT_START
    })
}

pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

async fn keep() -> io::Result<i32> {
    let in_terminal = std::env::var(ORDER).ok().and_then(|json| serde_json::from_str(&json).ok());
    let is_attended = in_terminal.is_some();
    let Some(Order::Start { lock, command, confinement, scratch }) =
        in_terminal.or_else(read_order)
    else {
        return Err(io::Error::other("only the Baton server starts a keeper"));
    };
    let (input, queued_input) = mpsc::channel::<String>();
    let (connected, mut disconnected) = oneshot::channel::<()>();
    let follow_orders = move || {
        let mut input = Some(input);
        while let Some(order) = read_order() {
            match (order, &input) {
                (Order::Write(text), Some(input)) => drop(input.send(text)),
                _ => input = None,
            }
        }
        drop(connected);
    };
    // A terminal is the child's to read, and Ctrl-C there is the child's to act on.
    let _unused = match is_attended {
        true => Some((follow_orders, signal(SignalKind::interrupt())?)),
        false => {
            std::thread::spawn(follow_orders);
            None
        }
    };

    let mut held = File::options().create(true).append(true).open(&lock)?;
    if is_attended && held.try_lock().is_err() {
        return Err(io::Error::other("something else is running in that checkout"));
    }
    held.lock()?;
    // A keeper empties the file as it leaves, so the last one here was killed.
    if held.metadata()?.len() > 0 {
        end_orphans(&lock);
    }
    let Some((program, arguments)) = command.split_first() else {
        return held.set_len(0).map(|()| 0);
    };
    if disconnected.try_recv() == Err(oneshot::error::TryRecvError::Closed) {
        return Err(io::Error::other("stopped before it started"));
    }

    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        // So that `killall baton` leaves it to do its job.
        rustix::thread::set_name(c"keeper")?;
    }
    let child_ended = signal(SignalKind::child())?;
    let (mut terminate, mut hang_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);

    held.write_all(b"in use")?;
    let temporary = scratch.map(|scratch| Temporary::make(&scratch, &lock)).transpose()?;
    let (mut child, mut stay) = (Command::new(program), None);
    if let Some(mut confinement) = confinement {
        confinement.own_writable.extend(temporary.iter().map(|it| it.0.clone()));
        confinement.own_writable.extend(is_attended.then(|| "/dev/tty".into()));
        stay = Some(Stay::begin(&mut confinement)?);
        // A process of its own puts it in force, since the keeper has to stay out of reach.
        child = Command::new("/proc/self/exe");
        child.arg(confinement::SUBCOMMAND).arg(program);
        child.env(confinement::VARIABLE, serde_json::to_string(&confinement)?);
    }
    if !is_attended {
        child.stdin(Stdio::piped()).process_group(0);
    }
    let mut child = child
        .args(arguments)
        .envs(temporary.iter().map(|it| ("TMPDIR", &it.0)))
        .env(MARK, &lock)
        .env_remove(ORDER)
        .spawn()
        .map_err(|error| io::Error::other(format!("cannot start {program:?}: {error}")))?;
    // On its own thread, so that a child that never reads cannot hide the closing of the pipe.
    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || {
            queued_input.iter().try_for_each(|text| stdin.write_all(text.as_bytes()))
        });
    }

    let mut family = Family { leader: Pid::from_child(&child), code: None, child_ended };
    tokio::select! {
        () = family.reap_until(|family| family.code.is_some()) => {}
        _ = disconnected => {}
        _ = terminate.recv() => {}
        _ = hang_up.recv() => {}
        () = keep_signed_in(stay.as_ref()) => {}
    }
    family.end().await;
    drop((stay, temporary));
    held.set_len(0)?;
    Ok(family.code.unwrap_or(1))
}

async fn keep_signed_in(stay: Option<&Stay>) {
    let Some(stay) = stay else { return std::future::pending().await };
    loop {
        tokio::time::sleep(LOOK_AT_SIGN_INS).await;
        stay.share_sign_ins();
    }
}

fn end_orphans(lock: &Path) {
    let kill = |pid: &Pid| kill_process(*pid, Signal::KILL).is_ok();
    while table::marked(MARK, lock.as_os_str()).into_iter().filter(kill).count() > 0 {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn read_order() -> Option<Order> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

struct Family {
    leader: Pid,
    code: Option<i32>,
    child_ended: unix::Signal,
}

impl Family {
    /// Collects the dead, and says whether anyone is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.leader => {
                    self.code = Some(exit_code(ExitStatus::from_raw(status.as_raw())));
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn reap_until(&mut self, done: impl Fn(&Self) -> bool) {
        while self.reap() && !done(self) {
            self.child_ended.recv().await;
        }
    }

    async fn end(&mut self) {
        let mut step = (Signal::TERM, GRACE);
        // Each round makes orphans of the next generation, who then become our children.
        while self.reap() {
            let (signal, patience) = step;
            self.signal(signal);
            let _ = tokio::time::timeout(patience, self.reap_until(|_| false)).await;
            step = (Signal::KILL, Duration::from_millis(10));
        }
    }

    /// Signals only children that are not yet reaped, and groups that they lead. Those ids
    /// cannot have been given to a bystander.
    fn signal(&self, signal: Signal) {
        let leader = self.code.is_none().then_some(self.leader);
        for pid in table::children().into_iter().filter(|&pid| pid != self.leader).chain(leader) {
            if kill_process_group(pid, signal).is_err() || signal == Signal::KILL {
                let _ = kill_process(pid, signal);
            }
        }
    }
}
