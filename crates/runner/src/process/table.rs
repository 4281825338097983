//! Questions about the machine's processes. Only Linux can answer them in full.

pub use self::platform::{birth, children, marked};

#[cfg(target_os = "linux")]
mod platform {
    use std::ffi::OsStr;

    use procfs::process::{Process, all_processes};
    use rustix::process::{Pid, getpid};

    fn pids_where(test: impl Fn(&Process) -> bool) -> Vec<Pid> {
        let processes = all_processes().into_iter().flatten().flatten();
        processes.filter(test).filter_map(|process| Pid::from_raw(process.pid)).collect()
    }

    pub fn children() -> Vec<Pid> {
        pids_where(|process| process.stat().is_ok_and(|stat| stat.ppid == getpid().as_raw_pid()))
    }

    /// Those that started with this variable.
    pub fn marked(name: &str, value: &OsStr) -> Vec<Pid> {
        pids_where(|process| {
            process
                .environ()
                .is_ok_and(|all| all.get(OsStr::new(name)).is_some_and(|it| it == value))
        })
    }

    /// Tells a live process from any other that has had, or will have, its pid.
    pub fn birth(pid: u32) -> Option<String> {
        let stat =
            Process::new(pid.try_into().ok()?).ok()?.stat().ok().filter(|it| it.state != 'Z')?;
        Some(format!("{} {}", procfs::sys::kernel::random::boot_id().ok()?.trim(), stat.starttime))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use rustix::process::{Pid, test_kill_process};

    /// With no subreapers, a descendant that outlives its parent is out of reach.
    pub fn children() -> Vec<Pid> {
        Vec::new()
    }

    pub fn marked(_name: &str, _value: &std::ffi::OsStr) -> Vec<Pid> {
        Vec::new()
    }

    /// Says only whether some process has the pid.
    pub fn birth(pid: u32) -> Option<String> {
        test_kill_process(Pid::from_raw(pid.try_into().ok()?)?).ok().map(|()| String::new())
    }
}
