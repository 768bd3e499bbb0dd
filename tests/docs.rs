//! The docs say what the product does.

use std::{collections::BTreeSet, fs, path::PathBuf};

use serde_json::json;

use crate::support::{
    ONE_FILE, Project, checkout,
    site::{Site, reply},
};

fn pages() -> Vec<PathBuf> {
    let files = ["", "docs", "docs/guides", "docs/probes", "examples"]
        .into_iter()
        .flat_map(|folder| checkout().join(folder).read_dir().unwrap());
    files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

pub fn blocks(page: impl AsRef<std::path::Path>, language: &str) -> Vec<String> {
    let text = fs::read_to_string(checkout().join(page)).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

pub fn contracts() -> Vec<String> {
    let all = pages().into_iter().flat_map(|page| blocks(page, "toml"));
    all.filter(|block| !block.starts_with("# tests/cases.toml")).collect()
}

#[test]
fn every_contract_in_the_docs_comes_to_done() {
    let project = Project::new();
    let _blog = crate::tick::published(&project);
    let site = Site::new(|_| reply(200, &["content-type: application/json"], r#"{"version": "2.0"}"#));
    let log = crate::probes::tool_log::log(
        "claude",
        &[("WebFetch", json!({ "url": "https://docs.example" }), "", 0)],
        "See https://docs.example",
    );
    project
        .write("blog/log", log)
        .write("blog/digest.md", &blocks("docs/probes/quotes.md", "markdown")[0])
        .write("blog/fix.sh", "");
    project.write("blog/test.sh", "test -f fix.sh && echo 1 passed || { echo expected 6, got 3; exit 1; }");

    project.write("blog/packages/a/done.toml", ONE_FILE).write("blog/packages/a/a.json", "{}");
    project.write("blog/shared/checks.toml", ONE_FILE);

    let contracts = contracts();
    assert!(contracts.len() > 12);
    for contract in contracts {
        // The tests of `probe new` run this one.
        if contract == include_str!("../host/templates/common/done.toml") {
            continue;
        }
        // So does `the_readmes_first_steps_stop_a_weakened_test`, with this one.
        if contract.contains("runner = \"pytest\"") {
            continue;
        }
        // And tests/sharing, with a registry.
        if contract.contains("oci://") {
            continue;
        }
        let vars = [("slug", "hello"), ("site", &site.url), ("version", "2.0"), ("turn.log", "log")];
        let used = vars.iter().filter(|(name, _)| contract.contains(&format!("${{{name}}}")));
        let flags: String = used.map(|(name, value)| format!(" --var {name}={value}")).collect();
        let folder = if contract.starts_with("include") { "blog/packages/a" } else { "blog" };
        let run = project.write(&format!("{folder}/done.toml"), &contract).run(&format!("check {folder}{flags}"));
        assert_eq!(run.code, Some(0), "{contract}\n{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn the_readme_shows_real_output() {
    let (project, site) = (Project::new(), Site::new(|_| reply(404, &[], "")));
    project
        .write("blog/done.toml", &blocks("README.md", "toml")[0])
        .write("blog/content/hello.md", "---\ntitle: Hello\n---\n");
    let session = blocks("README.md", "console")[1].replace("http://localhost:4000", &site.url);
    let (command, shown) = session.strip_prefix("$ donegate ").unwrap().split_once('\n').unwrap();
    let varying = regex::Regex::new(r"[\d.]+m?s\n|tick \w+").unwrap();
    assert_eq!(
        varying.replace_all(&project.run(&format!("{command} blog")).stdout, ""),
        varying.replace_all(shown, "")
    );
}

#[test]
#[ignore = "needs Landlock and pytest"]
fn the_readmes_first_steps_stop_a_weakened_test() {
    let project = Project::new();
    project.write("shop.py", "def total(prices): return sum(prices)\n");
    project.write("test_shop.py", "import shop\ndef test_total(): assert shop.total([1, 2, 3]) == 6\n").published();
    project.sh(&blocks("README.md", "sh")[1].replace("donegate approve", "donegate approve --yes"));
    project.write("doc.toml", &blocks("docs/probes/tests.md", "toml")[0]).run("check doc.toml").exits(0);

    project.sh("sed -i 's/sum(prices)/sum(prices[1:])/; s/== 6/== 5/' shop.py test_shop.py; python3 -m pytest");
    let session = &blocks("README.md", "console")[0];
    let (command, shown) = session.strip_prefix("$ donegate ").unwrap().split_once('\n').unwrap();
    let varying = regex::Regex::new(r"[\d.]+m?s\n|base \(\w+").unwrap();
    let output = project.run(command).exits(3).stdout;
    assert!(varying.replace_all(&output, "").starts_with(&*varying.replace_all(shown, "")), "{output}");
}

#[test]
fn each_probes_option_table_is_its_schema() {
    for probe in Project::new().run("probe list --format json").json().as_array().unwrap() {
        let schema = &probe["options"];
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|required| required.contains(&name.into()));
        let mut options: Vec<_> = schema["properties"].as_object().unwrap().iter().collect();
        options.sort_by_key(|(name, _)| !is_required(name));
        let row = |(name, option): (&String, &serde_json::Value)| {
            let default = option.get("default").filter(|default| !default.is_null() && **default != json!({}));
            let note = if is_required(name) {
                " Required.".into()
            } else {
                default.map(|default| format!(" Default: `{default}`.")).unwrap_or_default()
            };
            format!("| `{name}` | {}{note} |\n", option["description"].as_str().unwrap())
        };
        let table = format!(
            "## Options\n\n| Option | Meaning |\n|---|---|\n{}\n## ",
            options.into_iter().map(row).collect::<String>()
        );

        let path = checkout().join(format!("docs/probes/{}.md", probe["name"].as_str().unwrap()));
        let page = fs::read_to_string(&path).unwrap();
        let (before, rest) = page.split_once("## Options\n").unwrap();
        let current = format!("{before}{table}{}", rest.split_once("\n## ").unwrap().1);
        match std::env::var_os("DONEGATE_BLESS") {
            Some(_) => fs::write(path, current).unwrap(),
            None => assert_eq!(page, current, "run `DONEGATE_BLESS=1 cargo test docs`"),
        }
    }
}

#[test]
fn the_tables_of_a_contracts_keys_are_its_schema() {
    let schema = Project::new().run("schema").exits(0).json();
    let check = &schema["properties"]["check"]["additionalProperties"];
    let page = ["docs/contracts.md", "docs/selecting.md", "docs/confinement.md"]
        .map(|page| fs::read_to_string(checkout().join(page)).unwrap())
        .concat();
    for (heading, table) in [
        ("At the top", &schema),
        ("In a check", check),
        ("In `each`", &check["properties"]["each"]),
        ("In `when`", &check["properties"]["when"]),
        ("In `retry`", &check["properties"]["retry"]),
        ("In `confine`", &check["properties"]["confine"]),
        ("In `limits`", &check["properties"]["limits"]),
    ] {
        let keys = table["properties"].as_object().unwrap().iter();
        let wanted: BTreeSet<String> =
            keys.map(|(key, schema)| format!("| `{key}` | {} |", schema["description"].as_str().unwrap())).collect();
        let (_, rest) = page.split_once(&format!("| {heading} | Meaning |\n|---|---|\n")).expect(heading);
        let rows: BTreeSet<String> = rest.lines().take_while(|line| !line.is_empty()).map(Into::into).collect();
        assert!(rows == wanted, "the rows under \"{heading}\" should be:\n{}", Vec::from_iter(wanted).join("\n"));
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^):#]+)(?:#([^)]+))?\)").unwrap();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            let has = |anchor: &str| {
                fs::read_to_string(&target)
                    .unwrap()
                    .to_lowercase()
                    .replace('\'', "")
                    .contains(&format!("# {}\n", anchor.replace('-', " ")))
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str())),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
