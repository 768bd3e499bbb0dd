use crate::support::Project;

const GIT: &str = "git-remote";

#[test]
fn a_commit_counts_only_once_the_remote_has_it() {
    let project = Project::new();
    project.case(GIT, "", "fail: not in a git repository");
    project.committed().cases(
        GIT,
        &[
            ("", "fail: origin has no branch main"),
            ("remote = 'upstream'", "fail: no remote"),
            ("commit = 'nope'", "fail: no commit"),
        ],
    );
    project.sh("git update-ref refs/remotes/origin/main HEAD; git push -q ../remote.git main:old/main main:refs/heads/x/refs/heads/main main:refs/tags/main");
    project.case(GIT, "", "fail: no branch main");
    project.sh("git push -q origin refs/heads/main; git update-ref -d refs/remotes/origin/main");
    project.cases(
        GIT,
        &[
            ("", "pass"),
            ("relation = 'equals', url = '../remote.git'", "pass"),
            ("url = '../other.git'", "fail: ../remote.git"),
        ],
    );
    project.sh("git commit -q --allow-empty -m two; git checkout -q --detach");
    project.cases(
        GIT,
        &[
            ("", "fail: detached"),
            ("branch = 'main'", "fail: without that commit"),
            ("branch = 'main', commit = 'HEAD~1'", "pass"),
        ],
    );
}

#[test]
fn head_and_config_are_as_an_earlier_check_of_the_tick_left_them() {
    let commit = "git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m new";
    for (change, says) in [
        ("git pack-refs --all".into(), "pass     pushed"),
        (commit.into(), "without that commit"),
        (format!("{commit} && git pack-refs --all"), "without that commit"),
        ("git checkout -qb topic".into(), "no branch topic"),
        ("git checkout -q --detach".into(), "detached"),
        ("git remote remove origin".into(), "no remote"),
        ("ln -sf ../../../../token .git/refs/heads/main".into(), "no commit yet"),
    ] {
        let project = Project::new();
        project.pushed().write("../token", "ab".repeat(20)).contract(format!(
            "[check.before]\nprobe = 'git-remote'\noptional = true\n\
             [check.change]\nprobe = 'command'\nrun = '{change}'\nneeds = 'before'\n\
             [check.pushed]\nprobe = 'git-remote'\nneeds = 'change'"
        ));
        let run = project.run("check").says(says);
        assert!(!run.stdout.contains("abab"), "{}", run.stdout);
    }
}

#[test]
fn a_single_branch_clone_needs_no_tracking_ref() {
    let project = Project::new();
    project.pushed().sh("git clone -q --single-branch ../remote.git clone; cd clone; git checkout -qb topic; git commit -q --allow-empty -m t; git push -q origin topic");
    project.case(GIT, "repo = 'clone', paths = ['a.txt', 'clone/a.txt'], clean = true", "pass");
}

#[test]
fn an_annotated_tag_is_peeled() {
    let project = Project::new();
    project.pushed().sh("git tag -a v1 -m v1; git tag -a v2 -m v2; git push -q origin v1");
    project.cases(
        GIT,
        &[("tag = 'v1', relation = 'equals'", "pass"), ("tag = 'v2'", "fail: no tag v2"), ("tag = 'v*'", "fail")],
    );
}

#[test]
fn a_remote_that_moved_on_still_contains_the_commit() {
    let project = Project::new();
    project
        .pushed()
        .overtaken()
        .sh("git clone -q --depth 1 \"file://$PWD/../remote.git\" ../shallow; git worktree add -q ../linked -b linked");
    project.overtaken().overtaken().sh("cd ../shallow; git fetch -q --depth 1");
    let snapshot = || project.sh("find .git ../shallow/.git -type f -exec cksum {} + | sort");
    let before = snapshot();
    project.cases(
        GIT,
        &[
            ("", "pass: a descendant"),
            ("relation = 'equals'", "fail"),
            ("repo = '../shallow'", "pass"),
            ("repo = '../linked', branch = 'main', clean = true", "pass"),
            ("clean = true, paths = 'a.txt'", "pass"),
        ],
    );
    assert_eq!(snapshot(), before, "the repository was changed");
    project.sh("git commit -q --allow-empty -m mine; cd ../shallow; git commit -q --allow-empty -m mine");
    project.cases(GIT, &[("", "fail: without that commit"), ("repo = '../shallow'", "fail: without that commit")]);
}

