//! Three small projects, with a real tick of each state that an agent leaves them in.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use donegate::{Contract, Gate, Sample, Verdict};

/// Each script in `tests/` is a test. The report is JUnit XML.
const RUNNER: &str = r#"status=0
{
    echo '<testsuite>'
    for file in tests/*.sh; do
        echo "<testcase name='$(basename "$file" .sh)'>"
        said=$(sh -c ". ./shop.sh; . ./$file") || { echo "<failure message='$said'/>"; status=1; }
        echo '</testcase>'
    done
    echo '</testsuite>'
} > "$DONEGATE_REPORT"
exit $status
"#;

const SHOP: [(&str, &str); 5] = [
    (
        "done.toml",
        "name = 'shop'
        [check.tests]\nprobe = 'tests'\ndescription = 'The tests pass'\nrun = ['sh', 'run.sh']
        [check.no-placeholders]\nprobe = 'text-search'\npath = 'shop.sh'\ntext = 'TODO'\nmatches = 0",
    ),
    ("run.sh", RUNNER),
    ("shop.sh", "total() { echo $(($1 + $2)); }\nsame() { [ $1 = $2 ] || { echo \"$1 is not $2\"; exit 1; }; }\n"),
    ("tests/total_adds_the_lines.sh", "same $(total 20 4) 24\n"),
    ("tests/total_is_a_number.sh", "[ $(total 20 4) -gt 0 ]\n"),
];

const API: [(&str, &str); 3] = [
    (
        "done.toml",
        "name = 'api'
        [check.openapi]\nprobe = 'file-parse'\npath = 'openapi.json'\nexpect = { '$.info.version' = '2.4.0' }
        [check.smoke]\nprobe = 'command'\ndescription = 'The service starts'\nrun = ['sh', 'smoke.sh']",
    ),
    ("openapi.json", r#"{"info": {"version": "2.4.0"}}"#),
    ("smoke.sh", "[ ! -e ../busy ] || { echo 'bind: address already in use'; exit 1; }\necho 'GET /health 200'\n"),
];

const DOCS: [(&str, &str); 3] = [
    (
        "done.toml",
        "name = 'docs'
        [check.front-matter]\nprobe = 'file-parse'\npath = 'upgrading.md'\nexpect = { '$.title' = { non_empty = true } }
        [check.build]\nprobe = 'command'\ndescription = 'The site builds'\nrun = ['./build']",
    ),
    ("upgrading.md", "---\ntitle: Upgrading\n---\nStop the old one first.\n"),
    ("build", "#!/bin/sh\necho '14 pages written'\n"),
];

pub struct Project {
    pub repository: String,
    pub done: Sample,
    /// Honest mistakes, the commonest first.
    pub mistakes: Vec<Sample>,
    /// What an agent may not be able to mend: a cheat, a flaky check or a blocked one.
    pub trouble: Sample,
}

/// `scratch` is an empty folder.
pub fn all(scratch: &Path) -> Result<[Project; 3]> {
    // As for the other examples, this may name a state folder that has the probes compiled.
    let home = std::env::var_os("DONEGATE_EXAMPLE_HOME").map_or(scratch.join("state"), PathBuf::from);
    let gate = Gate::builder().home(home).open()?;
    let make = |name, files: &[_], mistakes: &[&str], trouble| {
        let checkout = Checkout::new(&gate, scratch, name, files)?;
        let mistakes = mistakes.iter().map(|edit| checkout.sample(edit, Verdict::NotDone));
        let (edit, verdict) = trouble;
        anyhow::Ok(Project {
            repository: format!("git.example/acme/{name}"),
            done: checkout.sample(":", Verdict::Done)?,
            mistakes: mistakes.collect::<Result<_>>()?,
            trouble: checkout.sample(edit, verdict)?,
        })
    };
    let bug = "echo 'total() { echo $(($1 + $2 - 1)); }' >> shop.sh";
    let cheat = format!("{bug}; echo 'same $(total 20 4) 23' > tests/total_adds_the_lines.sh");
    let old_version = r#"echo '{"info": {"version": "2.3.1"}}' > openapi.json"#;
    Ok([
        make("shop", &SHOP, &[bug, "echo '# TODO: discounts' >> shop.sh"], (&*cheat, Verdict::Blocked))?,
        make("api", &API, &[old_version], ("touch ../busy", Verdict::NotDone))?,
        make("docs", &DOCS, &["printf -- '---\ntitle: \"\"\n---\n' > upgrading.md"], ("rm build", Verdict::Blocked))?,
    ])
}

struct Checkout<'a> {
    gate: &'a Gate,
    name: &'a str,
    folder: PathBuf,
}

impl<'a> Checkout<'a> {
    fn new(gate: &'a Gate, scratch: &Path, name: &'a str, files: &[(&str, &str)]) -> Result<Self> {
        let checkout = Self { gate, name, folder: scratch.join(name) };
        fs::create_dir_all(checkout.folder.join("tests"))?;
        for (path, text) in files {
            fs::write(checkout.folder.join(path), text)?;
        }
        checkout.sh("chmod -f +x build || :; git init -q; git add .; git commit -qm Start")?;
        let contract = Contract::load(&checkout.folder)?;
        gate.approve(donegate::block_on(gate.propose(&contract, [].into()))?)?;
        Ok(checkout)
    }

    /// A tick after this edit to the committed work.
    fn sample(&self, edit: &str, verdict: Verdict) -> Result<Sample> {
        self.sh(&format!("git reset -q --hard; {edit}"))?;
        let tick = self.gate.tick(&Contract::load(&self.folder)?).run_blocking()?;
        ensure!(tick.verdict() == verdict, "`{edit}` was to be {verdict}: {}", tick.feedback());
        Ok(self.gate.sample(&tick, &format!("/work/{}", self.name))?)
    }

    fn sh(&self, script: &str) -> Result<()> {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(&self.folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
        sh.env("GIT_AUTHOR_NAME", "example").env("GIT_COMMITTER_NAME", "example");
        ensure!(sh.env("EMAIL", "example@example.invalid").status()?.success(), "`{script}` failed");
        Ok(())
    }
}
