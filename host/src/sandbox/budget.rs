//! One budget for the memory of all of a tick's probes.
//!
//! The largest run may always grow to its own limit, and the others share as much again. A run that
//! would go past that waits for one to end. So no two runs wait for each other, and whether a
//! check passes never depends on what runs beside it.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use tokio::sync::watch;

use crate::system::task::lock;

/// Clones are the same budget.
#[derive(Clone)]
pub(crate) struct MemoryBudget {
    /// For all the runs but the largest.
    room: u64,
    /// What each run holds, in ascending order.
    held: watch::Sender<Vec<u64>>,
}

/// One run's part of a budget. Dropping it gives that back.
pub(super) struct Share {
    budget: MemoryBudget,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bytes: u64,
    waited: Duration,
    waiting_since: Option<Instant>,
}

impl MemoryBudget {
    /// For runs of which none has a larger limit than this.
    pub fn new(limit: u64) -> Self {
        Self {
            room: limit,
            held: watch::Sender::default(),
        }
    }

    pub(super) fn share(&self) -> Share {
        Share {
            budget: self.clone(),
            state: Mutex::default(),
        }
    }

    /// Whether a run may go from one size to another, which it then has.
    fn resize(&self, from: u64, to: u64) -> bool {
        let mut fits = false;
        self.held.send_if_modified(|held| {
            let mut wanted = held.clone();
            if let Ok(own) = wanted.binary_search(&from) {
                wanted.remove(own);
            }
            if to > 0 {
                wanted.insert(wanted.partition_point(|other| *other < to), to);
            }
            fits = wanted.iter().rev().skip(1).sum::<u64>() <= self.room;
            if fits {
                *held = wanted;
            }
            // Only an ending makes room.
            to < from
        });
        fits
    }
}

impl Share {
    pub fn bytes(&self) -> u64 {
        lock(&self.state).bytes
    }

    /// So far, for room to grow.
    pub fn waited(&self) -> Duration {
        let state = lock(&self.state);
        state.waited
            + state
                .waiting_since
                .map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub async fn grow_to(&self, bytes: u64) {
        let mut endings = self.budget.held.subscribe();
        while !self.budget.resize(self.bytes(), bytes) {
            let since = Instant::now();
            lock(&self.state).waiting_since = Some(since);
            // The sender is in `self`.
            let _ = endings.changed().await;
            let mut state = lock(&self.state);
            state.waiting_since = None;
            state.waited += since.elapsed();
        }
        lock(&self.state).bytes = bytes;
    }

    /// Nobody waits for it any more, although its thread may be stuck and still have the memory.
    pub fn release(&self) {
        let bytes = std::mem::take(&mut lock(&self.state).bytes);
        self.budget.resize(bytes, 0);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::MemoryBudget;

    #[test]
    fn the_largest_run_never_waits_and_the_others_wait_for_an_ending() {
        let budget = MemoryBudget::new(10);
        let [first, second, third] = [(); 3].map(|()| budget.share());
        for (run, bytes) in [(&first, 6), (&second, 6), (&third, 4), (&first, 10)] {
            assert!(run.grow_to(bytes).now_or_never().is_some());
        }
        let mut growing = Box::pin(third.grow_to(10));
        assert!(growing.as_mut().now_or_never().is_none());
        drop(second);
        assert!(growing.now_or_never().is_some());
        assert_eq!(*budget.held.borrow(), [10, 10]);

        first.release();
        drop(first);
        assert_eq!(*budget.held.borrow(), [10]);
    }
}
