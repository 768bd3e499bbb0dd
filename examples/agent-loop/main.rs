//! An agent loop that ends on a verdict, and not on the agent's word.

use std::{fs, path::Path, time::Duration};

use anyhow::{Result, bail};
use donegate::{Cancel, Capability, Check, Contract, Gate, Progress, Verifier};
use serde_json::json;

const MAX_TURNS: usize = 5;

/// A script in place of a model. It does a part of the job, and the rest when it is told what is missing.
fn agent_turn(project: &Path, prompt: &str) -> Result<&'static str> {
    let report =
        if prompt.contains("$.total") { json!({ "title": "Sales", "total": 42 }) } else { json!({ "title": "Sales" }) };
    fs::write(project.join("report.json"), report.to_string())?;
    Ok("Done!")
}

fn main() -> Result<()> {
    donegate::compile_if_asked();
    tokio::runtime::Runtime::new()?.block_on(run())
}

async fn run() -> Result<()> {
    let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let report = Check::new("report", "file-parse")
        .with("path", "report.json")
        .with("expect", json!({ "$.total": { "min": 1 } }));
    let contract = Contract::builder("sales-report", project.path()).check(report).build()?;
    let gate = Gate::builder().home(state.path()).deny(Capability::Run).deny(Capability::Http).open()?;

    let cancel = Cancel::new();
    let on_ctrl_c = cancel.clone();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            on_ctrl_c.cancel();
        }
    });

    let mut prompt = String::from("Write the sales report.");
    for _ in 0..MAX_TURNS {
        println!("> {prompt}\nagent: {}\n", agent_turn(project.path(), &prompt)?);
        let tick = gate.tick(&contract).cancel_on(&cancel).on_progress(show).run().await?;
        if tick.is_done() {
            let verifier = Verifier::new([gate.public_key()?]).contract(&contract).max_age(Duration::from_secs(60));
            println!("done, and verified: tick {}", verifier.verify(&tick.receipt())?.id());
            return Ok(());
        }
        prompt = tick.feedback();
    }
    bail!("not done after {MAX_TURNS} turns")
}

fn show(progress: Progress<'_>) {
    if let Progress::Finished { check, status, .. } = progress {
        println!("{check}: {status}\n");
    }
}
