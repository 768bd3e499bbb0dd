//! Ordinary work under confinement, and the hints where it needs a grant.

use super::ABI;
use crate::support::{
    HAZARDS, Project, Run, eventually,
    shop::{BUG, CHECK, COMMIT},
};

#[test]
#[ignore = "needs Landlock"]
fn ordinary_commands_work_on_any_version_of_landlock() {
    let scripts = [
        "mkdir -p out/a && echo a > out/a/f && mv out/a/f out/g && ln out/g out/h && : > out/g && rm -r out",
        "cd $(mktemp -d) && echo true > tool && chmod +x tool && ./tool && cp -a tool copy && chown $(id -u) copy",
        "cd $TMPDIR && mkdir d && ln -s none d/link && chmod 2750 d && touch -h -d 2001-01-01 d/link d \
         && tar cf a.tar d && rm -r d && tar xpf a.tar && test $(stat -c %a d) = 2750 && test $(date -r d +%Y) = 2001",
        "cd $TMPDIR && git init -q && git commit -qm a --allow-empty && git gc -q",
        "sleep 600 & kill $! && wait $!; test $? = 143",
        "timeout 0.1 sleep 600; test $? = 124",
        "ls / ~ > /dev/null && cat /etc/passwd ../library/a ~/.npmrc > /dev/stdout && head -c 1 /dev/urandom",
        "touch ~/.cache/tool/a /dev/null && rm $(mktemp -p /dev/shm)",
        "test $SITE = a",
    ];
    let cases = scripts.map(|script| (format!("run = {script:?}, confine = true"), "pass"));
    for abi in ["2", "5", "9"] {
        let project = Project::new().with_env(ABI, abi).with_env("SITE", "a");
        project.write("../library/a", "").write("../.cache/tool/old", "").write("../.npmrc", "fund=false");
        project.write(".gitignore", "out").committed().cases("command", &cases);
        assert_eq!(project.sh("ls ../tmp"), "");
    }
}

#[test]
#[ignore = "needs Landlock"]
fn a_failure_hints_at_the_grant_which_then_mends_it() {
    let project = Project::new().with_env("NPM_TOKEN", "a");
    project.write("../.aws/config", "").write("../reports/old", "").write("../.config/other/a", "");
    let mut cases = Vec::new();
    for (run, hint, grant) in [
        (
            "cat ~/.aws/config",
            "fail: if it should read ~/.aws/config, add that to `confine.read`",
            "read = '~/.aws/config'",
        ),
        (
            "echo a > ../reports/a",
            "fail: if it should write ~/reports, add that to `confine.write`",
            "write = '~/reports'",
        ),
        ("mkdir -p ~/.tool/a", "fail: if it should write ~/.tool, add", "write = '~/.tool'"),
        ("mkdir -p ~/.cache/new/a", "fail: if it should write ~/.cache/new, add", "write = '~/.cache/new'"),
        ("mkdir -p ~/.config/new/a", "fail: if it should write ~/.config/new, add", "write = '~/.config/new'"),
        ("mkdir -p ~/.cache/v1.2/a", "fail: if it should write ~/.cache/v1.2, make that", "write = '~/.cache/v1.2/'"),
        ("mkdir -p ../out.d/a", "fail: if it should write ~/out.d, make that", "write = '../out.d/'"),
        (": ${NPM_TOKEN?}", "fail: if it should see $NPM_TOKEN, add that to `confine.env`", "env = 'NPM_TOKEN'"),
    ] {
        let run = format!("run = {:?}", run.replace("${", "$${"));
        project.case("command", &format!("{run}, confine = true"), hint);
        cases.push((format!("{run}, confine.{grant}"), "pass"));
    }
    project.cases("command", &cases);
    project.case("command", "run = 'test $NPM_TOKEN = b', env.NPM_TOKEN = 'b', confine = true", "pass");

    let plain = project.case("command", "run = 'echo 1 failed; exit 1', confine = true", "fail");
    assert!(
        plain["message"].is_null() && plain["warnings"][0].as_str().unwrap().contains("withheld: NPM_TOKEN"),
        "{plain}"
    );
}

#[test]
#[ignore = "needs Landlock"]
fn a_pass_warns_of_a_variable_that_its_skipped_tests_may_have_lacked() {
    for (variable, output, warns) in [
        ("DATABASE_URL", "3 passed, 2 skipped", true),
        ("STRIPE_KEY", "skipping: STRIPE_KEY is not set", true),
        ("DATABASE_URL", "3 passed; 0 ignored", false),
        ("CI_JOB_TOKEN_URL", "3 passed, 2 skipped", false),
    ] {
        let keys = format!("run = ['echo', '{output}'], confine = true");
        let check = Project::new().with_env(variable, "a").case("command", &keys, "pass");
        assert_eq!(check["warnings"].to_string().contains(&format!("without {variable}")), warns, "{check}");
    }
}

#[test]
#[ignore = "needs Landlock"]
fn a_job_may_keep_its_caches_and_settings_in_the_work_tree() {
    let project = Project::new();
    project.write(".ci/npmrc", "//example.com/:_authToken=a");
    let (cache, settings) = (project.path(".cache"), project.path(".ci/npmrc"));
    let project = project.with_env("XDG_CACHE_HOME", cache).with_env("NPM_CONFIG_USERCONFIG", settings);
    project.case("command", "run = 'mkdir target .cache/new && cat .ci/npmrc', confine = true", "pass");
}