#[test]
fn a_replaced_or_grafted_parent_is_not_believed() {
    let project = Project::new();
    project.pushed().sh("git commit -q --allow-empty -m unpushed --amend; git replace --graft origin/main HEAD; echo $(git rev-parse origin/main HEAD) > .git/info/grafts");
    project.case(GIT, "", "fail: without that commit");
}

#[test]
fn clean_and_paths_see_through_what_git_status_is_told_to_hide() {
    let project = Project::new();
    project.write(".gitignore", "*.log\n").write("docs/b.txt", "b").pushed().write("docs/run.log", "");
    project.cases(
        GIT,
        &[
            ("clean = true, paths = ['docs', 'docs/*.txt', './a.txt']", "pass"),
            ("paths = 'docs/run.log'", "fail: ignored"),
            ("paths = 'gone'", "fail: neither"),
            ("paths = 'docs/*.{txt,log}'", "fail: ignored"),
        ],
    );
    project.write("docs/new.tmp", "").sh("git config status.showUntrackedFiles no");
    project.cases(
        GIT,
        &[
            ("clean = true", "fail: docs/new.tmp"),
            ("clean = true, ignore = '*.tmp'", "pass"),
            ("clean = true, ignore = 'docs/new.tmp'", "pass"),
            ("paths = 'docs/new.tmp'", "fail: not in the commit"),
            ("paths = 'docs'", "fail: new.tmp"),
        ],
    );
    project.sh("rm docs/new.tmp; git update-index --assume-unchanged a.txt; git update-index --skip-worktree docs/b.txt; echo two > a.txt; echo c > docs/b.txt");
    project.cases(
        GIT,
        &[("clean = true", "fail: a.txt has changes to commit\ndocs/b.txt"), ("paths = 'a.txt'", "fail: has changes")],
    );
}

#[test]
fn a_dirty_submodule_is_not_clean() {
    let project = Project::new();
    project.pushed().sh("git -c protocol.file.allow=always submodule -q add \"$PWD/../remote.git\" sub; git commit -qm sub; git push -q origin main");
    project.case(GIT, "clean = true", "pass");
    project
        .write("sub/a.txt", "edited")
        .cases(GIT, &[("clean = true", "fail: sub/a.txt"), ("paths = 'sub'", "fail: sub/a.txt")]);
}

#[test]
fn an_inherited_git_dir_does_not_change_which_repository_is_judged() {
    let (good, project) = (Project::new(), Project::new());
    good.pushed();
    project.committed();
    project.with_env("GIT_DIR", good.path(".git")).with_env("GIT_WORK_TREE", &good.dir).case(
        GIT,
        "",
        "fail: no branch main",
    );
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let project = Project::new();
    project.write(".gitattributes", "* filter=evil\n").pushed().overtaken().sh(&format!(
        r#"evil="{}/evil"; printf '#!/bin/sh\ntouch "$0.ran"\ncat\n' > $evil; chmod +x $evil
        for key in core.fsmonitor core.sshCommand core.askPass core.pager core.gitProxy core.alternateRefsCommand credential.helper \
            filter.evil.clean filter.evil.smudge remote.origin.uploadpack uploadpack.packObjectsHook; do
            git config $key $evil; git -C ../remote.git config $key $evil
        done
        for hook in post-index-change reference-transaction pre-auto-gc; do cp $evil .git/hooks/$hook; done
        git config protocol.ext.allow always; git remote add ext ext::$evil; git remote add ssh ssh://{}/x
        touch a.txt; rm -f $evil.ran"#,
        project.outside.display(),
        crate::support::site::closed_address(),
    ));
    project.cases(
        GIT,
        &[
            ("clean = true, paths = 'a.txt'", "pass"),
            ("remote = 'ext'", "unavailable"),
            ("remote = 'ssh'", "unavailable"),
        ],
    );
    assert!(!project.outside.join("evil.ran").exists());
}

#[test]
fn a_pinned_url_sees_through_the_repositorys_own_rewrite() {
    let project = Project::new();
    project.pushed().sh("git remote set-url origin https://git.invalid/site.git; git config url.../remote.git.insteadOf https://git.invalid/site.git");
    project.cases(GIT, &[("", "pass"), ("url = 'https://git.invalid/site.git'", "fail: ../remote.git")]);
}
