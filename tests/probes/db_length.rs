use crate::support::Project;

fn posts(keys: &str) -> String {
    format!("database = 'site.db', table = 'posts', column = 'body', {keys}")
}

fn query(sql: &str, keys: &str) -> String {
    format!("database = 'site.db', query = \"{sql}\", {keys}")
}

#[test]
fn lengths_are_counted_right_in_every_encoding() {
    for encoding in ["UTF-8", "UTF-16le"] {
        let project = Project::new();
        project.sql(&format!(
            "PRAGMA encoding = '{encoding}'; CREATE TABLE posts (id INTEGER PRIMARY KEY, body);
             INSERT INTO posts VALUES (1, 'ab' || char(0) || 'cd'), (2, 'é😀'), (3, x'000102'), (4, 'é')"
        ));
        project.cases(
            "db-length",
            &[
                (posts("where = 'id = 1', length = 5"), "pass"),
                (posts("where = 'id = 1', length = 2"), "fail: 5 chars where id = 1"),
                (posts("where = 'id = 2', length = 2"), "pass"),
                (posts("where = 'id = 2', length = 3, unit = 'utf16'"), "pass"),
                (posts("where = 'id = 2', length = 6, unit = 'bytes'"), "pass"),
                (posts("where = 'id = 3', length = 3"), "pass"),
                (posts("where = 'id = :id -- a note', params = { id = 4 }, length = 1, unit = 'utf16'"), "pass"),
            ],
        );
    }
}

#[test]
fn a_value_that_is_cut_missing_or_null_fails() {
    let project = Project::new();
    project
        .write("post.md", "\u{FEFF}Hello there")
        .write("not.db", "This is no database, but it is long enough to be read as one.");
    project.sql("CREATE TABLE posts (slug TEXT PRIMARY KEY, body TEXT COLLATE NOCASE, size);
        INSERT INTO posts VALUES ('whole', 'Hello there', 11), ('cut', 'Hello', 11), ('other', 'hello there', 11), ('null', NULL, 0), ('empty', '', 0)");
    project.cases(
        "db-length",
        &[
            (posts("where = 'slug = ?', params = ['whole'], same_as = 'post.md', length_column = 'size'"), "pass"),
            (posts("where = 'slug = ?', params = ['cut'], same_as = 'post.md'"), "fail: 5 chars: cut short"),
            (posts("where = \"slug IN ('whole', 'other')\", same_as = 'post.md'"), "fail: differing from byte 1"),
            (
                posts("where = 'body IS NOT NULL', length_column = 'size'"),
                "fail: as size says 5 chars where slug = \"cut\"",
            ),
            (posts("where = \"slug = 'null'\", length = { min = 0 }"), "fail: NULL"),
            (posts("where = \"slug = 'empty'\""), "fail: empty"),
            (posts("where = '0', length = 1"), "fail: at least 1 0"),
            (posts("where = '0', length = 1, min_rows = 0"), "pass"),
            (posts("where = 'slug = ?', length = 1"), "fail: `params` has 0"),
            (posts("length = 5").replace("body", "bodyy"), "fail: bodyy"),
            (posts("length = 5").replace("posts", "post"), "fail: no such table: post"),
            (posts("").replace("site.db", "missing.db"), "fail: does not exist"),
            (posts("").replace("site.db", "not.db"), "fail: not a database"),
            (query("SELECT count(*) FROM posts;", "value = 5"), "pass"),
            (query("SELECT \\\"bodyy\\\" FROM posts", ""), "fail: bodyy"),
            (query("SELECT 1 WHERE 0", ""), "fail"),
            (query("SELECT 1 WHERE 0", "rows = 0"), "pass"),
            (query("SELECT NULL", "value = { not = 1 }"), "fail: NULL"),
            (query("SELECT size FROM posts", "value = 11"), "fail: one row"),
            (query("PRAGMA integrity_check", "value = 'ok'"), "pass"),
        ],
    );
    assert!(!project.path("missing.db").exists());
}

#[test]
fn a_row_that_is_still_in_the_log_is_seen() {
    let project = Project::new();
    let _open = project.sql("PRAGMA journal_mode = WAL; CREATE TABLE posts (body); INSERT INTO posts VALUES ('abc');
        CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search VALUES ('abc'); BEGIN; INSERT INTO posts VALUES ('x')");
    assert!(project.path("site.db-wal").metadata().unwrap().len() > 0);
    project.cases(
        "db-length",
        &[(posts("length = 3"), "pass"), (query("SELECT * FROM search WHERE search MATCH 'abc'", ""), "pass")],
    );
}

#[test]
fn a_lock_is_waited_for_and_then_blocks() {
    let project = Project::new();
    let writer = project.sql("CREATE TABLE posts (body); INSERT INTO posts VALUES ('abc'); BEGIN EXCLUSIVE");
    project.case("db-length", &posts("limits = { time = '4s' }"), "unavailable: locked");
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(700));
            drop(writer);
        });
        project.case("db-length", &posts(""), "pass");
    });
}

