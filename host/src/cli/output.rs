//! Standard output for answers, and standard error for everything else.

use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report,
};
use tracing::level_filters::LevelFilter;

use crate::{
    Error,
    error::Diagnostic,
    report::{
        error::{ErrorJson, MAX_MESSAGE},
        terminal::{BAD, WARN, paint},
    },
    text,
};

static LOST: AtomicBool = AtomicBool::new(false);

/// Whether some of the answer could not be written.
pub(super) fn was_lost() -> bool {
    LOST.load(Ordering::Relaxed)
}

pub(super) fn start_logging() {
    let level = std::env::var("DONEGATE_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(LevelFilter::WARN);
    let filter = tracing_subscriber::filter::Targets::new().with_target("donegate", level);
    let logger = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(false)
        .with_max_level(level)
        .log_internal_errors(false)
        .finish();
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::layer::SubscriberExt::with(logger, filter),
    );
}

/// Colour goes only to a terminal, and not under NO_COLOR.
pub(super) fn print(text: impl AsRef<str>) {
    // A reader that has left, as `head` does, changes no exit code.
    if let Err(error) = anstream::stdout()
        .write_all(text.as_ref().as_bytes())
        .and_then(|()| io::stdout().flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        LOST.store(true, Ordering::Relaxed);
        note(format_args!("cannot write the report: {error}"));
    }
}

pub(super) fn line(text: impl std::fmt::Display) {
    print(format!("{text}\n"));
}

pub(super) fn json(value: &impl serde::Serialize) {
    let json = if io::stdout().is_terminal() {
        serde_json::to_string_pretty(value).unwrap_or_default()
    } else {
        text::json(value)
    };
    line(json);
}

pub(super) fn note(text: impl std::fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub(super) fn warn(text: impl std::fmt::Display) {
    note(format_args!("{}: {text}", paint(WARN, "warning")));
}

/// Whether the command line asks for JSON, even if it cannot be parsed.
fn wants_json() -> bool {
    let arguments = Vec::from_iter(std::env::args_os().take_while(|argument| argument != "--"));
    arguments.iter().any(|argument| argument == "--format=json")
        || arguments
            .windows(2)
            .any(|pair| pair == ["--format", "json"])
}

/// The error that a command ends with. A program that asked for JSON gets that too.
pub(super) fn failure(cause: &anyhow::Error) {
    error(cause);
    if wants_json() {
        json(&match cause.downcast_ref::<Error>() {
            Some(ours) => ErrorJson::from(ours),
            None => ErrorJson::usage(&format!("{cause:#}")),
        });
    }
}

/// The same for a command line that is wrong, which clap itself shows to a person.
pub(super) fn bad_flags(error: &clap::Error) {
    if wants_json() {
        json(&ErrorJson::usage(&flag_mistake(error)));
    }
}

/// Clap's words on one line, without the usage that follows them.
pub(super) fn flag_mistake(error: &clap::Error) -> String {
    let rendered = error.to_string();
    let mistake = rendered.split("\n\n").next().unwrap_or_default();
    text::one_line(mistake.trim_start_matches("error: "))
}

pub(super) fn error(error: &anyhow::Error) {
    note(format_args!(
        "{}: {}",
        paint(BAD, "error"),
        text::clean(&format!("{error:#}"), MAX_MESSAGE)
    ));
    if let Some(Error::Contract(error)) = error.downcast_ref()
        && let Some(snippet) = snippet(&error.0)
    {
        note(snippet);
    }
}

/// The lines around a mistake, with the mistake underlined.
fn snippet(
    Diagnostic {
        path, text, span, ..
    }: &Diagnostic,
) -> Option<String> {
    let label = LabeledSpan::underline(span.clone()?);
    if text.trim().is_empty() || text.lines().any(|line| line.len() >= 1000) {
        return None;
    }
    // Byte for byte, so that the span still fits.
    let text = text.replace(|c: char| c.is_ascii_control() && !"\t\r\n".contains(c), " ");
    let report = Report::new(MietteDiagnostic::new("").with_label(label))
        .with_source_code(NamedSource::new(path, text));
    let mut drawn = String::new();
    GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
        .with_links(false)
        .render_report(&mut drawn, report.as_ref())
        .ok()?;
    // The first line would repeat the message.
    let (_, lines) = drawn.split_once('\n')?;
    Some(lines.trim_end().into())
}
