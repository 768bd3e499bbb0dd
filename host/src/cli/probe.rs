//! `probe`: for people who write probes, or are about to trust one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use toml::Table;

use super::{
    Exit,
    args::{self, TextOrJson, cancel_on_interrupt},
    output,
    progress::Live,
    start::load_builtins,
};
use crate::{
    Capability, Gate, Status,
    author::{Language, build, cases, scaffold, trial},
    report::terminal::{BAD, DIM, GOOD, details, paint, status_style},
    sandbox,
    text::{
        self,
        units::{show_duration, show_size},
    },
};

/// Write, build, try and inspect probes
#[derive(Subcommand)]
#[command(
    after_help = "Example:\n  donegate probe new my-probe --lang python && donegate probe build my-probe && donegate check my-probe"
)]
pub(super) enum Probe {
    /// List the built-in probes
    #[command(after_help = "Example:\n  donegate probe list")]
    List(TextOrJson),
    /// Show a probe's digest, its options and the capabilities that it imports
    #[command(after_help = "Example:\n  donegate probe inspect http-head")]
    Inspect {
        /// A built-in's name, a component, or a project's folder
        probe: String,
        #[command(flatten)]
        format: TextOrJson,
    },
    /// Write a small working probe project
    #[command(after_help = "Example:\n  donegate probe new my-probe --lang js")]
    New {
        /// A new or empty folder
        dir: PathBuf,
        /// The language to write it in
        #[arg(long, value_enum, default_value = "rust")]
        lang: Language,
    },
    /// Build a project's probe.wasm with its language's toolchain
    #[command(after_help = "Example:\n  donegate probe build my-probe")]
    Build(Project),
    Run(Run),
    /// Run the cases in a project's tests/cases.toml against its probe.wasm
    #[command(after_help = "Example:\n  donegate probe test my-probe")]
    Test(Project),
}

#[derive(Args)]
pub(super) struct Project {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Probe {
    pub async fn run(self) -> Result<Exit> {
        match self {
            Self::List(format) => {
                let probes = load_builtins(&Gate::open()?).await?;
                let line =
                    |(code, probe): &(crate::probe::Code, std::sync::Arc<sandbox::Probe>)| {
                        format!("{:12} {}\n", code.probe, probe.description.summary)
                    };
                format.print(
                    || probes.iter().map(line).collect(),
                    || {
                        probes
                            .iter()
                            .map(|(code, probe)| inspection(code, probe))
                            .collect::<Vec<_>>()
                    },
                );
            }
            Self::Inspect { probe, format } => {
                let (code, probe) = trial::load(
                    &Gate::open()?,
                    &trial::locate(&probe)?,
                    &Live::start().observer(),
                )
                .await?;
                format.print(|| inspect(&code, &probe), || inspection(&code, &probe));
            }
            Self::New { dir, lang } => {
                scaffold::create(&dir, lang)?;
                let dir = crate::text::show_argv(&[dir.to_string_lossy().into()]);
                output::line(format_args!(
                    "{} {dir}. Next:\n  donegate probe build {dir}\n  donegate check {dir}",
                    paint(GOOD, "wrote")
                ));
            }
            Self::Build(Project { dir }) => {
                // Loading it shows now that it is a probe, and warms the cache.
                let (code, _) = trial::load(
                    &Gate::open()?,
                    &build::build(&dir)?.to_string_lossy(),
                    &Live::start().observer(),
                )
                .await?;
                output::line(format_args!(
                    "{} {}, {}\nsha256 = \"{}\"",
                    paint(GOOD, "built"),
                    code.probe,
                    show_size(code.size),
                    code.digest
                ));
            }
            Self::Run(run) => return run.run().await,
            Self::Test(Project { dir }) => return test(&dir).await,
        }
        Ok(Exit::Done)
    }
}

fn capabilities(probe: &sandbox::Probe) -> Vec<String> {
    let interfaces = [
        ("donegate:probe/files", Capability::Read),
        ("donegate:probe/http", Capability::Http),
        ("wasi:http/outgoing-handler", Capability::Http),
        ("donegate:probe/git", Capability::Git),
        ("donegate:probe/sql", Capability::Sql),
        ("donegate:probe/process", Capability::Run),
    ];
    let imported = interfaces.into_iter().filter(|(interface, _)| {
        probe
            .imports()
            .iter()
            .any(|import| import.starts_with(interface))
    });
    let mut kinds: Vec<String> = imported.map(|(_, kind)| kind.to_string()).collect();
    kinds.dedup();
    kinds
}

fn inspection(code: &crate::probe::Code, probe: &sandbox::Probe) -> Value {
    let about = &probe.description;
    json!({
        "name": about.name, "version": about.version, "summary": about.summary, "sha256": code.digest, "size": code.size,
        "capabilities": capabilities(probe), "imports": probe.imports(), "options": probe.schema.json,
    })
}

fn inspect(code: &crate::probe::Code, probe: &sandbox::Probe) -> String {
    let (about, schema, kinds) = (&probe.description, &probe.schema.json, capabilities(probe));
    let imports = if kinds.is_empty() {
        "no capability".into()
    } else {
        kinds.join(", ")
    };
    let wasi = if probe
        .imports()
        .iter()
        .any(|import| import.starts_with("wasi:"))
    {
        "; and WASI, which reaches nothing"
    } else {
        ""
    };
    let size = show_size(code.size);
    let mut page = format!(
        "{} {}\n{}\n\nsha256   {}\nsize     {size}\nimports  {imports}{wasi}\n\n",
        about.name, about.version, about.summary, code.digest
    );
    let options = schema["properties"].as_object().into_iter().flatten();
    let width = options
        .clone()
        .map(|(name, _)| name.len().min(30))
        .max()
        .unwrap_or_default();
    for (name, option) in options {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|required| required.iter().any(|key| key == name));
        let note = if is_required {
            " Required.".into()
        } else {
            option
                .get("default")
                .map(|default| format!(" Default: {default}."))
                .unwrap_or_default()
        };
        page += &format!(
            "{}{}\n",
            text::one_line(&format!(
                "{name:width$}  {}",
                option["description"].as_str().unwrap_or_default()
            )),
            paint(DIM, text::one_line(&note))
        );
    }
    page
}

