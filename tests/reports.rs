//! What a reviewer reads.

use crate::support::Project;

fn reviewed() -> Project {
    let project = Project::done();
    let script = r"seq 100; printf '\033[32m3 passed\033[0m\n\n</pre> ![x](http://a.test) @you\n'";
    project
        .write("run.sh", script)
        .contract(crate::support::ONE_FILE.to_owned() + "[check.suite]\nprobe = 'command'\nrun = ['sh', 'run.sh']");
    project
}

#[test]
fn markdown_has_each_checks_evidence_and_the_end_of_a_commands_output_as_text() {
    let page = reviewed().run("check --format markdown").exits(0).says("read a.json → 2").says("│ 3 passed\n").stdout;
    assert!(page.contains("│ 100") && !page.contains("│ 50") && !page.contains('\x1b'), "{page}");
    let block = page.rsplit("<pre>").next().unwrap().split("</pre>").next().unwrap();
    assert!(block.contains("&lt;/pre&gt; ![x](http://a.test) @you") && !block.contains("\n\n"), "{block}");
}

#[test]
fn show_takes_a_receipt_or_a_bundle_and_verifies_it_first() {
    let project = reviewed();
    project.sh("donegate key show > ../gate.pem; donegate check --receipt ../receipt --bundle ../bundle");
    project.run("show ../receipt").exits(0).says("read a.json").says("│ 3 passed");

    let reviewer = Project::new();
    for name in ["gate.pem", "receipt", "bundle"] {
        reviewer.write(name, project.read(&format!("../{name}")));
    }
    reviewer.run("show receipt").exits(1).says("no trusted key");
    reviewer.run("show receipt --key gate.pem").exits(0).says("exit: exit 0").says("a bundle has those too");
    reviewer.run("show bundle --key gate.pem --format markdown").exits(0).says("│ 3 passed");
    reviewer.run("show gone.jsonl").exits(1).says("gone.jsonl");
}

#[test]
fn long_runs_of_passes_are_folded_and_no_failure_is() {
    let project = Project::new();
    project.sh("for n in $(seq 100 399); do echo {} > $n.json; done; echo { > 250.json");
    project.contract("[check.c]\nprobe = 'file-parse'\neach.glob = '*.json'\npath = '${item}'");
    let text = project
        .run("check")
        .exits(1)
        .says("pass     150 checks, from c[100.json] to c[249.json]\nfail     c[250.json]");
    assert!(text.says("299 of 300").stdout.lines().count() < 12);
    let page = project.run("show --format markdown").exits(0).stdout;
    assert_eq!(page.lines().filter(|line| line.starts_with('|')).count(), 5);
    assert!(page.find("<code>c[250.json]") < page.find("<code>c[100.json]") && page.len() < 65_536);
    assert_eq!(project.run("show --format json").json()["checks"][299]["item"], "399.json");
}

#[test]
fn markdown_fits_a_comment_however_many_fail() {
    let project = Project::new();
    project.sh("seq 1000 > items");
    project.contract("[check.c]\nprobe = 'file-parse'\neach.lines = 'items'\npath = 'data/${item}.json'");
    assert!(project.run("check --format markdown").exits(1).says(" more checks |").stdout.len() < 65_536);
}

#[test]
fn markdown_fits_a_comment_however_long_a_row_is() {
    let project = Project::new();
    let description = "long ".repeat(14_000);
    project.contract(format!("[check.c]\nprobe = 'file-parse'\npath = 'a.json'\ndescription = '{description}'"));
    assert!(project.run("check --format markdown").exits(1).says("| c |").stdout.len() < 65_536);
}
