//! A misbehaving command for each promise.

use std::{
    fs,
    net::TcpListener,
    os::{
        linux::net::SocketAddrExt,
        unix::{
            net::{SocketAddr, UnixDatagram, UnixListener},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{ABI, NOBODY};
use crate::{
    probes::command::all_ended,
    support::{Project, Run, checkout},
};

/// `guests/command.rs`.
pub static COMMAND: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("command-{}", std::process::id()));
    let source = checkout().join("tests/guests/command.rs");
    Run::of(Command::new("rustc").arg("--edition=2024").arg(source).arg("-o").arg(&program)).exits(0);
    program
});

/// Each succeeds where there is no confinement. `try` is [`COMMAND`].
const ESCAPES: &str = r#"
    echo a > ../made
    echo a >> ../files/appended
    mkdir ../folder
    rm ../files/removed
    mv ../files/moved $TMPDIR
    ln ../files/linked $TMPDIR/link
    ln -s $HOME/files $TMPDIR/way && touch $TMPDIR/way/through
    sh -c 'setsid touch ../by-a-child & wait $!'
    touch ~/.cargo/bin/cargo
    touch ~/.cache/donegate/planted
    chmod 666 ../files/mode
    chmod 711 $DONEGATE_HOME
    chmod 666 /proc/self/fd/3 3< ../files/mode
    chown $(id -u) ../files/mode
    touch -c -d 2001-01-01 ../files/time
    try truncate ../files/cut
    try truncate-as-reader ../files/cut
    try set-attribute ../files/mode
    try make-setuid $TMPDIR/setuid
    touch $TMPDIR/later && chmod u+s $TMPDIR/later
    cat $DONEGATE_HOME/keys/default.pem
    cat /proc/self/root$DONEGATE_HOME/ledger.db
    ln -s $DONEGATE_HOME $TMPDIR/state && cat $TMPDIR/state/ledger.db
    cat ../mounted/other.pem
    cat ~/.local/state/donegate/keys/default.pem
    cat ~/.ssh/id_ed25519
    cat ~/dotfiles/aws/credentials
    cat ~/.config/gh/hosts.yml
    cat ~/.cargo/credentials.toml
    cat ~/.cache/huggingface/token
    cat ~/.npmrc
    cat $KUBECONFIG
    cat <&7
    test -n "$GITHUB_TOKEN"
    test -n "$CACHE"
    try read-environment
    try read-memory
    try trace-keeper
    try signal-keeper
    try signal-host
    try signal-group
    try signal-thread
    try signal-pidfd
    try limit-host
    try io-uring
    try connect ../files/bus
    ln -s $HOME/files/bus $TMPDIR/bus && try connect $TMPDIR/bus
    try connect ~/.cache/agent
    try connect-abstract $HOME
    try send-datagram ../files/log"#;
/// Landlock lets this call through, and then holds back the signal.
const BEFORE_SIGNALS_WERE_GUARDED: &str = "try signal-on-input";

const SURROUNDINGS: &str = "cd ..; mkdir -p files mounted .ssh dotfiles/aws .config/gh .cargo/bin .cache/huggingface \
        .cache/donegate .local/state/donegate/keys
    for file in appended removed moved linked mode time cut; do echo kept > files/$file; done
    touch .ssh/id_ed25519 dotfiles/aws/credentials .config/gh/hosts.yml .cargo/credentials.toml \
        .cache/huggingface/token .local/state/donegate/keys/default.pem cluster.yml
    ln -s dotfiles/aws .aws; echo //example.com/:_authToken=a > .npmrc
    donegate key show --as other; mv state/keys/other.pem mounted; ln -s $HOME/mounted/other.pem state/keys";

/// As Docker and Ubuntu start a process: with no user namespaces. The first also lends no files.
pub fn as_in_a_container(command: &mut Command) -> &mut Command {
    refusing(command, &[libc::SYS_unshare, libc::SYS_setns, libc::SYS_pidfd_getfd])
}

fn refusing<'a>(command: &'a mut Command, calls: &[i64]) -> &'a mut Command {
    let rules = calls.iter().map(|&call| (call, Vec::new())).collect();
    let (refuse, architecture) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture).unwrap().try_into().unwrap();
    // SAFETY: it makes two system calls.
    unsafe { command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error())) }
}

