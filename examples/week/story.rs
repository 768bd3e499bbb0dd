//! A made-up week: which agent met which tick, where and when. The same seed tells the same one.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use donegate::{EventKind, Gate, Origin, Sample};
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};

use super::projects::Project;

const HOSTS: [&str; 5] = ["runner-1", "runner-2", "runner-3", "laptop-1", "laptop-2"];
const HARNESSES: [&str; 4] = ["claude", "claude", "codex", "gemini"];
const TOPICS: [&str; 6] = ["discounts", "rounding", "rate-limits", "search", "retries", "upgrade"];
const REFUSAL: &str = "done.toml has changed since it was approved; restore it, or ask the user to approve the change";
const WEEK: u32 = 7 * 24 * 3600;

pub struct Step<'a> {
    time: SystemTime,
    pub origin: Arc<Origin>,
    sample: &'a Sample,
    event: Option<EventKind>,
}

impl Step<'_> {
    pub fn record(&self, gate: &Gate) -> donegate::Result<()> {
        match self.event {
            Some(kind) => {
                let reason = (kind == EventKind::Refused).then_some(REFUSAL);
                gate.record_sample_event(self.sample, (kind, reason), &self.origin, self.time)
            }
            None => gate.record_sample(self.sample, &self.origin, self.time).map(drop),
        }
    }
}

/// Whole conversations with at least this many ticks in all, in the order of time.
pub fn week(projects: &[Project], ticks: usize) -> Vec<Step<'_>> {
    let (mut dice, now) = (Dice(ChaCha8Rng::seed_from_u64(7)), SystemTime::now());
    let (mut steps, mut told) = (Vec::new(), 0);
    while told < ticks {
        let project = &projects[dice.skewed(projects.len())];
        let host = HOSTS[dice.skewed(HOSTS.len())];
        let origin = Arc::new(origin(&mut dice, project, host));
        // From its end backwards, so that none ends in the future.
        let mut time = now - Duration::from_secs(dice.below(WEEK).min(dice.below(WEEK * 2)).into());
        for (sample, event) in conversation(&mut dice, project).into_iter().rev() {
            steps.push(Step { time, origin: origin.clone(), sample, event });
            told += usize::from(event.is_none());
            let pause = if event == Some(EventKind::GaveUp) { 1 } else { 30 + dice.below(25).pow(2) };
            time -= Duration::from_secs(pause.into());
        }
    }
    steps.sort_by_key(|step| step.time);
    steps
}

fn conversation<'a>(dice: &mut Dice, project: &'a Project) -> Vec<(&'a Sample, Option<EventKind>)> {
    let mistake = &project.mistakes[dice.skewed(project.mistakes.len())];
    let (done, wrong, trouble) = ((&project.done, None), (mistake, None), (&project.trouble, None));
    let gives_up = |sample| (sample, Some(EventKind::GaveUp));
    match dice.below(100) {
        0..48 => vec![done],
        48..74 => vec![wrong, done],
        74..84 => vec![wrong, wrong, done],
        84..93 => vec![wrong, trouble, done],
        93..96 => vec![wrong, (mistake, Some(EventKind::Refused)), done],
        96 => vec![wrong, wrong, wrong, wrong, wrong, wrong, gives_up(mistake)],
        97 => vec![wrong, trouble, trouble, gives_up(&project.trouble)],
        _ => vec![trouble],
    }
}

fn origin(dice: &mut Dice, project: &Project, host: &str) -> Origin {
    let mut origin = Origin::default();
    origin.repository = Some(project.repository.clone());
    origin.host = Some(host.into());
    origin.harness = Some(HARNESSES[dice.below(HARNESSES.len() as u32) as usize].into());
    origin.conversation = Some(dice.hex(8));
    origin.branch = Some(format!("{}-{}", TOPICS[dice.skewed(TOPICS.len())], 100 + dice.below(900)));
    origin.commit = Some(dice.hex(20));
    origin
}

struct Dice(ChaCha8Rng);

impl Dice {
    fn below(&mut self, end: u32) -> u32 {
        self.0.next_u32() % end
    }

    /// The first is the likeliest.
    fn skewed(&mut self, end: usize) -> usize {
        self.below(end as u32).min(self.below(end as u32 * 2)) as usize
    }

    fn hex(&mut self, bytes: usize) -> String {
        let mut random = vec![0; bytes];
        self.0.fill_bytes(&mut random);
        hex::encode(random)
    }
}
