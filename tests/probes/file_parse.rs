use crate::support::{Project, utf16};

/// Each case is a file's name and content, further keys, and what it comes to.
#[track_caller]
pub fn files(cases: &[(&str, &[u8], &str, &'static str)]) {
    let project = Project::new();
    let case = |(index, (name, content, keys, wanted)): (usize, &(&str, &[u8], &str, &'static str))| {
        project.write(&format!("{index}/{name}"), content);
        (format!("path = '{index}/{name}', {keys}"), *wanted)
    };
    project.cases("file-parse", &cases.iter().enumerate().map(case).collect::<Vec<_>>());
}

#[test]
fn files_pass_however_they_were_saved() {
    let (n, row) = ("expect = { '$.n' = 'é' }", "expect = { '$[0].n' = 'é' }, columns = ['n']");
    files(&[
        ("a.json", "\u{FEFF}{\"n\": \"é\"}".as_bytes(), n, "pass"),
        ("A b.JSON", &utf16("{\r\n\"n\": \"é\"}\r\n"), n, "pass"),
        ("a.csv", "\u{FEFF}n,m\r\né,2\r\n".as_bytes(), row, "pass"),
        ("a.csv", &utf16("n\tm\né\t2\n"), row, "pass"),
        ("a.md", "\u{FEFF}---\r\nn: é\r\n---\r\nText".as_bytes(), n, "pass"),
        ("a.md", "+++\nn = 'é'\n+++\n".as_bytes(), n, "pass"),
        ("a.Yml", &utf16("n: é\r\n"), n, "pass"),
        ("a.toml", "\u{FEFF}n = 'é'\r\n".as_bytes(), n, "pass"),
        ("a.toml", &utf16("n = 'é'"), n, "fail: UTF-16"),
        ("a.xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><n>\xE9</n>", n, "pass"),
        ("a.json", "{\"n\": \"e\u{301}\"}".as_bytes(), n, "fail: NFD"),
        ("a.json", b"{\"n\": NaN}", n, "fail: found \"NaN"),
        ("a.csv", b"N\n1\n", row, "fail: the columns are [\"N\"]"),
        ("a.md", b"---\rn: 1\r---\r", n, "fail: bare CR"),
        ("a.csv", b"n,m\n\xE9,2\n", row, "fail: line 2 is not UTF-8"),
    ]);
}

#[test]
fn json_is_strict_and_says_where() {
    files(&[
        ("a.json", br#"{"ok":false,"ok":true}"#, "", r#"fail: duplicate key "ok" at 0/a.json:1:13"#),
        ("a.json", br#"[{"a":{"b":1,"\u0062":2}}]"#, "", "fail: duplicate key"),
        ("a.json", br#"{"a":{"a":1},"b":{"a":":\""}}"#, "", "pass"),
        ("a.json", br#"{"ok":false,"ok":true}"#, "duplicate_keys = 'allow'", "pass"),
        ("a.json", br#"{/*c*/"a":1}"#, "", "fail: jsonc"),
        ("a.json", br#"{/*c*/"a":[1,],}"#, "format = 'jsonc', expect = { '$.a' = [1] }", "pass"),
        ("a.jsonc", b"[,]", "", "fail"),
        ("a.json", b"{}\n{}\n", "", "fail: jsonl"),
        ("a.jsonl", b"{\"n\":1}\n\n{\"n\":2}\n", "min_rows = 2, expect = { '$[*].n' = { min = 1 } }", "pass"),
        ("a.jsonl", b"{}\n{\"n\":\n", "", "fail: a.jsonl:2"),
        ("a.json", b"{\n  \"a\": [1,\n   2]}", "expect = { '$.a[*]' = 1 }", "fail: a.json:3:4"),
        ("a.json", b"{\"id\": 9007199254740993}", "expect = { '$.id' = 9007199254740992 }", "fail"),
        ("a.json", b"{}", "expect = { '$.a[*]' = { not = 1 } }", "fail: nothing"),
        ("a.json", b"{}", "expect = { '$.a' = { exists = false } }", "pass"),
        ("a.json", b"{\"a\": null}", "expect = { '$.a' = { exists = false } }", "fail"),
    ]);
}

#[test]
fn yaml_is_1_2_and_toml_is_1_1() {
    files(&[
        ("a.yaml", b"a: 1\n---\nb: 2\n", "", "pass"),
        ("a.yaml", b"a: 1\n---\nb: [2\n", "", "fail"),
        ("a.yaml", b"a: 1\n---\nb: 2\n", "document = 1, expect = { '$.b' = 2 }", "pass"),
        ("a.yaml", b"a: 1\n---\nb: 2\n", "expect = { '$.a' = 1 }", "fail: set `document`"),
        ("a.yaml", b"a: 1\n", "document = 1", "fail: 1 document"),
        (
            "a.yaml",
            b"d: 2026-09-15\nc: NO\non: push\n",
            "expect = { '$.d' = '2026-09-15', '$.c' = 'NO', '$.on' = 'push' }",
            "pass",
        ),
        ("a.yaml", b"a: [x]\nv: 1.10\n", "expect = { '$.v' = '1.10' }", "fail: a number, not a string at 6/a.yaml:2:4"),
        ("a.yaml", b"a: 1\na: 2\n", "", "fail: duplicate key"),
        (
            "a.yaml",
            b"x: &x {a: 1, b: 1}\ny: {<<: *x, b: 2}\n",
            "expect = { '$.y' = { equals = { a = 1, b = 2 } } }",
            "pass",
        ),
        ("a.toml", b"t = {\n  a = 1,\n}\nd = 2026-09-15", "expect = { '$.t.a' = 1, '$.d' = '2026-09-15' }", "pass"),
        ("a.toml", b"[t]\na = 1\n", "expect = { '$.t.a' = 2 }", "fail: a.toml:2:5"),
        ("a.md", b"---\na: 1\nb: 2\n---\n", "expect = { '$.b' = 3 }", "fail: a.md:3:4"),
        ("a.md", b"---\na: 1\n", "", "fail: no closing"),
        ("a.md", b"# Title\n", "", "fail: format = \"text\""),
    ]);
}

#[test]
fn csv_is_rectangular_and_closed() {
    files(&[
        ("a.csv", b"a,b\n1,\"open\n", "", "fail: never closes at 0/a.csv:2:3"),
        ("a.csv", b"a,b\n1,\"open\n2,\"x\"\n", "", "fail: quoted field"),
        ("a.csv", b"a,b\n1,2\n3\n", "", "fail: 1 field, and the header has 2"),
        ("a.csv", b"a;b\n1,5;2\n\n;\n\n", "expect = { '$[*].a' = '1,5' }", "pass"),
        ("a.csv", b"sep=;\r\na;b\r\n1;2\r\n", "columns = ['a', 'b']", "pass"),
        ("a.csv", b"a,b\n\"x,\"\"y\"\"\nz\",2\n", "expect = { '$[0].a' = \"x,\\\"y\\\"\\nz\" }", "pass"),
        ("a.csv", b"a,b\n", "", "fail: at least 1 row"),
        ("a.csv", b"<!DOCTYPE html>\n<p>Sign in</p>", "", "fail: HTML"),
        ("a.csv", b"failed\n0\n", "expect = { '$[0].failed' = { not = 0 } }", "fail: a string"),
        ("a.csv", b"a,b\n", "min_rows = 0", "pass"),
        ("a.csv", b"Report\na;b\n1;2\n3;4\n", "", "fail: title"),
        ("a.csv", b"a,b\n1,2\n", "columns = ['c']", "fail: \"c\""),
        ("a.csv", b"a:b\n1:2\n", "delimiter = ':', columns = ['b']", "pass"),
    ]);
}

#[test]
fn a_long_csv_file_is_checked_in_little_more_memory_than_its_size() {
    let row = |cell: &str| Vec::from_iter((0..20).map(|column| format!("{cell}{column}"))).join(",") + "\n";
    let project = Project::new();
    project.write("a.csv", row("c") + &row("1").repeat(30_000) + &row("-1"));
    let keys = |expect| format!("path = 'a.csv', limits.memory = '16MiB', expect = {{ {expect} }}");
    project.cases(
        "file-parse",
        &[
            (keys("'$' = { length = 30001 }, '$[-1].c7' = '-17'"), "pass"),
            (keys("'$[*].c7' = { min = 0 }"), "fail: at $[30000]['c7'] (1 of 30001 values differ) at a.csv:30002"),
            (keys("'$[?@.c1 == $[0].c1].c7' = '17'"), "memory"),
        ],
    );
}

#[test]
fn xml_is_well_formed() {
    files(&[
        ("a.xml", b"<a><b>", "", "fail"),
        ("a.xml", b"<a/><b/>", "", "fail"),
        ("a.xml", b"<a n='1'><b>x</b>\n<b>y</b></a>", "expect = { \"$.a['@n']\" = '1', '$.a.b[1]' = 'y' }", "pass"),
        ("a.xml", b"<a><b>x</b>\n<b>y</b></a>", "expect = { '$.a.b[*]' = 'x' }", "fail: a.xml:2:1"),
    ]);
}

#[test]
fn nothing_passes_on_nothing() {
    let project = Project::new();
    project
        .write("empty.json", "")
        .write("blank.yaml", "\u{FEFF}\n")
        .write("dir.json/a.json", "{}")
        .write("app/[id].json", "{}")
        .write("app/[slug]/a.json", "{}");
    project
        .write("set/a.json", "{}")
        .write("set/b.json", "{")
        .write("a.dat", "x")
        .write("broken/a.json", "{}")
        .link("broken/b.json", "gone");
    project.cases(
        "file-parse",
        &[
            ("path = 'empty.json'", "fail: empty"),
            ("path = 'blank.yaml'", "fail: blank"),
            ("path = 'missing.json'", "fail: no such file"),
            ("path = '*.csv'", "fail: no file matches"),
            ("path = 'dir.json'", "fail: a folder"),
            ("path = ['set/a.json', 'none/*.json']", "fail: none/*.json"),
            ("path = 'set/*.json'", "fail: set/b.json"),
            ("path = 'broken/*.json'", "fail: does not exist"),
            ("path = 'set/a.*', min_files = 2", "fail: at least 2 files"),
            ("path = 'app/[id].json'", "pass"),
            ("path = 'a.dat'", "fail: set `format`"),
            ("path = 'set/a.json', columns = ['a']", "fail: for CSV"),
            ("path = 'set/a.json', min_bytes = 3", "fail: 2 bytes"),
            ("path = ['missing.json', '*.tmp'], absent = true", "pass"),
            ("path = 'set/*.json', absent = true", "fail: 2 paths"),
            ("path = '**/dir.*', absent = true", "fail: dir.json"),
            ("path = 'broken/b.json', absent = true", "fail"),
            ("path = 'app/[slug]/*.json'", "pass"),
            ("path = 'dir.json', absent = true", "fail: 1 path"),
        ],
    );
}

#[test]
fn content_is_held_to_a_schema_a_text_and_an_original() {
    let project = Project::new();
    project
        .write("schema.json", r#"{"properties": {"n": {"type": "integer"}}, "required": ["n"]}"#)
        .write("far.json", r#"{"$ref": "other.json"}"#);
    project
        .write("good.yaml", "n: 1")
        .write("rows.jsonl", "{\"n\": 1}\n{}")
        .write("bad.yaml", "m: 1\nn: one")
        .write("a.bin", b"\xFF\x00")
        .write("b.bin", b"\xFF\x00")
        .write("c.bin", b"\xFF");
    project.cases(
        "file-parse",
        &[
            ("path = 'good.yaml', schema = 'schema.json'", "pass"),
            ("path = 'rows.jsonl', schema = 'schema.json'", "fail: rows.jsonl:2"),
            ("path = 'bad.yaml', schema = 'schema.json'", "fail: bad.yaml:2:4"),
            ("path = 'good.yaml', schema = 'far.json'", "unavailable: other.json does not exist"),
            ("path = 'bad.yaml', contains = 'm: 1', lacks = ['two']", "pass"),
            ("path = 'bad.yaml', lacks = 'one'", "fail: bad.yaml:2:4"),
            ("path = 'bad.yaml', contains = 'two'", "fail"),
            ("path = 'a.bin', same_as = 'b.bin'", "pass"),
            ("path = 'c.bin', same_as = 'b.bin'", "fail: cut short"),
            ("path = 'a.bin', same_as = './a.bin'", "fail: itself"),
        ],
    );
}

#[test]
fn depth_and_bombs_get_a_clear_answer_and_never_a_pass() {
    let nested = |open: &str, close: &str, depth| [open.repeat(depth), close.repeat(depth)].concat().into_bytes();
    let laughs: String = (1..12).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
    let wide = format!("<!DOCTYPE a [<!ENTITY e '{}'>]><a>{}</a>", "x".repeat(100_000), "&e;".repeat(100_000));
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10))).collect();
    files(&[
        ("a.json", &nested("[", "", 100_000), "", "fail: EOF"),
        ("a.json", &nested("[", "]", 100_000), "", "too-large: 512 deep"),
        ("a.json", &nested("[", "]", 512), "expect = { '$..x' = { exists = false } }", "pass"),
        ("a.yaml", &nested("[", "", 100_000), "", "fail"),
        ("a.yaml", &nested("- ", "", 100_000), "", "too-large"),
        ("a.toml", &[b"a = ", &nested("[", "]", 100_000)[..]].concat(), "", "fail"),
        ("a.xml", &nested("<a>", "</a>", 100_000), "", "too-large"),
        (
            "a.xml",
            format!("<!DOCTYPE a [<!ENTITY e0 'lol'>{laughs}]><a>&e11;</a>").as_bytes(),
            "",
            "too-large: entities",
        ),
        ("a.xml", wide.as_bytes(), "", "too-large: entities"),
        ("a.yaml", format!("a0: &a0 lol\n{aliases}").as_bytes(), "", "too-large: aliases"),
    ]);
}

#[test]
fn files_pass_as_common_tools_write_them() {
    let (n, row) = ("expect = { '$.n' = '🚀' }", "expect = { '$[0].n' = 'a, \"b\"' }");
    files(&[
        ("tsconfig.base.json", b"{/* c */ \"a\": [1,],}", "", "pass"),
        (".vscode/settings.json", b"// c\n{}", "", "pass"),
        ("package.json", b"// c\n{}", "", "fail: jsonc"),
        ("a.md", "{\n\"n\": \"🚀\"\n}\n\nText {".as_bytes(), n, "pass"),
        ("a.md", "---json\n{\"n\": \"🚀\"}\n---\n".as_bytes(), n, "pass"),
        ("a.md", ";;;\n\"n\": \"🚀\"\n;;;\n".as_bytes(), n, "pass"),
        ("a.md", b"{\n\"n\": 1\n}\n", n, "fail: a.md:2:6"),
        ("a.md", b"{\n\"n\": 1,\n\nText", "", "fail"),
        ("a.json", br#"{"cut": "\ud83d", "n": "\ud83d\ude80"}"#, n, "pass"),
        ("a.yml", br#"n: "\ud83d\ude80""#, n, "pass"),
        ("a.yml", b"os: [\n  a,\n]\nenv:\n  m: {\n    k: 'x\n  y'\n  }\n", "expect = { '$.env.m.k' = 'x y' }", "pass"),
        ("a.yml", b"a: 'open\nb: x'\n", "", "fail: not indented"),
        ("a.csv", b"m, n\n1, \"a, \"\"b\"\"\" \n", row, "pass"),
        ("a.csv", b"m, n\n1, x\n", "expect = { '$[0].n' = 'x' }", "pass"),
        ("a.csv", b"m,n\n1,\"a, \\\"b\\\"\"\n", row, "pass"),
        ("a.csv", b"m,n\n1,\"C:\\\"\n", r"expect = { '$[0].n' = 'C:\' }", "pass"),
        ("a.tsv", b"m\tn\n1\t\"Rain\" and more\n", "expect = { '$[0].n' = '\"Rain\" and more' }", "pass"),
        ("a.tsv", b"m\tn\n1\t\"open\n2\t\"x\"\n", "", "fail: quoted field"),
    ]);
}

#[test]
fn a_message_shows_what_the_eye_misses() {
    files(&[
        ("a.json", "{\"n\": \"a\u{A0}b\u{200B}\"}".as_bytes(), "expect = { '$.n' = 'a b' }", r"fail: a\u00a0b\u200b"),
        ("a.yaml", "a:\u{A0}1\nb: 2\n".as_bytes(), "", r"fail: line 1 has the invisible character \u00a0"),
        ("a.toml", "a = 1\n\u{200B}b = 2\n".as_bytes(), "", r"fail: line 2 has the invisible character \u200b"),
        ("a.xml", "<a\u{A0}b='1'/>".as_bytes(), "", r"fail: line 1 has the invisible character \u00a0"),
        ("a.json", b"```json\n{}\n```\n", "", "fail: code fence"),
        ("a.csv", b"\n```\nname\n```\n", "", "fail: code fence"),
        ("a.md", b"```markdown\n---\na: 1\n---\n```\n", "", "fail: code fence"),
    ]);
}

#[test]
fn a_pointer_or_a_saved_error_is_not_the_file() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "0".repeat(64));
    let page = b"<html><head><title>404 Not Found</title></head><body>nginx</body></html>";
    files(&[
        ("a.yaml", pointer.as_bytes(), "", "fail: LFS pointer"),
        ("a.txt", pointer.as_bytes(), "lacks = 'x'", "fail: LFS pointer"),
        ("a.yaml", b"404: Not Found", "", "fail: a saved error"),
        ("a.yaml", page, "", "fail: an HTML page"),
        ("a.xml", page, "", "fail: an HTML page"),
        ("a.txt", page, "", "fail: a saved error"),
        ("a.html", page, "lacks = 'x'", "fail: a saved error"),
        ("a.json", br#"{"message": "Not Found", "status": "404"}"#, "", "fail: a saved error"),
        (
            "a.xml",
            b"<?xml version='1.0'?>\n<Error><Code>NoSuchKey</Code><Message>No</Message></Error>",
            "",
            "fail: nosuchkey",
        ),
        ("foundation.html", "<html><title>Page not found · Hub</title>".as_bytes(), "", "fail: a saved error"),
        ("404.html", page, "", "pass"),
        ("a.html", page, "contains = 'nginx'", "pass"),
        ("a.json", br#"{"message": "Not Found", "greeting": "Hello"}"#, "", "pass"),
    ]);
}
