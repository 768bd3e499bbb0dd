//! `git-remote` with git as people set it up, and with all that a clone needs.

use serde_json::{Value, json};

use crate::support::{
    Project, sha256,
    site::{Site, reply},
};

const GIT: &str = "git-remote";
const COMMIT: &str = "git commit -q --allow-empty -m more";

#[test]
fn work_counts_where_git_push_sends_it() {
    let project = Project::new();
    project.pushed().sh(&format!("git checkout -qb mine; {COMMIT}; git push -qu origin mine:theirs"));
    project.cases(GIT, &[("", "pass: branch theirs"), ("branch = 'mine'", "fail: no branch mine")]);
    project.sh("git remote rename origin hub");
    project.cases(GIT, &[("", "pass: on hub"), ("remote = 'origin'", "fail: no remote")]);
    project.sh(&format!("git init -q --bare ../fork.git; git remote set-url --push hub ../fork.git; {COMMIT}"));
    project.case(GIT, "", "fail: git push hub");
    project.sh("git push -q hub mine");
    project.cases(
        GIT,
        &[("", "pass: hub (push)"), ("url = '../fork.git'", "pass"), ("url = '../remote.git'", "fail: no branch")],
    );
    project.sh("git config --unset remote.hub.pushurl; git config url.../fork.git.pushInsteadOf ../remote.git");
    project.case(GIT, "", "pass");
    // A branch that follows another of this repository is not thereby pushed.
    project.sh(&format!("git branch -q base; git checkout -q -b next --track base; {COMMIT}; git branch -f base"));
    project.case(GIT, "", "fail: no remote");
}

#[test]
fn neither_the_repository_itself_nor_a_fork_stands_in_for_a_named_branch() {
    let project = Project::new();
    project.pushed().sh(&format!(
        "{COMMIT}; git config remote.origin.pushurl .; git remote add me .; git config branch.main.pushRemote me"
    ));
    project.case(GIT, "", "fail: without that commit");
    project.sh("git init -q --bare ../fork.git; git remote add fork ../fork.git; git push -qu fork main");
    project.cases(GIT, &[("", "pass: on fork"), ("branch = 'main'", "fail: on origin")]);
}

#[test]
fn a_pin_may_be_the_url_as_written_or_as_the_user_rewrites_it() {
    let project = Project::new();
    let real = format!("{}/remote.git", project.outside.display());
    project.pushed().sh("git remote set-url origin hub:remote.git; git config --global url.$HOME/.insteadOf hub:");
    project.cases(GIT, &[("url = 'hub:remote.git'".into(), "pass"), (format!("url = '{real}'"), "pass")]);
}

#[test]
fn a_sparse_checkout_lacks_nothing_that_it_left_out() {
    let project = Project::new();
    project.write("here/a", "").write("away/b", "").pushed().sh("git sparse-checkout set --cone --sparse-index here");
    project.case(GIT, "clean = true, paths = ['.', 'away/b', '{here,away}']", "pass");
    project.sh("rm here/a");
    project.cases(GIT, &[("paths = '.'", "fail: here/a is deleted"), ("clean = true", "fail: here/a")]);
}

#[test]
fn a_filter_runs_if_it_is_the_users_and_otherwise_blocks() {
    let project = Project::new();
    project.write(".gitattributes", "*.nb filter=strip\n").committed().write("a.nb", "code\nOUTPUT\n");
    project.sh("git config filter.strip.clean 'grep -v OUTPUT'; git add .; git commit -qm b; git push -q origin main");
    project.case(GIT, "paths = 'a.nb'", "unavailable: the filter `strip`");
    project.write("a.txt", "edited").case(GIT, "paths = '.'", "fail: a.txt");
    project.sh("git config --unset filter.strip.clean; git config -f ../work.inc filter.strip.clean 'grep -v OUTPUT'
        git config --global \"includeIf.gitdir:$PWD/.path\" ~/work.inc");
    project.case(GIT, "paths = 'a.nb'", "pass");
}

