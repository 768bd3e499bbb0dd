//! db-length on PostgreSQL and MariaDB.

use crate::{
    language::replayed,
    support::{
        Project,
        database::{PASSWORD, Server},
        receipt::decode,
        site::{Site, certified, closed_address},
    },
};

/// Five characters, nine bytes in UTF-8, and six units in UTF-16.
const TEXT: &str = "é😀 a ";

#[track_caller]
fn cases(project: &Project, cases: &[(&str, &str)]) {
    project.cases(
        "db-length",
        &Vec::from_iter(cases.iter().map(|(keys, wanted)| (format!("database_env = 'DB', {keys}"), *wanted))),
    );
}

/// What holds on any server. `blob` is its type for bytes, and `bytes` its literal for 00 FF 41.
fn behaves_as_sqlite_does(server: &Server, blob: &str, bytes: &str) -> Project {
    server.sql(&format!(
        "CREATE TABLE posts (id int PRIMARY KEY, body varchar(50), size int, data {blob});
         INSERT INTO posts VALUES (1, '{TEXT}', 5, {bytes}), (2, 'É😀 A', 5, NULL), (3, NULL, 0, NULL)"
    ));
    let project = Project::new().with_env("DB", server.url());
    project.write("post.txt", TEXT).write("data.bin", b"\0\xFFA");
    let first = |keys: &str| format!("table = 'posts', where = 'id = ?', params = ['1'], {keys}");
    cases(
        &project,
        &[
            (&first("column = 'body', length = 5"), "pass"),
            (&first("column = 'body', length = 9, unit = 'bytes'"), "pass"),
            (&first("column = 'body', length = 6, unit = 'utf16'"), "pass"),
            (&first("column = 'body', same_as = 'post.txt'"), "pass"),
            (&first("column = 'data', length = 3"), "pass"),
            (&first("column = 'data', length = 3, unit = 'utf16'"), "pass"),
            (&first("column = 'data', same_as = 'data.bin'"), "pass"),
            (&first("column = 'size', length = 1"), "pass"),
            (&first("column = 'bdoy'"), "fail: bdoy"),
            ("table = 'posts', column = 'body', where = 'id < 3', same_as = 'post.txt'", "fail: where id = 2"),
            (
                "table = 'posts', column = 'body', where = 'id < 3', length_column = 'size'",
                "fail: 4 chars where id = 2",
            ),
            ("table = 'posts', column = 'body'", "fail: NULL where id = 3"),
            ("table = 'posts', column = 'body', where = 'id > 9'", "fail: at least 1"),
            ("table = 'psots', column = 'body'", "fail: psots"),
            ("query = 'SELECT sum(size) FROM posts WHERE id <= :n;', params.n = 2, value = 10", "pass"),
            ("query = 'SELECT id FROM posts WHERE body = ?', params = [\"' OR ''='\"], rows = 0", "pass"),
            ("query = 'SELECT CAST(2.5 AS decimal(4, 2))', value = 2.5", "pass"),
            ("query = \"SELECT DATE '2026-01-02'\", value = '2026-01-02'", "pass"),
            ("query = \"SELECT TIMESTAMP '2026-01-02 03:04:05'\", value = '2026-01-02 03:04:05'", "pass"),
            ("query = \"SELECT TIME '03:04:05.12'\", value = '03:04:05.12'", "pass"),
            ("query = 'SELECT 18446744073709551614', value = '18446744073709551614'", "pass"),
            ("query = \"SELECT CAST('ab' AS char(6))\", value = 'ab'", "pass"),
            ("query = 'SELECT id FROM posts WHERE id = :n OR :n IS NULL', params.n = 2, value = 2", "pass"),
            ("table = 'posts', column = 'posts'", "fail: posts"),
            ("query = 'DELETE FROM posts'", "denied: more than read"),
            ("query = 'DELETE FROM posts RETURNING id'", "denied"),
            ("query = 'DROP TABLE posts'", "denied"),
            ("query = 'SELECT 1; DROP TABLE posts'", "fail"),
        ],
    );
    project
}

