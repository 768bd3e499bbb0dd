//! Taking measurements, and writing them as rows.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

const BINARY: &str = env!("CARGO_BIN_EXE_donegate");
/// How old a file must be before donegate trusts its stamp.
const STAMPS_SETTLE_IN: Duration = Duration::from_millis(2100);

#[derive(Clone, Copy)]
pub enum Amount {
    Seconds(f64),
    Bytes(f64),
    PerSecond(f64),
}

pub struct Row {
    pub work: String,
    pub against: &'static str,
    /// Ours, then the peer's.
    pub amounts: [Amount; 2],
    pub goal: Option<f64>,
}

impl Row {
    pub fn time(
        work: impl Into<String>,
        against: &'static str,
        seconds: [f64; 2],
        goal: impl Into<Option<f64>>,
    ) -> Self {
        Self { work: work.into(), against, amounts: seconds.map(Amount::Seconds), goal: goal.into() }
    }

    /// Its goal is the least ratio that will do.
    pub fn rate(work: &str, against: &'static str, rates: [f64; 2], goal: f64) -> Self {
        Self { work: work.into(), against, amounts: rates.map(Amount::PerSecond), goal: Some(goal) }
    }

    pub fn memory(work: impl Into<String>, against: &'static str, bytes: [f64; 2], goal: f64) -> Self {
        Self { work: work.into(), against, amounts: bytes.map(Amount::Bytes), goal: Some(goal) }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bytes(bytes @ ..1e6) => write!(f, "{:.0} KB", bytes / 1e3),
            Self::Bytes(bytes) => write!(f, "{:.0} MB", bytes / 1e6),
            Self::PerSecond(rate) => write!(f, "{rate:.0} a second"),
            Self::Seconds(seconds @ ..1e-3) => write!(f, "{:.0} µs", seconds * 1e6),
            Self::Seconds(seconds @ ..1.0) => write!(f, "{:.1} ms", seconds * 1e3),
            Self::Seconds(seconds) => write!(f, "{seconds:.2} s"),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [ours, theirs] =
            self.amounts.map(|(Amount::Seconds(amount) | Amount::Bytes(amount) | Amount::PerSecond(amount))| amount);
        let ratio = ours / theirs;
        let is_met = |goal| match self.amounts[0] {
            Amount::PerSecond(_) => ratio >= goal,
            Amount::Seconds(_) | Amount::Bytes(_) => ratio <= goal,
        };
        let goal = self.goal.map(|goal| format!("{goal}×, {}", if is_met(goal) { "met" } else { "missed" }));
        let goal = goal.unwrap_or_default();
        write!(
            f,
            "| {} | {} | {} | {} | {ratio:.2}× | {goal} |",
            self.work, self.amounts[0], self.against, self.amounts[1]
        )
    }
}

/// A folder to work in. It is under `target`, so that the ledger is on a real disk.
pub struct Bench(tempfile::TempDir);

impl Bench {
    pub fn new() -> Result<Self> {
        let bench = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
        // Or a tick would look at our own checkout, and take longer whenever that is clean.
        time(&mut bench.command("git init"))?;
        Ok(bench)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.path(path), content)?)
    }

    /// `keys` gives those of each check.
    pub fn write_checks(&self, name: &str, count: usize, keys: impl Fn(usize) -> String) -> Result<()> {
        self.write(name, (0..count).map(|index| format!("[check.c{index}]\n{}\n", keys(index))).collect::<String>())
    }

    /// All but the state folder.
    pub fn commit(&self) -> Result<()> {
        self.write(".gitignore", "state")?;
        time(&mut self.command("git add ."))?;
        let commit = "git -c user.name=a -c user.email=a@example.invalid -c gc.auto=0 commit --no-gpg-sign -m a";
        time(&mut self.command(commit)).map(drop)
    }

    /// `line` is split as a shell would, but no shell runs.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap_or_default();
        let mut command = Command::new(if words[0] == "donegate" { BINARY } else { &words[0] });
        command
            .args(&words[1..])
            .current_dir(self.0.path())
            .env("DONEGATE_HOME", self.path("state"))
            .env("NO_PROXY", "*");
        // Cargo sets this, and the loader would search it at every start.
        command.env_remove("LD_LIBRARY_PATH").env_remove("DONEGATE_LEDGER");
        command
    }

    pub fn memory(&self, line: &str) -> Result<f64> {
        peak_memory(self, line, |line| self.command(line))
    }
}

/// Peak resident bytes, by GNU time.
pub fn peak_memory(bench: &Bench, line: &str, command: impl FnOnce(&str) -> Command) -> Result<f64> {
    time(&mut command(&format!("time -f %M -o peak {}", line.replacen("donegate", BINARY, 1))))?;
    Ok(fs::read_to_string(bench.path("peak"))?.trim().parse::<f64>()? * 1024.0)
}

/// A run that fails is an error, and never a fast time.
pub fn time(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    let output = command.stdout(Stdio::null()).stderr(Stdio::piped()).output();
    let output = output.with_context(|| format!("cannot run {}", Path::new(command.get_program()).display()))?;
    ensure!(output.status.success(), "{:?} failed: {}", command.get_program(), String::from_utf8_lossy(&output.stderr));
    Ok(started.elapsed().as_secs_f64())
}

/// The median of each. They take turns, so that noise falls on both, after one round to warm up.
pub fn side_by_side(
    rounds: usize,
    mut ours: impl FnMut() -> Result<f64>,
    mut theirs: impl FnMut() -> Result<f64>,
) -> Result<[f64; 2]> {
    ours()?;
    theirs()?;
    // Until then, the code that was just compiled is read whole for its MAC at every start.
    std::thread::sleep(STAMPS_SETTLE_IN);
    let samples = (0..rounds).map(|_| Ok([ours()?, theirs()?])).collect::<Result<Vec<_>>>()?;
    Ok([0, 1].map(|side| {
        let mut times: Vec<f64> = samples.iter().map(|round| round[side]).collect();
        times.sort_by(f64::total_cmp);
        times[rounds / 2]
    }))
}

pub fn commands(rounds: usize, mut ours: Command, mut theirs: Command) -> Result<[f64; 2]> {
    side_by_side(rounds, || time(&mut ours), || time(&mut theirs))
}