#[test]
fn a_statement_that_writes_is_refused_and_writes_nothing() {
    let project = Project::new();
    project.sql("CREATE TABLE posts (body); INSERT INTO posts VALUES ('abc')");
    let before = std::fs::read(project.path("site.db")).unwrap();
    let statements = [
        "VACUUM INTO 'copy.db'",
        "ATTACH 'copy.db' AS copy",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode = WAL",
        "DELETE FROM posts RETURNING 1",
        "SELECT 1; DELETE FROM posts",
        "CREATE TEMP TABLE t (a)",
        "SELECT load_extension('x')",
    ];
    project.cases("db-length", &statements.map(|sql| (query(sql, "min_rows = 0"), "denied")));
    assert_eq!(std::fs::read(project.path("site.db")).unwrap(), before);
    assert!(!project.path("copy.db").exists());
}

#[test]
fn an_endless_query_is_blocked() {
    let project = Project::new();
    project.sql("CREATE TABLE posts (body)");
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    project.cases(
        "db-length",
        &[
            (query(&format!("{endless} SELECT count(*) FROM n"), "limits = { time = '500ms' }"), "time: query site.db"),
            (query(&format!("{endless} SELECT i FROM n"), "limits = { read = '1MiB' }"), "too-large"),
        ],
    );
}

#[test]
fn a_database_at_rest_gets_no_side_files() {
    let project = Project::new();
    project.sql("PRAGMA journal_mode = WAL; CREATE TABLE posts (body); INSERT INTO posts VALUES ('abc')");
    project.cases("db-length", &[(posts("length = 3"), "pass"), (posts("length = 4"), "fail")]);
    assert_eq!(project.sh("ls"), "done.toml\nsite.db");
}

#[test]
fn it_reads_an_r_tree_and_has_the_math_functions() {
    let project = Project::new();
    project.sql("CREATE VIRTUAL TABLE box USING rtree(id, low, high, +name); CREATE TABLE tree_node (a); INSERT INTO box VALUES (1, 0, 5, 'a')");
    project.cases(
        "db-length",
        &[
            (query("SELECT name FROM box WHERE low < 1", "value = 'a'"), "pass"),
            (query("DELETE FROM tree_node RETURNING 1", "min_rows = 0"), "denied"),
            (
                query(
                    "SELECT ceil(1.5) + floor('2.5') + sqrt(16) + pow(2, 3) + log(100) + log(2, 8) + mod(7, 4)",
                    "value = 24",
                ),
                "pass",
            ),
            (
                query(
                    "SELECT typeof(trunc(1)) || typeof(ln(0)) || typeof(sqrt(-1)) || typeof(exp('x'))",
                    "value = 'integernullnullnull'",
                ),
                "pass",
            ),
        ],
    );
}
