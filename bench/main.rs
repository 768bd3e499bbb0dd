//! `cargo bench`: donegate beside its peers, as ratios from one run. Words after
//! `--` pick rows by name. docs/performance.md has the method, and what to install.

#[path = "../examples/publish/blog.rs"]
mod blog;
#[path = "../tests/support/client.rs"]
mod client;
mod in_process;
mod large_tree;
mod measure;
#[path = "../examples/week/projects.rs"]
mod projects;
#[path = "../examples/week/story.rs"]
mod story;
mod team;
mod whole_process;

use anyhow::Result;
use measure::{Bench, Row};

type Benchmark = fn(&Bench) -> Result<Vec<Row>>;

const BENCHMARKS: [(&str, Benchmark); 18] = [
    ("first-run", whole_process::first_run),
    ("five", whole_process::five_probes),
    ("one", whole_process::one_check),
    ("many", whole_process::many_checks),
    ("tree", large_tree::rows),
    ("tests", whole_process::tests),
    ("confine", whole_process::confinement),
    ("small", in_process::small_check),
    ("json", whole_process::large_json),
    ("csv", whole_process::large_csv),
    ("urls", whole_process::urls),
    ("hurl", whole_process::hurl),
    ("ledger", whole_process::long_ledger),
    ("python", whole_process::python),
    ("replicas", team::replicas),
    ("store", team::store),
    ("million-sqlite", team::million_on_sqlite),
    ("million-postgres", team::million_on_postgres),
];

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Work | donegate | Against | Peer | Ratio | Goal |\n|---|---|---|---|---|---|");
    for (name, benchmark) in
        BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        match benchmark(&Bench::new()?) {
            Ok(rows) => rows.iter().for_each(|row| println!("{row}")),
            Err(error) => println!(
                "| {name} | not measured: {} | | | | |",
                format!("{error:#}").lines().next().unwrap_or_default()
            ),
        }
    }
    Ok(())
}
