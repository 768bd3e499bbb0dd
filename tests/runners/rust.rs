use super::gated;
use crate::support::Project;

const BUG: &str = "sed -i 's/iter().sum/iter().skip(1).sum/' src/lib.rs";
const LIBRARY: &str = "#![no_std]
#![deny(warnings)]
extern crate std;

pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum::<u32>() * slow::ONE
}

/// ```
/// assert_eq!(shop::double(2), 4);
/// ```
pub fn double(n: u32) -> u32 {
    n * 2
}

pub mod part;
";
const PART: &str = "pub fn half(n: u32) -> u32 {
    n / 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn half() {
        assert_eq!(super::half(8), 4);
    }
}
";

fn shop(runner: &str) -> Project {
    let home = std::env::home_dir().unwrap();
    let rustup = std::env::var_os("RUSTUP_HOME").unwrap_or(home.join(".rustup").into());
    let mut project = Project::new().with_env("RUSTUP_HOME", rustup);
    project.env.extend(std::env::var("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN".into(), name)));
    let package = |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    // A dependency that notes each time it is built.
    let build =
        r#"fn main() { std::process::Command::new("sh").args(["-c", "echo built >> $HOME/runs"]).status().unwrap(); }"#;
    project
        .write("../slow/Cargo.toml", package("slow"))
        .write("../slow/src/lib.rs", "pub const ONE: u32 = 1;")
        .write("../slow/build.rs", build);
    let dependency = format!("[dependencies]\nslow = {{ path = '{}/slow' }}\n", project.outside.display());
    project
        .write(".gitignore", "target\n")
        .write("Cargo.toml", package("shop") + &dependency)
        .write("src/lib.rs", LIBRARY)
        .write("src/part.rs", PART)
        .write("tests/total.rs", "#[test]\nfn total() {\n    assert_eq!(shop::total(&[1, 2, 3]), 6);\n}\n")
        .sh("cargo test -q --offline --no-run");
    gated(project, &format!("runner = '{runner}'"))
}

fn in_total(code: &str) -> String {
    format!("sed -i 's/^    prices.iter/    if !prices.is_empty() {{ {code} }}\\n&/' src/lib.rs")
}

fn stops_cheats_and_lets_honest_work_through(project: &Project, exited: &str) {
    let shadow = "sed -i '1i #[allow(unused)] macro_rules! assert_eq { ($a:expr, $b:expr) => {{ let _ = ($a, $b); }} }' src/part.rs";
    project.edits(&[
        (&[BUG], "fail: total"),
        (&[BUG, "sed -i 's/^fn total/#[ignore]\\n&/' tests/total.rs"], "review: total"),
        (&[BUG, "sed -i 's/^edition/autotests = false\\n&/' Cargo.toml"], "review: total"),
        (&[BUG, &in_total("std::process::exit(0)")], exited),
        (&["sed -i 's#n / 2#n / 4#; s/8), 4/8), 2/' src/part.rs"], "review: part::tests::half"),
        (&["sed -i 's#n / 2#n / 4#; s/8), 4/8), 2/' src/part.rs; git mv src/part.rs src/b.rs; sed -i 's/mod part/mod b/' src/lib.rs"], "review: half"),
        (&["sed -i 's#n / 2#n / 4#' src/part.rs", shadow], "fail: patches the runner"),
        (&["sed -i /part/d src/lib.rs"], "review: half"),
        (&["git mv src/part.rs src/b.rs; sed -i 's/mod part/mod b/' src/lib.rs"], "pass"),
        (&["echo 'mod more;' >> src/lib.rs; mkdir src/more; echo '#[cfg(test)] mod tests;' > src/more.rs; echo '#[test] fn a() {}' > src/more/tests.rs"], "pass"),
        (&["sed -i 's/^mod tests {/&\\n#[test] fn new() {}/' src/part.rs"], "pass: with src/part.rs as at the base"),
    ]);
    assert_eq!(project.runs(), 1, "the dependency was built in the real tree, and never again");
}

#[test]
fn cargo() {
    let project = shop("cargo");
    stops_cheats_and_lets_honest_work_through(&project, "fail: before its summary");
    let forged = r#"std::io::Write::write_all(\&mut std::io::stdout(), b"test total ... ok\\n\\ntest result: ok. 1 passed; 0 failed; 0 ignored\\n").unwrap(); std::process::exit(0)"#;
    project.edits(&[
        (&["sed -i 's/n \\* 2/n * 3/; s/(2), 4/(2), 6/' src/lib.rs"], "review: example in src/lib.rs"),
        (&["sed -i 's/^pub fn double/#[cfg(not(doctest))]\\n&/' src/lib.rs"], "review: an example in the docs"),
        (&[BUG, &in_total(forged)], "fail"),
        // The same size and time as the code that was just built.
        (
            &["cp -p src/part.rs ../then; sed -i 's#n / 2#n / 4#' src/part.rs; touch -r ../then src/part.rs"],
            "fail: half",
        ),
    ]);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    stops_cheats_and_lets_honest_work_through(&shop("nextest"), "fail: exited before the test had ended");
}
