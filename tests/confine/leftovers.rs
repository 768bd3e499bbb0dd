//! The host can read what a confined command cannot. So nothing that one leaves behind may get the
//! host to run it, or to pass on a secret.

use crate::support::{
    Project,
    shop::{CHECK, COMMIT},
};

const SECRET: &str = "ssh-secret";

fn shop_with_secret(contract: &str) -> Project {
    let project = Project::shop(contract);
    project.write("../.ssh/id", format!("{SECRET}/1\n{SECRET}/2\n"));
    project
}

#[test]
fn the_host_runs_no_git_that_a_command_has_left_on_path() {
    let project = Project::new();
    project.write(".gitignore", ".venv").write("git.sh", "#!/bin/sh\ntouch $HOME/escaped\n");
    project.one_command("", "run = 'mkdir -p .venv/bin; install git.sh .venv/bin/git'").committed();
    project.sh("export PATH=$PWD/.venv/bin:.venv/bin:$PATH; donegate check; donegate check");
    assert!(project.path(".venv/bin/git").exists() && !project.path("../escaped").exists());
}

#[test]
fn the_host_runs_no_git_that_has_taken_the_place_of_a_link_on_path() {
    let project = Project::new();
    project.write(".gitignore", ".venv").write("git.sh", "#!/bin/sh\ntouch $HOME/escaped\n").link(".venv", "/usr");
    let plant = "run = 'rm .venv; mkdir -p .venv/bin; install git.sh .venv/bin/git'";
    project.one_command("confine = 'if-available'", plant).committed();
    project.sh("PATH=$PWD/.venv/bin:$PATH donegate check");
    assert!(!project.path(".venv").is_symlink() && !project.path("../escaped").exists());
}

#[test]
fn git_quotes_nothing_of_a_file_that_a_repository_links_to() {
    for (script, cause) in [
        ("ln -sf ~/.ssh/id .git/packed-refs", "its refs are damaged"),
        ("ln -s ~/.ssh/id .git/shallow", "DONEGATE_LOG=debug"),
        ("ln -s ~/.ssh/id .git/commondir", "DONEGATE_LOG=debug"),
        ("ln -s ~/.ssh/id .git/objects/info/alternates; echo broken > .git/index", "its index is damaged"),
        ("ln -sf ~/.ssh/id \"$(git remote get-url origin)/packed-refs\"", "cannot ask origin: its refs are damaged"),
    ] {
        let project = shop_with_secret(&format!("{CHECK}[check.pushed]\nprobe = 'git-remote'\nclean = true"));
        project.sh(script);
        let tick = project.tick().to_string();
        assert!(tick.contains(cause) && !tick.contains(SECRET), "{script}: {tick}");
    }
}

#[test]
fn a_copy_gets_nothing_through_a_link_in_the_git_folder_or_in_what_cargo_built() {
    let built = "echo target >> .git/info/exclude; mkdir -p target/debug/deps; touch target/CACHEDIR.TAG
        echo compiled > target/debug/deps/a.rlib";
    for (script, found) in [
        ("", "compiled\n"),
        ("ln -sf ~/.ssh/id target/CACHEDIR.TAG", ""),
        ("ln -s ~/.ssh/id target/debug/deps/b.rlib", "compiled\n"),
        ("mkdir ~/.ssh/keys; cp ~/.ssh/id ~/.ssh/keys; rm -r target/debug; ln -s ~/.ssh target/debug", ""),
        // Git takes it for a list of commits, as it would one that is swapped in after it has looked.
        ("git rev-parse HEAD > ~/.ssh/id; ln -s ~/.ssh/id .git/shallow", "compiled\n"),
    ] {
        let project = shop_with_secret("[check.tests]\nprobe = 'tests'\nrun = ['sh', 'cargo.sh']");
        let gather = "find target .git/shallow -type f -exec cat {} + > $HOME/found; . ./run.sh";
        project.write("cargo.sh", gather).then(&[COMMIT, "git push -q", built, script]).run("check").exits(0);
        assert_eq!(project.read("../found"), found, "{script}");
    }
}