/// `verified` is the setting that checks the certificate, and `encrypted` a query for whether the session is so.
fn uses_tls_and_keeps_the_password(server: &Server, verified: &str, encrypted: &str) {
    let at = |url: &str, wanted| {
        let project = Project::new().with_env("DB", url);
        project.write("ca.pem", &server.ca).write("other.pem", certified("localhost").0);
        cases(&project, &[(&format!("query = \"{encrypted}\""), wanted)]);
        replayed(&project, "--receipt ../receipt").says("replayed");

        let bundle: serde_json::Value = serde_json::from_str(&project.read("../bundle")).unwrap();
        let mut all = project.sh("donegate show --format json; donegate validate").into_bytes();
        all.extend(bundle["contents"].as_object().unwrap().values().flat_map(decode));
        all.extend(std::fs::read(project.home.join("ledger.db")).unwrap());
        assert!(!String::from_utf8_lossy(&all).contains(&PASSWORD[..4]));
    };
    let url = server.url();
    at(&format!("{url}?{verified}=ca.pem"), "pass");
    at(&format!("{url}?{verified}=other.pem"), "unavailable: certificate");
    at(&format!("{url}?{verified}=ca.pem").replace("localhost", "127.0.0.1"), "unavailable: certificate");
    let (_, ca) = verified.split_once('&').unwrap();
    at(&format!("{url}?{ca}=ca.pem"), "pass");
    at(&format!("{url}?{ca}=other.pem"), "unavailable: certificate");
    at(&format!("{url}?{ca}=gone.pem"), "unavailable: gone.pem, which is no file");
    at(&format!("{url}?ssl_mode=verify"), "unavailable: `ssl_mode` is not supported");
    at(&url.replace("%23pw", "wrong"), "unavailable: gate");
    at(&url.replace("/shop", "/shoq"), "unavailable: shoq");
    at(&url.replace("%2F", "/").replace("%23", "#"), "unavailable: %2F");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql() {
    let server = Server::postgres();
    let project = behaves_as_sqlite_does(&server, "bytea", r"'\x00ff41'");
    server.sql(
        r#"CREATE SCHEMA "Odd"; CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN image AS bytea; CREATE SEQUENCE numbers;
           CREATE TABLE "Odd".things (id uuid PRIMARY KEY, tags jsonb, mood mood, code char(3), image image);
           INSERT INTO "Odd".things VALUES ('00000000-0000-0000-0000-000000000001', '{"a": 1}', 'glad', 'abc', 'xy')"#,
    );
    let copy = format!("query = \"COPY posts TO '{}'\"", server.path("stolen").display());
    cases(
        &project,
        &[
            ("table = 'Odd.things', column = 'image', length = 2", "pass"),
            ("table = 'Odd.things', column = 'tags', length = 1", "fail: where id = \"00000000-"),
            (
                r#"query = 'SELECT tags FROM "Odd".things WHERE mood = ? AND code = ?', params = ['glad', 'abc'], value = '{"a": 1}'"#,
                "pass",
            ),
            (
                r#"query = "SELECT tags ? 'a' FROM \"Odd\".things WHERE id = $1", params = ['00000000-0000-0000-0000-000000000001'], value = true"#,
                "pass",
            ),
            ("query = 'SELECT 1 WHERE ? < ?', params = [10, 9]", "fail: where the statement takes text"),
            (&copy, "denied"),
            ("query = 'WITH gone AS (DELETE FROM posts RETURNING id) SELECT * FROM gone'", "denied"),
            ("query = 'SELECT * INTO copied FROM posts'", "denied"),
            ("query = \"SELECT nextval('numbers')\"", "denied"),
            ("query = 'SELECT pg_sleep(600)', limits.time = '6s'", "unavailable: statement timeout"),
            ("query = 'SELECT generate_series(1, 100000)', limits.read = '1MiB'", "too-large"),
        ],
    );
    assert!(server.sql("SELECT count(*) FROM posts") == "3" && !server.path("stolen").exists());
    uses_tls_and_keeps_the_password(
        &server,
        "sslmode=verify-full&sslrootcert",
        "SELECT 1 FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()",
    );

    let in_tokyo = Project::new().with_env("DB", server.url() + "?timezone=Asia/Tokyo");
    cases(&in_tokyo, &[("query = 'SELECT extract(timezone_hour FROM now())', value = 9", "pass")]);

    for encoding in ["LATIN1", "SQL_ASCII"] {
        server.sql(&format!("CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0"));
        server.sql_in(encoding, "CREATE TABLE t AS SELECT 'é' AS c");
        let project = Project::new().with_env("PGPASSWORD", PASSWORD);
        let keys = |rest| {
            format!(
                "database = 'postgres://gate@localhost:{}/{encoding}', table = 't', column = 'c', {rest}",
                server.port
            )
        };
        project.cases("db-length", &[(keys("length = 1"), "pass"), (keys("length = 2, unit = 'bytes'"), "pass")]);
    }
}

#[test]
#[ignore = "needs MariaDB"]
fn mariadb() {
    let server = Server::mariadb();
    let project = behaves_as_sqlite_does(&server, "blob", "x'00ff41'");
    server.sql(
        "CREATE TABLE `odd``s` (old text CHARSET latin1, exact text COLLATE utf8mb4_bin, big bigint unsigned, flag bool);
         INSERT INTO `odd``s` VALUES ('é', 'é', 18446744073709551615, true); CREATE SEQUENCE numbers",
    );
    server.sql("SET GLOBAL time_zone = '+09:00'");
    let elsewhere = Project::new().with_env("DB", server.url() + "?timezone=-03:00");
    cases(&elsewhere, &[("query = 'SELECT @@time_zone', value = '-03:00'", "pass")]);
    let outfile = format!("query = \"SELECT * FROM posts INTO OUTFILE '{}'\"", server.path("stolen").display());
    cases(
        &project,
        &[
            ("table = 'shop.odd`s', column = 'old', length = 2, unit = 'bytes'", "pass"),
            ("table = 'odd`s', column = 'exact', length = 1", "pass"),
            ("query = 'SELECT exact FROM `odd``s`', value = 'é'", "pass"),
            ("query = 'SELECT big FROM `odd``s`', value = '18446744073709551615'", "pass"),
            ("query = \"SELECT TIME '-03:04:05'\", value = '-03:04:05'", "pass"),
            ("query = 'SELECT @@time_zone', value = '+09:00'", "pass"),
            ("query = 'SELECT flag FROM `odd``s`', value = 1", "pass"),
            (&outfile, "denied"),
            (&outfile.replace("SELECT *", "SELECT /*M! * */"), "denied"),
            ("query = 'SET STATEMENT tx_read_only = 0 FOR DELETE FROM posts RETURNING id'", "denied"),
            ("query = 'SELECT nextval(numbers)'", "denied"),
            (
                "query = 'SELECT count(*) FROM seq_1_to_99999999999 WHERE seq % 2', limits.time = '6s'",
                "unavailable: max_statement_time",
            ),
        ],
    );
    assert!(server.sql("SELECT count(*) FROM posts") == "3" && !server.path("stolen").exists());
    let encrypted =
        "SELECT 1 FROM information_schema.session_status WHERE variable_name = 'ssl_cipher' AND variable_value != ''";
    uses_tls_and_keeps_the_password(&server, "ssl-mode=verify_identity&ssl-ca", encrypted);
}

#[test]
fn a_server_that_is_down_or_silent_is_blocked() {
    let (down, silent) = (closed_address(), Site::silent());
    let keys = |scheme, address: &str| {
        format!("database = '{scheme}://gate@{address}/shop', query = 'SELECT 1', limits.time = '4s'")
    };
    Project::new().cases(
        "db-length",
        &[
            (keys("postgres", &down), "unavailable: cannot reach"),
            (keys("mysql", &down), "unavailable: cannot reach"),
            (keys("postgres", silent.authority()), "blocked"),
            (keys("mysql", silent.authority()), "blocked"),
            ("database_env = 'UNSET', query = 'SELECT 1'".into(), "unavailable: $UNSET, which is not set"),
        ],
    );
}

#[test]
fn a_password_in_a_contract_is_refused_and_not_shown_and_no_command_sees_one() {
    let project = Project::new().with_env("DB", "postgres://gate:hunter22@localhost:1/shop");
    for (keys, flags, says) in [
        ("database = 'postgres://gate:hunter22@localhost/shop'", "", "has a password"),
        ("database = 'mysql://localhost/shop?password=hunter22'", "", "has a password"),
        ("database = 'postgres://me@srv:hunter22@localhost/shop'", "", "has a password"),
        ("database = 'host=localhost password=hunter22'", "", "has a password"),
        ("database = '${db}'", "--var db=postgres://gate:hunter22@localhost/shop", "has a password"),
        ("database = 'postgres://gate:${pw}@localhost/shop'", "--var pw=hunter22", "has a password"),
        ("database_env = 'postgres://gate:hunter22@localhost/shop'", "", "name of the environment variable"),
        ("database_env = '${name}'", "--var name=DB", "would choose which secret"),
        ("database = '${db}'", "--var db=env:DB", "would choose the database server"),
        ("database = 'e${db}'", "--var db=nv:DB", "would choose the database server"),
        ("database = 'a.db'\ndatabase_env = 'DB'", "", "only one of"),
        ("", "", "needs one of `database`, `database_env`"),
    ] {
        project.contract(format!("[check.c]\nprobe = 'db-length'\nquery = 'SELECT 1'\n{keys}"));
        let run = project.run(&format!("check {flags}")).exits(2).says(says);
        assert!(!run.stderr.contains("hunter22"), "{}", run.stderr);
    }
    project
        .contract("[check.c]\nprobe = 'db-length'\nquery = 'SELECT 1'\ndatabase = '${db}'")
        .run("approve -y")
        .exits(0);
    project.run("check --approved --var db=postgres://localhost:1/x").exits(2).says("would choose the database server");

    let row = "[check.row]\nprobe = 'db-length'\nquery = 'SELECT 1'\ndatabase_env = 'DB'";
    project.contract(format!("[check.c]\nprobe = 'command'\nrun = 'test -z \"$DB$PGPASSWORD\"'\n{row}"));
    project.with_env("PGPASSWORD", "hunter22").run("check --only c").exits(1).says("pass     c");
}
