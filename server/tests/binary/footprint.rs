//! What a world's processes take up, as Linux tells it.

use std::fs;

use rustix::process::Pid;

use crate::harness::World;

pub fn server_pid(world: &World) -> Pid {
    Pid::from_raw(world.json(&["server", "status"])["pid"].as_i64().unwrap() as i32).unwrap()
}

/// The command line of each. They are known by their PATH, which no other world has.
pub fn processes(world: &World) -> Vec<String> {
    let tools = world.path("tools").display().to_string();
    let all = fs::read_dir("/proc").unwrap().flatten().filter_map(|process| {
        let read = |name| Some(String::from_utf8_lossy(&fs::read(name).ok()?).replace('\0', " "));
        let is_ours = read(process.path().join("environ"))?.contains(&tools);
        read(process.path().join("cmdline")).filter(|_| is_ours)
    });
    all.collect()
}

/// From the line of /proc/PID/status with this name. Memory is in KiB.
pub fn status_figure(pid: Pid, name: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

pub fn descriptors(pid: Pid) -> u64 {
    fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64
}