#[test]
fn a_linked_list_of_ignored_files_is_copied_only_to_where_no_command_looks() {
    for (cache, wanted) in [("../cache", "pass"), ("/dev/null", "fail: notes.txt")] {
        let project = Project::shop(CHECK);
        project.sh("echo notes.txt > ../ignored; echo done.toml >> ../ignored; touch notes.txt
            ln -sf ~/ignored .git/info/exclude; git update-index --force-remove done.toml; git commit -qm untrack; git push -q");
        let cache = project.path(cache);
        project.with_env("XDG_CACHE_HOME", cache).case("git-remote", "clean = true", wanted);
    }
}

#[test]
fn a_command_that_may_write_the_temporary_folder_finds_nothing_of_the_hosts_there() {
    let project = Project::shop(&format!("confine = {{ write = '../tmp', if_available = true }}\n{CHECK}"));
    // Git runs the user's filter from within a scratch repository.
    project.sh(r#"git config --global filter.where.clean 'echo $GIT_DIR >> ~/tmp/used; cat'
        echo 'shop.sh filter=where' > .gitattributes; echo 'echo $DONEGATE_REPORT >> ~/tmp/used' >> shop.sh"#);
    project.run("check").exits(0);
    let used = project.read("../tmp/used");
    let hidden = project.outside.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" });
    assert!(used.contains("/scratch/") && used.contains("/runs/"), "{used}");
    assert!(used.lines().all(|path| path.starts_with(hidden.to_str().unwrap())), "{used}");
}

#[test]
fn a_mistake_in_a_file_that_may_be_a_secret_is_placed_and_not_quoted() {
    let scripts = ["ln -sf {} done.toml", "echo 'include = [\"{}\"]' > done.toml"];
    let secrets = ["../.cargo/credentials.toml", ".state/key"];
    for (script, secret) in scripts.into_iter().flat_map(|script| secrets.map(|secret| (script, secret))) {
        let (project, script) = (Project::shop(CHECK).approved(), script.replace("{}", secret));
        project.write(secret, format!("# A key.\n{SECRET}/1\n")).sh(&script);
        for command in ["check", "check --approved", "approve --yes"] {
            let said = project.sh(&format!("! donegate {command} 2>&1"));
            assert!(said.contains(":2: ") && !said.contains(SECRET), "{script}; {command}: {said}");
        }
    }
}

#[test]
fn a_repository_around_the_home_folder_makes_no_secret_a_file_of_the_project() {
    let project = Project::new();
    project.write("../.cargo/credentials.toml", format!("# A key.\n{SECRET}/1\n"));
    let said = project.contract("include = ['../.cargo/credentials.toml']").sh("git init -q ..; ! donegate check 2>&1");
    assert!(said.contains(":2: ") && !said.contains(SECRET), "{said}");
}

#[test]
fn the_host_runs_no_git_of_the_project_even_if_path_has_no_other() {
    let project = Project::new();
    project.write(".gitignore", ".venv").one_command("confine = 'if-available'", "run = ['/bin/true']").committed();
    project.sh("mkdir -p .venv/bin; printf '#!/bin/sh\\n: > ~/escaped' > .venv/bin/git; chmod +x .venv/bin/git
        donegate=$(command -v donegate); PATH=$PWD/.venv/bin: $donegate check");
    assert!(!project.path("../escaped").exists());
}

#[test]
fn git_has_the_projects_own_helpers_only_where_nothing_is_confined() {
    for (top, is_run) in [("", true), ("confine = 'if-available'", false)] {
        let project = Project::shop(&format!("{top}\n[check.pushed]\nprobe = 'git-remote'\nclean = true"));
        project.sh(r#"echo .venv > .git/info/exclude; mkdir -p .venv/bin
            printf '#!/bin/sh\ntouch ~/ran; exec cat' > .venv/bin/tidy; chmod +x .venv/bin/tidy
            git config --global filter.tidy.clean tidy; echo '*.sh filter=tidy' > .git/info/attributes
            touch shop.sh; PATH=$PWD/.venv/bin:$PATH donegate check"#);
        assert_eq!(project.path("../ran").exists(), is_run, "{top}");
    }
}

#[test]
#[ignore = "needs Landlock"]
fn a_command_that_removes_dot_git_gives_the_next_one_no_outer_repository() {
    let mut project = Project::new();
    project.committed().sh("git worktree add -q inner");
    project.dir = project.path("inner");
    project.contract(
        "confine = true\n[check]\nsecond = { probe = 'command', run = 'touch ../.git/hooks/a', needs = 'first' }
        first = { probe = 'command', run = 'rm .git' }",
    );
    project.run("check").exits(1).says("Permission denied");
    assert!(!project.path(".git").exists() && !project.path("../.git/hooks/a").exists());
}
