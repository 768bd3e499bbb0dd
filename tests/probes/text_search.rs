use crate::support::{Project, utf16};

#[test]
fn folders_are_walked_as_ripgrep_would() {
    let project = Project::new();
    project
        .write("src/a.rs", "one\r\n// TODO: two todo\r\n")
        .write("src/.hidden", "TODO")
        .write("src/built/x", "TODO")
        .write("src/a.png", "\0TODO");
    project
        .write("src/wide.txt", utf16("café"))
        .write("src/old.txt", b"caf\xE9")
        .write("empty/.keep", "")
        .write(".gitignore", "built/")
        .committed();
    project.cases(
        "text-search",
        &[
            ("path = 'src', text = 'TODO', matches = 0", "fail: src/a.rs:2:4"),
            ("path = 'src/', text = 'TODO', matches = 1", "pass: 1 skipped as binary"),
            ("path = 'src', text = 'TODO', matches = 2, ignore_case = true", "pass"),
            ("path = 'src', text = 'TODO', matches = 2, hidden = true", "pass"),
            ("path = 'src', text = 'TODO', matches = 0, exclude = '*.rs'", "pass"),
            ("path = '.', text = 'TODO', matches = 0, exclude = ['src/a.rs', 'done.toml']", "pass"),
            ("path = ['src/built/x', 'src/a.png'], text = 'TODO', matches = 2", "pass"),
            ("path = 'src/**/*.rs', pattern = '^one$'", "pass"),
            ("path = 's*', text = 'café', matches = 2", "pass"),
            ("path = 'src', text = 'o.e'", "fail: at least 1"),
            ("path = 'missing', text = 'TODO', matches = 0", "fail: missing"),
            ("path = ['src', 'empty'], text = 'nowhere', matches = 0", "fail: files at empty"),
        ],
    );
}
