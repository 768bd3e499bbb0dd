//! A command's processes, as /proc tells of them.

use std::{fmt::Display, fs, io, str::FromStr};

use rustix::process::Pid;

/// A file of lines such as `PPid: 1`.
pub(super) struct Facts(String);

impl Facts {
    pub fn read(process: impl Display, file: &str) -> io::Result<Self> {
        let bytes = fs::read(format!("/proc/{process}/{file}"))?;
        Ok(Self(String::from_utf8_lossy(&bytes).into()))
    }

    pub fn numbers<T: FromStr>(&self, name: &str) -> impl Iterator<Item = T> {
        let line = self
            .0
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        let words = line.unwrap_or_default().split_whitespace();
        words.map_while(|word| word.parse().ok())
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.numbers(name).next()
    }
}

pub(super) fn descendants(root: Pid) -> Vec<i32> {
    let mut found = children(root.as_raw_pid());
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(children(parent));
        next += 1;
    }
    found
}

fn children(parent: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let list: String = lists.collect();
    list.split_whitespace()
        .filter_map(|id| id.parse().ok())
        .collect()
}

/// `id` may be a thread's. An error means that it is gone.
pub(super) fn descends_from(id: i32, root: Pid) -> io::Result<bool> {
    let parent_of = |id| Facts::read(id, "status").map(|status| status.number("PPid").unwrap_or(0));
    let mut above = parent_of(id)?;
    let mut retries = 3;
    while above > 1 && above != root.as_raw_pid() {
        above = match parent_of(above) {
            Ok(next) => next,
            // It has just exited, and left its children to another.
            Err(_) if retries > 0 => {
                retries -= 1;
                parent_of(id)?
            }
            Err(_) => return Ok(false),
        };
    }
    Ok(above == root.as_raw_pid())
}
