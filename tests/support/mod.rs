//! A project folder with a state folder of its own, and the binary to run in it.

pub mod browser;
pub mod client;
pub mod database;
pub mod git;
pub mod heap;
pub mod receipt;
pub mod shop;
pub mod site;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_donegate");
pub const HAZARDS: &[u8] = include_bytes!("../guests/hazards.wasm");
/// Done while `a.json` parses.
pub const ONE_FILE: &str = "[check.a]\nprobe = 'file-parse'\npath = 'a.json'\n";

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize().unwrap()
}

/// Compiled once for all tests, and kept between runs.
static WARM: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("warm");
    Run::of(Command::new(BINARY).arg("warm").env("DONEGATE_HOME", &home)).exits(0);
    home
});

/// A state folder that has no ledger and no signing key, and shares the compiled probes.
pub fn warm_home(home: &Path) {
    fs::create_dir_all(home.join("keys")).unwrap();
    fs::copy(WARM.join("keys/cache.key"), home.join("keys/cache.key")).unwrap();
    std::os::unix::fs::symlink(WARM.join("cache"), home.join("cache")).unwrap();
}

pub struct Project {
    _scratch: TempDir,
    /// Holds the project, the state folder and whatever else a test needs.
    pub outside: PathBuf,
    pub dir: PathBuf,
    pub home: PathBuf,
    pub env: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        let project = Self::cold();
        warm_home(&project.home);
        project
    }

    /// With no state folder yet.
    pub fn cold() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let outside = scratch.path().canonicalize().unwrap();
        let dir = outside.join("prój ect");
        fs::create_dir(&dir).unwrap();
        fs::create_dir(outside.join("tmp")).unwrap();
        Self { _scratch: scratch, home: outside.join("state"), dir, outside, env: Vec::new() }
    }

    /// With a contract that is done.
    pub fn done() -> Self {
        let project = Self::new();
        project.contract(ONE_FILE).write("a.json", "{}");
        project
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().to_str().unwrap().into()));
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn contract(&self, text: impl AsRef<[u8]>) -> &Self {
        self.write("done.toml", text)
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
        self
    }

    pub fn sql(&self, script: &str) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.path("site.db")).unwrap();
        connection.execute_batch(script).unwrap();
        connection
    }

    pub fn ledger(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.join("ledger.db")).unwrap()
    }

    /// Any program, in the project, apart from the user's own settings.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.env_clear().current_dir(&self.dir).stdin(Stdio::null());
        command
            .env("PATH", path)
            .env("HOME", &self.outside)
            .env("DONEGATE_HOME", &self.home)
            .env("TMPDIR", self.outside.join("tmp"));
        command.envs(git::IDENTITY).envs(self.env.iter().cloned());
        command
    }

    /// `arguments` are split as a shell would.
    pub fn donegate(&self, arguments: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    #[must_use = "say how it must exit"]
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.donegate(arguments))
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.donegate(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Standard input stays open until the command has ended.
    #[must_use = "say how it must exit"]
    pub fn feed(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        let mut child = self.spawn(arguments);
        let mut stdin = child.stdin.take().unwrap();
        let _ = stdin.write_all(input.as_ref());
        Run::wait(child)
    }

    pub fn sh(&self, script: &str) -> String {
        Run::of(self.command("sh").args(["-ec", script])).exits(0).stdout.trim().into()
    }

    #[must_use = "say what its verdict must be"]
    pub fn tick(&self) -> Value {
        self.run("check --format json").json()
    }

    /// Runs one tick with a check for each case. A case is its keys, as in an inline
    /// table, and what it comes to: a status or a reason, then `: ` and text that it says.
    #[track_caller]
    pub fn cases(&self, probe: &str, cases: &[(impl AsRef<str>, &str)]) -> Value {
        let checks = cases
            .iter()
            .enumerate()
            .map(|(index, (keys, _))| format!("case-{index} = {{ probe = '{probe}', {} }}\n", keys.as_ref()));
        let tick = self.contract(format!("[check]\n{}", checks.collect::<String>())).tick();
        let results = cases.iter().zip(tick["checks"].as_array().unwrap());
        let wrong: Vec<String> = results
            .filter(|((_, wanted), check)| !comes_to(check, wanted))
            .map(|((keys, wanted), check)| format!("{}\n  wanted {wanted}\n  got {check}", keys.as_ref()))
            .collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        tick
    }

    #[track_caller]
    pub fn case(&self, probe: &str, keys: &str, wanted: &str) -> Value {
        self.cases(probe, &[(keys, wanted)])["checks"][0].take()
    }
}

pub fn comes_to(check: &Value, wanted: &str) -> bool {
    let (outcome, says) = wanted.split_once(": ").unwrap_or((wanted, ""));
    let findings =
        check["findings"].as_array().unwrap().iter().filter(|finding| finding["passed"] == (outcome == "pass"));
    let said = findings.map(finding_line).collect::<String>() + check["message"].as_str().unwrap_or_default();
    (check["status"] == outcome || check["reason"] == outcome) && said.contains(says)
}

fn finding_line(finding: &Value) -> String {
    let text = |key| finding[key].as_str().unwrap();
    let place = &finding["location"];
    format!(
        "{} {} {} at {}:{}:{}\n",
        text("name"),
        text("expected"),
        text("observed"),
        place["path"].as_str().unwrap_or_default(),
        place["line"],
        place["column"]
    )
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[must_use = "say how it must exit"]
    pub fn of(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Self::wait(child.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program())))
    }

    #[must_use = "say how it must exit"]
    pub fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "nothing says {text:?}:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON: {:?}\n{}{}", self.code, self.stdout, self.stderr))
    }
}

/// Waits for something that is bound to happen. The bound only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

/// A server that ends with its test.
pub struct Daemon(pub Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Gzip that inflates to 200 MiB of spaces after `start`.
pub fn gzip_bomb(start: &str) -> Vec<u8> {
    gzip(&[start.as_bytes(), &vec![b' '; 200 << 20]].concat())
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 20, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}