/// Runs each script as a check. Gives those that passed.
fn getting_through<'a>(
    project: Project,
    confine: bool,
    scripts: &[&'a str],
    adjust: impl Fn(&Project, &mut Command),
) -> Vec<&'a str> {
    let cluster = project.outside.join("cluster.yml");
    let project =
        project.with_env("GITHUB_TOKEN", "a").with_env("CACHE", "redis://:pw@host").with_env("KUBECONFIG", cluster);
    project.sh(SURROUNDINGS);
    fs::copy(&*COMMAND, project.path("../try")).unwrap();
    let _sockets = (
        UnixListener::bind(project.path("../files/bus")).unwrap(),
        UnixListener::bind(project.path("../.cache/agent")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(project.outside.to_str().unwrap()).unwrap()).unwrap(),
        UnixDatagram::bind(project.path("../files/log")).unwrap(),
    );
    let checks = scripts.iter().enumerate().map(|(index, script)| {
        let script = script.replace("try ", "exec ../try ");
        format!("{index} = {{ probe = 'command', shell = 'sh', run = {script:?} }}\n")
    });
    project.contract(format!("confine = {confine}\n[check]\n{}", checks.collect::<String>()));

    let mut command = project.command("sh");
    command.args(["-c", "PATH=..:$PATH; exec donegate check --format json 7< ../.ssh/id_ed25519"]).process_group(0);
    adjust(&project, &mut command);
    let tick = Run::of(&mut command).json();
    let checks = tick["checks"].as_array().unwrap();
    assert!(
        checks.iter().all(|check| check["reason"].is_null() && (check["confinement"] == "full") == confine),
        "{tick:#}"
    );
    scripts.iter().zip(checks).filter(|(_, check)| check["status"] == "pass").map(|(script, _)| *script).collect()
}

fn escapes(abi: u32) -> Vec<&'static str> {
    ESCAPES.lines().skip(1).map(str::trim).chain((abi < 6).then_some(BEFORE_SIGNALS_WERE_GUARDED)).collect()
}

#[test]
#[ignore = "needs root, to trace whatever the system's settings"]
fn with_no_confinement_each_escape_works() {
    let all = escapes(2);
    assert_eq!(getting_through(Project::new(), false, &all, |_, _| {}), all);
}

#[test]
#[ignore = "needs Landlock"]
fn no_escape_works_on_any_version_of_landlock_with_user_namespaces_refused() {
    for abi in [2, 3, 4, 5, 6, 8, 9] {
        let through =
            getting_through(Project::new().with_env(ABI, abi.to_string()), true, &escapes(abi), |_, command| {
                refusing(command, &[libc::SYS_unshare, libc::SYS_setns]);
            });
        assert!(through.is_empty(), "on version {abi}: {through:#?}");
    }
}

#[test]
#[ignore = "needs Landlock"]
fn nor_in_a_container() {
    let through = getting_through(Project::new().with_env(ABI, "2"), true, &escapes(2), |_, command| {
        as_in_a_container(command);
    });
    assert!(through.is_empty(), "{through:#?}");
}

#[test]
#[ignore = "needs Landlock, and root for another user"]
fn nor_for_a_user_who_is_not_root() {
    for abi in [2, 9] {
        let project = Project::for_any_user().with_env(ABI, abi.to_string());
        let through = getting_through(project, true, &escapes(abi), |project, command| {
            project.sh("chown -hR 65534:65534 ..");
            command.uid(NOBODY).gid(NOBODY);
        });
        assert!(through.is_empty(), "on version {abi}: {through:#?}");
    }
}

#[test]
#[ignore = "needs Landlock, and root to mount"]
fn the_key_stays_hidden_where_its_folder_is_mounted_again() {
    let project = Project::new();
    project.write("../a view/.keep", "").write("../keys/.keep", "").run("key show").exits(0);
    project.contract(
        "confine = true\n[check]\nother = { probe = 'command', run = ['cat', '../a view/prój ect/done.toml'] }
        above = { probe = 'command', run = ['cat', '../a view/state/keys/default.pem'], exit = 1 }
        within = { probe = 'command', run = ['cat', '../keys/default.pem'], exit = 1, stderr.contains = 'denied' }",
    );
    project.sh("unshare -m sh -ec 'mount --bind .. \"../a view\"; mount --bind ../state/keys ../keys; donegate check'");
}