#[test]
fn each_submodules_commit_must_be_on_its_own_remote() {
    let project = Project::new();
    project.pushed().sh("git config --global protocol.file.allow always
        for name in lib deep; do git clone -q --bare ../remote.git ../$name.git; done
        git submodule -q add ../lib.git lib; git -C lib submodule -q add ../deep.git deep");
    let record = "git -C lib commit -qam next --allow-empty; git commit -qam next; git push -q origin main";
    project.sh(&format!("(cd lib/deep; {COMMIT}); {record}"));
    project.cases(GIT, &[("", "fail: the submodule lib is at"), ("submodules = false", "pass")]);
    project.sh("git -C lib push -q origin main");
    project.case(GIT, "", "fail: in lib, the submodule deep is at");
    project.sh("git -C lib/deep push -q origin main");
    project.case(GIT, "", "pass");

    // Its remote moves on, and it is not checked out.
    project.sh(&format!(
        "git clone -q ../lib.git ../other; (cd ../other; {COMMIT}; git push -q); git clone -q ../remote.git ../fresh"
    ));
    project.cases(GIT, &[("", "pass"), ("repo = '../fresh'", "pass")]);
    project.sh(&format!("git init -q inner; (cd inner; {COMMIT}); git add inner 2> /dev/null; git commit -qm inner; git push -q origin main"));
    project.case(GIT, "", "fail: inner is a repository with no URL");
}

/// Commits a pointer, as git-lfs would, and gives its object's id.
fn with_pointer(project: &Project) -> String {
    let oid = sha256("data");
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n");
    project.write("sub/.gitattributes", "*.bin filter=lfs\n").write("example.txt", pointer.replace(&oid[..4], "0000"));
    project.write("z.txt", &pointer).write("sub/a.bin", pointer).pushed();
    oid
}

#[test]
fn a_submodules_lfs_object_is_to_be_pushed_to_its_url() {
    let library = Project::new();
    with_pointer(&library);
    let url = library.sh("cd ../remote.git; pwd");
    let project = Project::new();
    project.pushed().sh(&format!(
        "git config --global protocol.file.allow always; git submodule -q add -b main '{}' lib
        git commit -qm lib; git push -q origin main",
        url.trim()
    ));
    project.cases(GIT, &[("", "fail: in lib, the LFS object of sub/a.bin"), ("", "fail: git lfs push --all /")]);
}

#[test]
fn an_lfs_server_is_asked_with_the_users_credentials() {
    let project = Project::new();
    let oid = with_pointer(&project);
    let server = Site::new(move |request| {
        if request.header("authorization") != "Basic bWU6aHVudGVyMg==" {
            return reply(401, &[], "");
        }
        let asked: Value = serde_json::from_slice(&request.body).unwrap();
        assert_eq!(asked["objects"], json!([{ "oid": oid, "size": 4 }]));
        let object = match request.path.as_str() {
            "/full/objects/batch" => json!({ "oid": oid, "actions": { "download": { "href": "/" } } }),
            _ => json!({ "oid": oid, "error": { "code": 404 } }),
        };
        reply(200, &[], json!({ "objects": [object] }).to_string())
    });
    project.sh(&format!("git config lfs.url {}/empty", server.url));
    project.cases(GIT, &[("", "unavailable: `lfs = false`"), ("lfs = false", "pass")]);
    project.sh("git config --global credential.helper '!f() { echo username=me; echo password=hunter2; }; f'");
    project.case(GIT, "", "fail: the LFS object of sub/a.bin");
    project.sh(&format!("git config lfs.url {}/full", server.url));
    project.case(GIT, "", "pass");

    // Over SSH, the server says where to ask and how.
    let endpoint =
        json!({ "href": format!("{}/full", server.url), "header": { "Authorization": "Basic bWU6aHVudGVyMg==" } });
    project.write(
        "../ssh",
        format!("[ \"$*\" = '-- me@hub.invalid git-lfs-authenticate a/b.git download' ] && echo '{endpoint}'"),
    );
    project.sh("git config lfs.url me@hub.invalid:a/b.git; git config --global core.sshCommand 'sh ~/ssh'");
    project.case(GIT, "", "pass");
}

#[test]
#[ignore = "needs git-lfs"]
fn real_lfs_objects_must_have_been_pushed() {
    let project = Project::new();
    project.pushed().write("a.bin", "data").sh("git remote set-url origin \"file://$HOME/remote.git\"
        git lfs install --local; git lfs track '*.bin'; git add .; git commit -qm b; git push -q --no-verify origin main");
    project.case(GIT, "", "fail: git lfs push --all origin");
    project.sh("git lfs push --all origin");
    project.case(GIT, "clean = true, paths = 'a.bin'", "pass");
    project.sh("git config --remove-section filter.lfs; git lfs install --skip-repo; mv ~/.gitconfig ~/work.inc
        git config --global \"includeIf.gitdir:$PWD/.path\" ~/work.inc");
    project.case(GIT, "paths = 'a.bin'", "pass");
    project.write("a.bin", "edit").case(GIT, "paths = 'a.bin'", "fail: has changes");
}
