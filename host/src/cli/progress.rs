//! Live progress on standard error. A tick that is quick shows none.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::{
    Progress,
    system::task::lock,
    text::{self, units::show_duration},
    tick::Observer,
};

const SLOW: Duration = Duration::from_millis(400);
const LINES: usize = 8;

/// What is under way, since when, and what is known of it.
type Activities = BTreeMap<String, (Instant, String)>;

/// Dropping it clears the display.
pub(super) struct Live {
    activities: Arc<Mutex<Activities>>,
    display: Option<(ProgressBar, tokio::task::JoinHandle<()>)>,
}

impl Live {
    pub fn start() -> Self {
        let activities = Arc::<Mutex<Activities>>::default();
        let display = io::stderr().is_terminal().then(|| {
            let bar = ProgressBar::new_spinner().with_style(
                ProgressStyle::with_template("{msg}")
                    .unwrap_or_else(|_| ProgressStyle::default_spinner()),
            );
            (bar.clone(), tokio::spawn(draw(bar, activities.clone())))
        });
        Self {
            activities,
            display,
        }
    }

    pub fn observer(&self) -> Observer {
        let (activities, is_terminal) = (self.activities.clone(), self.display.is_some());
        Observer::new(move |progress| match progress {
            // A log gets no animation, but should say why the first run is slow.
            Progress::Compiling { probe } if !is_terminal => output::note(format_args!(
                "compiling {} (first run only)",
                text::one_line(probe)
            )),
            _ if !is_terminal => {}
            Progress::Compiling { probe } => drop(lock(&activities).insert(
                format!("compiling {probe}"),
                (Instant::now(), "first run only".into()),
            )),
            Progress::Compiled { probe } => {
                drop(lock(&activities).remove(&format!("compiling {probe}")))
            }
            Progress::Started { check } => {
                drop(lock(&activities).insert(check.into(), (Instant::now(), String::new())))
            }
            Progress::Retrying { check, runs, why } => drop(
                lock(&activities)
                    .entry(check.into())
                    .and_modify(|(_, note)| *note = format!("try {runs}: {why}")),
            ),
            Progress::Finished { check, .. } => drop(lock(&activities).remove(check)),
        })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Some((bar, task)) = &self.display {
            task.abort();
            bar.finish_and_clear();
        }
    }
}

async fn draw(bar: ProgressBar, activities: Arc<Mutex<Activities>>) {
    for spinner in "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".chars().cycle() {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let line = |(name, (since, note)): (&String, &(Instant, String))| {
            (since.elapsed() > SLOW).then(|| {
                text::clean(
                    &text::one_line(&format!(
                        "{spinner} {name}  {}  {note}",
                        show_duration(since.elapsed())
                    )),
                    110,
                )
            })
        };
        let lines: Vec<String> = lock(&activities)
            .iter()
            .filter_map(line)
            .take(LINES)
            .collect();
        if !lines.is_empty() || !bar.message().is_empty() {
            bar.set_message(lines.join("\n"));
        }
    }
}