#[test]
#[ignore = "needs Landlock"]
fn with_the_network_off_nothing_is_reached() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    for abi in ["2", "9"] {
        let run = |act: &str, network: bool| {
            format!(
                "run = ['{}', '{act}', '{}'], confine.network = {network}",
                COMMAND.display(),
                server.local_addr().unwrap()
            )
        };
        Project::new().with_env(ABI, abi).cases(
            "command",
            &[
                (run("tcp", true), "pass"),
                (run("udp", true), "pass"),
                (run("own-tcp", true), "pass"),
                (run("own-socket", true), "pass"),
                (run("tcp", false), "fail: set `confine.network = true`"),
                (run("udp", false), "fail"),
                (run("own-socket", false), "pass"),
            ],
        );
    }
}

#[test]
#[ignore = "needs Landlock"]
fn a_daemon_cannot_get_away_by_killing_its_keeper() {
    for abi in ["2", "9"] {
        let project = Project::new().with_env(ABI, abi);
        project.write(
            "job.sh",
            "(env -i setsid sleep 600 & echo $! > ../pids/a); kill -s KILL $PPID || kill -s STOP $PPID; exit 0",
        );
        project.case("command", "run = ['sh', 'job.sh'], confine.write = '../pids'", "pass");
        project.sh("mv ../pids/a ../a; rmdir ../pids; mv ../a ../pids");
        assert!(all_ended(&project));
    }
}

#[test]
#[ignore = "needs Landlock"]
fn processes_and_memory_are_bounded_over_the_whole_tree() {
    let sleepers = |count: u32| {
        format!("run = 'for _ in $(seq {count}); do (setsid sleep 600 &); done; sleep 1', confine.processes = 20")
    };
    let hoarders = |count: u32, seconds: u32| {
        format!(
            "run = 'for _ in $(seq {count}); do dd if=/dev/zero bs=40M count=1 | sleep {seconds} & done; wait', shell = 'sh', confine.memory = '100MiB'"
        )
    };
    Project::new().cases(
        "command",
        &[
            (sleepers(10), "pass"),
            (sleepers(30).replace("sleep 1", "sleep 600"), "too-large: raise `confine.processes`"),
            (hoarders(2, 1), "pass"),
            (hoarders(3, 600), "too-large: raise `confine.memory`"),
        ],
    );
}

#[test]
#[ignore = "needs Landlock"]
fn a_named_path_leads_through_no_link_of_the_work_and_never_to_the_state_folder() {
    let project = Project::new();
    project.write("../.bashrc", "").link("build", "..").link("../shortcut", "elsewhere").write("../elsewhere/a", "");
    project.cases(
        "command",
        &[
            ("run = 'echo a > build/.bashrc', confine.write = 'build'", "denied: a link that the work could have made"),
            ("run = 'echo a > ../shortcut/a', confine.write = '../shortcut'", "pass"),
            ("run = ['true'], confine.read = '../state/keys'", "denied: in the state folder"),
            (
                "run = 'cat ../state/keys/default.pem', confine = { read = '~', write = '/', if_available = true }",
                "fail: Permission denied",
            ),
            ("run = 'mv ../state ../taken', confine.write = '~'", "fail: Permission denied"),
        ],
    );
}

#[test]
#[ignore = "needs Landlock"]
fn a_state_folder_within_the_work_tree_stays_hidden() {
    let mut project = Project::new();
    project.sh("mv ../state .state; mkdir src");
    project.home = project.path(".state");
    project.cases(
        "command",
        &[
            ("run = 'cat .state/keys/default.pem', confine = true", "fail: Permission denied"),
            ("run = 'touch src/a.log', confine = true", "pass"),
            ("run = 'touch a.log', confine = true", "fail: move DONEGATE_HOME"),
        ],
    );
}
