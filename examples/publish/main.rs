//! Publishes a post for real, and shows the ticks on the way: not done, done, verified.

mod blog;

use std::time::Duration;

use anyhow::{Result, ensure};
use blog::{Blog, POST};
use donegate::{Contract, Gate, Progress, Tick, Verifier};

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let blog = Blog::draft(scratch.path())?;
    let gate = Gate::builder().home(scratch.path().join("state")).open()?;
    let contract = Contract::load(&blog.folder)?;
    let tick = || {
        let tick = gate.tick(&contract).var("slug", "hello").var("site", &blog.site).nonce("example");
        tick.on_progress(show_progress).run_blocking().inspect(show)
    };

    println!("The post is committed, a part of it is stored, and the agent says \"done\".\n");
    blog.store(&POST[..32])?;
    ensure!(!tick()?.is_done(), "a draft must not be done");

    println!("Now it is stored whole, and pushed.\n");
    blog.store(POST)?;
    blog.push()?;
    let receipt = tick()?.receipt();

    let verifier =
        Verifier::new([gate.public_key()?]).contract(&contract).nonce("example").max_age(Duration::from_secs(60));
    println!("verified: the receipt of tick {} is authentic, fresh and done", verifier.verify(&receipt)?.id());
    Ok(())
}

fn show_progress(progress: Progress<'_>) {
    if let Progress::Compiling { probe, .. } = progress {
        eprintln!("compiling {probe} (first run only)");
    }
}

fn show(tick: &Tick) {
    for check in tick.checks() {
        println!("{:7}  {}  {}", check.status(), check.name(), check.message().unwrap_or_default());
        for finding in check.findings().iter().filter(|finding| !finding.passed) {
            println!("           expected  {}\n           observed  {}", finding.expected, finding.observed);
        }
    }
    println!("\n{}: {}\n", tick.verdict(), tick.contract());
}
