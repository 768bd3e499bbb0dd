use serde_json::json;

use super::tool_log::{FORMATS, log};
use crate::support::Project;

#[test]
fn a_quote_is_in_its_source_character_for_character() {
    let project = Project::new();
    project
        .write("src/a.txt", "They said it’s 10² times\r\nfaster than *before*.")
        .write("src/b.txt", "Another source entirely.")
        .write("src/empty.txt", "");
    let documents = [
        ("> it’s 10² times faster\n> than *before*", "", "pass"),
        ("> “They said it’s 10² times”\n>\n> — src/a.txt", "", "pass"),
        ("> it's 10² times", "", "fail: nearest passage is \"it’s 10² times\" in src/a.txt"),
        ("> it's 10² times", "fold = 'typography'", "pass"),
        ("> it's 102 times", "fold = 'typography'", "fail"),
        ("> they said it’s", "", "fail"),
        ("> Another source entirely.\n> — [A](src/a.txt)", "", "fail: it is in src/b.txt instead"),
        ("> Another source entirely.\n> — src/empty.txt", "", "fail"),
        ("> Another source entirely.\n\n- > An invented line\n\n> A second invention", "", "fail: 8.md:5"),
        ("> The", "", "fail: at least 10 characters"),
        (">", "min_length = 0", "fail"),
        ("No quote.\n```\n> Another source entirely.\n```", "", "fail: at least 1 quote"),
        ("> Only this document says so", "", "fail"),
        ("> Another source entirely.\n> — and it cured them all.", "", "fail"),
        ("> Another source entirely.\n> — Node.js documentation, 3/4/2024", "", "pass"),
    ];
    let case = |(index, (text, keys, wanted)): (usize, (&str, &str, &'static str))| {
        project.write(&format!("{index}.md"), text);
        (format!("path = '{index}.md', sources = ['src/*', './{index}.md'], {keys}"), wanted)
    };
    project.cases("quotes", &documents.into_iter().enumerate().map(case).collect::<Vec<_>>());
}

#[test]
fn every_claim_needs_a_quote() {
    let project = Project::new();
    let quote = "Another source entirely.";
    project.write("a.txt", quote).write(
        "a.json",
        json!({
            "claims": [{ "quote": quote, "source": "a.txt" }], "bare": [{ "quote": quote }, { "text": "Trust me" }],
            "blank": [{ "quote": quote, "source": "" }], "unread": [{ "quote": quote, "source": "b.txt" }],
        })
        .to_string(),
    );
    let cases = [
        ("claims[*]", "pass"),
        ("claims", "pass"),
        ("bare[*]", "fail: claim 2"),
        ("blank[*]", "fail"),
        ("unread[*]", "fail"),
        ("none[*]", "fail"),
    ];
    project.cases(
        "quotes",
        &cases.map(|(path, wanted)| (format!("path = 'a.json', sources = 'a.txt', claims = '$.{path}'"), wanted)),
    );
}

#[test]
fn only_what_a_tool_brought_in_is_a_source() {
    let calls = [
        ("fetch", json!({ "url": "https://a.example/post" }), "Said the \"fetched\" page", 0),
        ("fetch", json!({ "url": "https://b.example" }), "Said the failed call", 1),
        (
            "write_file",
            json!({ "path": "/p/notes.txt", "content": "Said the agent itself" }),
            "Wrote: Said the agent itself",
            0,
        ),
        ("shell", json!({ "command": "cat notes.txt" }), "Said the agent itself", 0),
        ("shell", json!({ "command": "cat back.md" }), "Said the read-back", 0),
        ("search", json!({ "query": "Said the query" }), "Results for \"Said the query\"", 0),
        ("grep", json!({ "pattern": "Said" }), "./hit.md:1:Said the grep hit", 0),
        ("shell", json!({ "command": "cat *.md" }), "> Said the wildcard", 0),
    ];
    let documents = [
        ("good", "Said the \"fetched\" page\n> — https://a.example/post", "pass"),
        ("miscited", "Said the \"fetched\" page\n> — https://a.example", "fail"),
        ("failed", "Said the failed call", "fail"),
        ("own", "Said the agent itself", "fail"),
        ("answer", "Said the final answer", "fail"),
        ("back", "Said the read-back", "fail"),
        ("wild", "Said the wildcard", "fail"),
        ("query", "Said the query", "fail"),
        ("hit", "Said the grep hit", "fail"),
    ];
    for format in FORMATS {
        let project = Project::new();
        project.write("log", log(format, &calls, "Said the final answer"));
        project.cases(
            "quotes",
            &documents.map(|(name, quote, wanted)| {
                project.write(&format!("{name}.md"), format!("> {quote}"));
                (format!("description = '{format}', path = '{name}.md', log = 'log'"), wanted)
            }),
        );
    }
}

#[test]
fn side_files_are_followed_only_inside_the_logs_folder() {
    let project = Project::new();
    let notice = |path| {
        format!(
            "<persisted-output>\nOutput too large. Full output saved to: {}\n</persisted-output>",
            project.path(path).display()
        )
    };
    let (inside, outside) = (notice("logs/session/results/1.txt"), notice("elsewhere.txt"));
    project.write("logs/log", log("claude", &[("Bash", json!({}), &inside, 0), ("Bash", json!({}), &outside, 0)], ""));
    project.write("logs/session/results/1.txt", "Said the side file").write("elsewhere.txt", "Said another file");
    project.write("a.md", "> Said the side file").write("b.md", "> Said another file");
    project
        .cases("quotes", &[("path = 'a.md', log = 'logs/log'", "pass"), ("path = 'b.md', log = 'logs/log'", "fail")]);
}

#[test]
fn an_alert_is_no_quote() {
    let project = Project::new();
    project.write("s.txt", "The bridge opened in spring.");
    project.write("a.md", "> [!NOTE]\n> Dates were checked.\n\nText.\n\n> [!quote]\n> The bridge opened in spring.\n");
    project.case("quotes", "path = 'a.md', sources = 's.txt'", "pass: 1, of which 1");
}

#[test]
fn twice_the_quotes_in_twice_the_sources_take_twice_the_fuel() {
    let fuel = |count: usize, wanted| {
        let project = Project::new();
        let source = |n: usize| {
            (0..400).map(|word| format!("{:x} ", (n * 400 + word) * 2_654_435_761 % 999_983)).collect::<String>()
        };
        let mut document = String::new();
        for n in 0..count {
            project.write(&format!("s/{n}.txt"), source(n));
            document += &format!("> {}{}\n\n", &source(n)[100..200], if wanted == "pass" { "" } else { "!" });
        }
        project.write("a.md", document).case("quotes", "path = 'a.md', sources = 's/*'", wanted)["fuel"]
            .as_f64()
            .unwrap()
    };
    for wanted in ["pass", "fail"] {
        assert!(fuel(400, wanted) < 2.4 * fuel(200, wanted), "{wanted}");
    }
}
