//! Which files a glob, a search and a watch look at.

use crate::support::Project;

const NO_TODO: &str = "text = 'TODO', matches = 0";

#[test]
fn braces_name_folders_as_they_do_files() {
    let project = Project::new();
    project.write("src/a", "TODO").write("docs/api/b", "TODO").write("README", "fine").write("{{name}}/c.json", "{}");
    let paths = ["{src,README}", "{README,src/}", "{./src,README}", "{README,docs/{api,x}}", "{README,s*}"];
    project.cases("text-search", &paths.map(|path| (format!("path = '{path}', {NO_TODO}"), "fail: TODO")));
    project.case("text-search", "path = '{src,docs,README}', text = 'TODO', matches = 2", "pass: 3 searched");
    project.case("file-parse", "path = '{{name}}/c.json'", "pass");
    project.case("command", "run = 'echo >> docs/api/b', watch = '{src,docs/}'", "changed: docs/api/b");
}

#[test]
fn a_linked_folder_is_entered_and_each_file_counts_once() {
    let project = Project::new();
    project.write("shared/a.json", "TODO").write("src/b.json", "{}").write("../away/c", "TODO").write("out/d", "");
    project.link("src/lib", "../shared").link("src/again", "lib").link("src/loop", "..").link("src/gone", "nowhere");
    project.write("one/e", "").link("one/f", "../shared/a.json").link("out/side", "../../away");
    project.cases(
        "text-search",
        &[
            (format!("path = 'src', {NO_TODO}"), "fail: a.json"),
            (format!("path = 'one', {NO_TODO}"), "fail: one/f"),
            ("path = '.', exclude = ['done.toml', 'out'], text = 'TODO', matches = 1".into(), "pass"),
            (format!("path = 'src', exclude = ['lib/', 'again'], {NO_TODO}"), "pass"),
            (format!("path = 'out', {NO_TODO}"), "denied: /away/**"),
            (format!("path = 'out', allow = {{ read = '../away/**' }}, {NO_TODO}"), "fail: out/side/c"),
        ],
    );
    project.case("file-parse", "path = 'src/**/*.json'", "fail: a.json");
    project.case("command", "run = 'echo >> shared/a.json', watch = 'src'", "changed: a.json");
}

#[test]
fn a_tracked_file_is_searched_even_if_git_ignores_it() {
    let project = Project::new();
    project.write("src/a", "").write("src/lib/b", "TODO").write("src/lib/.hidden", "TODO").committed();
    project.write(".gitignore", "lib/\n").write("src/lib/built", "TODO").cases(
        "text-search",
        &[
            ("path = 'src', text = 'TODO', matches = 1".into(), "pass: src/lib/b"),
            ("path = 'src/lib', text = 'TODO'".into(), "pass: src/lib/b"),
            (format!("path = 'src', exclude = 'lib/', {NO_TODO}"), "pass"),
        ],
    );
}

#[test]
fn a_watch_that_matches_nothing_is_a_warning_beside_one_that_does() {
    let project = Project::new();
    let check = project.write("src/a", "").case("command", "run = ['true'], watch = ['src', 'tset/**']", "pass");
    assert_eq!(check["warnings"].as_array().unwrap().len(), 1);
    project.run("check").exits(0).says("warning: nothing matches tset/** in `watch`");
    assert!(project.case("command", "run = ['true'], watch = 'src'", "pass")["warnings"].is_null());
}

#[test]
fn an_lfs_pointer_hides_no_text_from_a_search() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "0".repeat(64));
    let project = Project::new();
    project.write("data/a.csv", &pointer).write("site/a.png", &pointer).write("site/a.md", "> A quote of some length");
    project.cases(
        "text-search",
        &[
            (format!("path = 'data', {NO_TODO}"), "fail: git lfs pull"),
            (format!("path = 'site', {NO_TODO}"), "pass: 1 skipped as binary"),
        ],
    );
    project.case("svg-parse", "path = 'site/a.png'", "fail: git lfs pull");
    project.case("quotes", "path = 'site/a.md', sources = 'data/*'", "fail: git lfs pull");
    project.case("file-parse", "path = 'site/a.png', same_as = 'data/a.csv'", "fail: git lfs pull");
}
