//! Live progress on standard error. A tick that is quick shows none.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::JoinHandle;

use super::output;
use crate::{
    Gate, Progress,
    system::task::lock,
    text::{clean, one_line, units::show_duration},
};

const SLOW: Duration = Duration::from_millis(400);
const LINES: usize = 8;

/// Does work with a gate whose progress is shown, and clears the display after it.
pub(super) async fn shown<T>(gate: &Gate, work: impl AsyncFnOnce(&Gate) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&gate.with_progress(log)).await;
    }
    let activities = Arc::new(Activities::default());
    let _display = Display::start(activities.clone());
    work(&gate.with_progress(move |progress| activities.update(progress))).await
}

/// A log gets no animation, but should say why the first run is slow.
fn log(progress: Progress<'_>) {
    if let Progress::Compiling { probe } = progress {
        output::note(format_args!(
            "compiling {} (first run only)",
            one_line(probe)
        ));
    }
}

/// What is under way, by name.
#[derive(Default)]
struct Activities(Mutex<BTreeMap<String, Activity>>);

struct Activity {
    since: Instant,
    note: String,
}

impl Activity {
    fn new(note: &str) -> Self {
        Self {
            since: Instant::now(),
            note: note.into(),
        }
    }
}

impl Activities {
    fn update(&self, progress: Progress<'_>) {
        let mut activities = lock(&self.0);
        match progress {
            Progress::Compiling { probe } => {
                activities.insert(
                    format!("compiling {probe}"),
                    Activity::new("first run only"),
                );
            }
            Progress::Compiled { probe } => {
                activities.remove(&format!("compiling {probe}"));
            }
            Progress::Started { check } => {
                activities.insert(check.into(), Activity::new(""));
            }
            Progress::Retrying { check, runs, why } => {
                if let Some(activity) = activities.get_mut(check) {
                    activity.note = format!("try {runs}: {why}");
                }
            }
            Progress::Finished { check, .. } => {
                activities.remove(check);
            }
        }
    }

    /// A line for each of the first few that are slow.
    fn lines(&self, spinner: char) -> Vec<String> {
        let activities = lock(&self.0);
        let slow = activities
            .iter()
            .filter(|(_, activity)| activity.since.elapsed() > SLOW);
        let lines = slow.take(LINES).map(|(name, Activity { since, note })| {
            let line = format!(
                "{spinner} {name}  {}  {note}",
                show_duration(since.elapsed())
            );
            clean(&one_line(&line), 110)
        });
        lines.collect()
    }
}

/// Dropping it clears the display.
struct Display {
    bar: ProgressBar,
    drawing: JoinHandle<()>,
}

impl Display {
    fn start(activities: Arc<Activities>) -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style);
        Self {
            drawing: tokio::spawn(draw(bar.clone(), activities)),
            bar,
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.drawing.abort();
        self.bar.finish_and_clear();
    }
}

async fn draw(bar: ProgressBar, activities: Arc<Activities>) {
    for spinner in "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".chars().cycle() {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let lines = activities.lines(spinner);
        if !lines.is_empty() || !bar.message().is_empty() {
            bar.set_message(lines.join("\n"));
        }
    }
}