#[test]
#[ignore = "needs Landlock"]
fn in_a_linked_work_tree_git_reads_and_needs_a_grant_to_write() {
    let mut project = Project::new();
    project.write("a", "").committed().sh("git worktree add -q ../linked");
    project.dir = project.path("../linked");
    let commit = "run = 'git commit -qm b --allow-empty'";
    project.case("command", "run = 'git status && git diff --exit-code a && git log', confine = true", "pass");
    project.case("command", &format!("{commit}, confine = true"), "fail: if it should write ~/prój ect/.git");
    project.case("command", &format!("{commit}, confine.write = '~/prój ect/.git'"), "pass");
}

#[test]
#[ignore = "needs Landlock"]
fn tests_red_green_and_a_custom_probe_are_confined_too() {
    let project = Project::shop("");
    project.write("h.wasm", HAZARDS).write("ok.txt", "").write("tests/key.sh", "! cat $DONEGATE_HOME/keys/default.pem");
    project.then(&[BUG, COMMIT, "git checkout -q HEAD~ shop.sh", COMMIT]).contract(format!(
        "confine = true\n{CHECK}[check.red]\nprobe = 'red-green'\nrevert = 'shop.sh'\nbase = 'HEAD~2'
red_output = 'wrong'
        run = '. ./shop.sh; touch made ~/escaped || test -f made && . tests/total.sh || ! echo wrong'
        [check.custom]\nprobe = './h.wasm'\nhazard = 'run'\ntarget = 'touch ../escaped'
        allow = {{ read = 'ok.txt', run = [['touch', '../escaped']] }}"
    ));
    let tick = project.then(&[COMMIT, "git push -q"]).tick();
    let checks = tick["checks"].as_array().unwrap();
    assert!(tick["verdict"] == "done" && checks.iter().all(|check| check["confinement"] == "full"), "{tick:#}");
    assert!(!project.path("../escaped").exists());
}

#[test]
#[ignore = "needs Landlock"]
fn its_temporary_folder_goes_even_if_the_host_is_killed() {
    let project = Project::new();
    let mut host = project.one_command("confine = true", "run = 'mktemp; touch started; sleep 600'").spawn("check");
    eventually("the command has started", || project.path("started").exists());
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("the folder is gone", || project.sh("ls ../tmp").is_empty());
}

const PYTEST: &str = "import http.server, multiprocessing, os, pty, shutil, subprocess, threading, urllib.request
def test_files(tmp_path):
    assert os.stat(shutil.copy2(__file__, tmp_path)).st_mtime == os.stat(__file__).st_mtime
def test_workers():
    with multiprocessing.get_context('forkserver').Pool(2) as pool:
        assert pool.map(abs, [-1]) == [1]
def test_server():
    server = http.server.HTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    assert urllib.request.urlopen(f'http://localhost:{server.server_port}').status == 200
def test_child():
    child = subprocess.Popen(['sleep', '600'], stdin=pty.openpty()[1])
    child.terminate()
    assert child.wait() == -15
def test_is_confined():
    assert os.getuid() == 65534 and subprocess.call(['touch', os.path.expanduser('~/a')]) != 0
";
const JEST: &str =
    "it('starts a child', () => { expect(String(require('child_process').execSync('echo a'))).toBe('a\\n'); });";
const CARGO: &str = "/// ```\n/// assert_eq!(shop::one(), 1);\n/// ```\npub fn one() -> u8 { 1 }
#[test]\nfn copies() { std::fs::copy(\"Cargo.toml\", std::env::temp_dir().join(\"a\")).unwrap(); }";

#[test]
#[ignore = "needs Landlock, pytest, jest, and root for another user"]
fn real_suites_pass_for_a_user_who_is_not_root() {
    let home = std::env::home_dir().unwrap();
    let rustup = std::env::var_os("RUSTUP_HOME").unwrap_or(home.join(".rustup").into());
    let mut project = Project::for_any_user().with_env("RUSTUP_HOME", rustup).with_env("TOOLS", home);
    project.env.extend(std::env::var("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN".into(), name)));
    project
        .write(".gitignore", "target\nCargo.lock\n__pycache__\n.pytest_cache\n")
        .write("python/test_a.py", PYTEST)
        .write("js/package.json", r#"{"scripts": {"test": "jest"}}"#)
        .write("js/a.test.js", JEST)
        .write("rust/Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n")
        .write("rust/src/lib.rs", CARGO);
    let mut contract = String::from("confine = true\n[check]\n");
    for (dir, runner, run) in
        [("python", "pytest", "python3 -m pytest"), ("js", "jest", "npm test"), ("rust", "cargo", "cargo test")]
    {
        let keys = format!("dir = '{dir}', run = {:?}", Vec::from_iter(run.split(' ')));
        contract += &format!(
            "{dir} = {{ probe = 'command', {keys} }}\n{runner} = {{ probe = 'tests', runner = '{runner}', {keys} }}\n"
        );
    }
    project.contract(contract).published().sh("chown -R 65534:65534 ..; mkdir -m 755 ../open");
    // The tools are in our home folder. This test alone sees that as open to others.
    let script = "mount -t overlay -o lowerdir=$HOME/open:$TOOLS none $TOOLS
        exec setpriv --reuid 65534 --regid 65534 --clear-groups ../donegate check --confined";
    for abi in ["2", "9"] {
        Run::of(project.command("unshare").args(["-m", "sh", "-ec", script]).env(ABI, abi)).exits(0).says("6 of 6");
    }
}
