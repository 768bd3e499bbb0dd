//! Bounding a command's processes and memory.
//!
//! A cgroup is seldom ours to make, and the kernel's other limits are for one process, or for all
//! of a user's. So the host looks at the whole tree as it runs.

use std::{fs, time::Duration};

use rustix::process::{Pid, Resource, Rlimit, getrlimit};

use super::processes::{Facts, descendants};
use crate::{
    record::{Confine, request::Fault},
    text::units::show_size,
};

const INTERVAL: Duration = Duration::from_millis(100);
const PROCESSES: u64 = 4096;
/// For whatever else the user starts in the meantime.
const HEADROOM: u64 = 2048;
/// These count a page again for each process that shares it.
const RESIDENT: [&str; 2] = ["RssAnon", "RssShmem"];

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// With their threads.
    processes: u64,
    memory: u64,
}

impl Bounds {
    pub fn new(confine: &Confine) -> Self {
        let machine = rustix::system::sysinfo();
        Self {
            processes: confine.processes.unwrap_or(PROCESSES),
            memory: confine
                .memory
                .unwrap_or(machine.totalram * u64::from(machine.mem_unit) / 4 * 3),
        }
    }

    /// Holds a fork bomb until the next look. The kernel counts all of the user's threads, and
    /// those are at most all of the machine's.
    pub fn backstop(self) -> Rlimit {
        let inherited = getrlimit(Resource::Nproc);
        let Some(running) = threads_running() else {
            return inherited;
        };
        let limit = self.processes.saturating_add(running + HEADROOM);
        let limit = Some(limit.min(inherited.current.unwrap_or(u64::MAX)));
        Rlimit {
            current: limit,
            maximum: limit,
        }
    }

    pub async fn exceeded(self, keeper: Pid) -> Fault {
        loop {
            tokio::time::sleep(INTERVAL).await;
            if let Some(excess) = self.excess(&descendants(keeper)) {
                return Fault::TooLarge(excess);
            }
        }
    }

    fn excess(self, processes: &[i32]) -> Option<String> {
        let statuses = read_all(processes, "status");
        if sum(&statuses, &["Threads"]) > self.processes {
            return Some(format!(
                "the command had over {} processes and threads; if it should, raise `confine.processes`",
                self.processes
            ));
        }
        // The exact count is slow, so it is made only once the rough one is over.
        let kibibytes = self.memory >> 10;
        let shares = processes.iter().map(|&process| share_of(process));
        let is_over = sum(&statuses, &RESIDENT) > kibibytes && shares.sum::<u64>() > kibibytes;
        is_over.then(|| {
            let limit = show_size(self.memory);
            format!("the command used over {limit} of memory; if it should, raise `confine.memory`")
        })
    }
}

fn read_all(processes: &[i32], file: &str) -> Vec<Facts> {
    processes
        .iter()
        .filter_map(|process| Facts::read(process, file).ok())
        .collect()
}

/// In KiB. A process can hide its share, and then counts in full.
fn share_of(process: i32) -> u64 {
    let rollup = read_all(&[process], "smaps_rollup");
    match sum(&rollup, &["Pss_Anon", "Pss_Shmem"]) {
        0 => sum(&read_all(&[process], "status"), &RESIDENT),
        share => share,
    }
}

fn sum(files: &[Facts], names: &[&str]) -> u64 {
    let values = files
        .iter()
        .flat_map(|file| names.iter().filter_map(|name| file.number::<u64>(name)));
    values.sum()
}

fn threads_running() -> Option<u64> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    load.split_once('/')?.1.split(' ').next()?.parse().ok()
}