/// Run one probe in the sandbox, and show all that it did; nothing is signed or recorded
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate probe run my-probe -o path=notes.md --allow 'read=*.md' --memory 64MiB"
)]
pub(super) struct Run {
    /// A built-in's name, a component, or a project's folder
    probe: String,
    /// An option; its value is read as TOML, or else as a string
    #[arg(long = "option", short, value_name = "KEY=VALUE", value_parser = args::pair)]
    options: Vec<(String, String)>,
    /// A grant: read=GLOB, http=ORIGIN, git=FOLDER, sql=FILE or run=COMMAND
    #[arg(long, value_name = "KIND=GRANT", value_parser = args::pair)]
    allow: Vec<(String, String)>,
    /// The fuel limit
    #[arg(long)]
    fuel: Option<i64>,
    /// The time limit, such as 2s
    #[arg(long)]
    time: Option<String>,
    /// The memory limit, such as 64MiB
    #[arg(long)]
    memory: Option<String>,
    /// The folder that paths are relative to
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    format: TextOrJson,
}

impl Run {
    fn keys(&self) -> Result<Table> {
        let value = |text: &String| {
            text.parse::<toml::Value>()
                .unwrap_or_else(|_| text.as_str().into())
        };
        let mut keys: Table = self
            .options
            .iter()
            .map(|(key, text)| (key.clone(), value(text)))
            .collect();
        let mut allow = std::collections::BTreeMap::<String, Vec<toml::Value>>::new();
        for (kind, grant) in &self.allow {
            let grant = if kind == "run" {
                shlex::split(grant)
                    .context("a quote in the command never closes")?
                    .into()
            } else {
                grant.as_str().into()
            };
            allow.entry(kind.clone()).or_default().push(grant);
        }
        let limits = [
            ("fuel", self.fuel.map(Into::into)),
            ("time", self.time.as_ref().map(value)),
            ("memory", self.memory.as_ref().map(value)),
        ];
        let limits: Table = limits
            .into_iter()
            .filter_map(|(key, limit)| Some((key.into(), limit?)))
            .collect();
        keys.extend([
            ("allow".into(), allow.into()),
            ("limits".into(), limits.into()),
        ]);
        Ok(keys)
    }

    async fn run(self) -> Result<Exit> {
        let (gate, probe) = (Gate::open()?, trial::locate(&self.probe)?);
        let sandbox::Run {
            outcome,
            recording: record,
            usage,
        } = trial::run(
            &gate,
            &probe,
            &self.dir,
            self.keys()?,
            &Live::start().observer(),
            &cancel_on_interrupt(),
        )
        .await?;
        let text = || {
            let section = |title: &str, body: &str| match body.trim_end() {
                "" => String::new(),
                body => format!("\n{title}\n  {}\n", body.replace('\n', "\n  ")),
            };
            let spent = format!(
                "fuel {}, peak memory {}, {}",
                usage.fuel,
                show_size(usage.peak_memory),
                show_duration(usage.duration)
            );
            let heading = format!(
                "{}  {}\n",
                paint(
                    status_style(outcome.status),
                    format_args!("{:7}", outcome.status)
                ),
                paint(DIM, spent)
            );
            [
                heading,
                details(&outcome, Some(&record.evidence)),
                section("stdout", &usage.console),
                section("backtrace", usage.backtrace.as_deref().unwrap_or_default()),
            ]
            .concat()
        };
        self.format.print(text, || {
            json!({
                "status": outcome.status, "reason": outcome.reason, "message": outcome.message, "findings": outcome.findings, "evidence": record.evidence.exchanges,
                "fuel": usage.fuel, "peak_memory": usage.peak_memory, "stdout": usage.console, "backtrace": usage.backtrace,
            })
        });
        Ok(crate::Verdict::fold([outcome.status]).into())
    }
}

async fn test(project: &Path) -> Result<Exit> {
    let (folder, gate, cancel) = (project.join("tests"), Gate::open()?, cancel_on_interrupt());
    let cases = cases::read(&folder.join("cases.toml"))?;
    let probe = trial::locate(&Path::new(".").join(project).to_string_lossy())?;
    let mut failed = 0;
    for (name, case) in &cases {
        let run = trial::run(
            &gate,
            &probe,
            &folder,
            case.keys(),
            &Live::start().observer(),
            &cancel,
        )
        .await
        .with_context(|| format!("case {name}"))?;
        match case.mismatch(&run.outcome) {
            None => output::line(format_args!("{}   {name}", paint(GOOD, "ok    "))),
            Some(how) => {
                failed += 1;
                let evidence =
                    (run.outcome.status == Status::Pass).then_some(&run.recording.evidence);
                output::print(format!(
                    "{}   {name}: {how}\n{}",
                    paint(BAD, "FAILED"),
                    details(&run.outcome, evidence)
                ));
            }
        }
    }
    output::line(format_args!(
        "\n{} passed, {failed} failed",
        cases.len() - failed
    ));
    Ok(Exit::if_holds(failed == 0))
}
