//! A long manifest is kept in parts, which later ticks share.

use crate::support::Project;

fn large() -> Project {
    let project = Project::new();
    project.contract("[check.c]\nprobe = 'command'\nrun = ['true']");
    for index in 0..5000 {
        project.write(&format!("src/{index}.txt"), index.to_string());
    }
    project.run("check").exits(0);
    project
}

fn kept(project: &Project) -> i64 {
    project.ledger().query_row("SELECT sum(length(body)) FROM evidence", [], |row| row.get(0)).unwrap()
}

#[test]
fn an_edit_a_new_file_and_a_removal_each_add_little() {
    let project = large();
    let whole = kept(&project);
    for (change, says) in [
        ("echo edited > src/2500.txt", "src/2500.txt changed"),
        ("touch src/0.new", "src/0.new is new"),
        ("rm src/1.txt", "src/1.txt is gone"),
    ] {
        let before = kept(&project);
        project.then(&[change]).run("status").exits(1).says(says);
        project.run("check").exits(0);
        let growth = kept(&project) - before;
        assert!(growth < whole / 10, "{change}: {growth} of {whole}");
    }
    project.run("ledger verify").exits(0).says("4 entries");
}

#[test]
fn a_part_that_is_lost_or_damaged_is_reported() {
    let part = "rowid = (SELECT min(rowid) FROM evidence WHERE substr(body, 1, 2) = x'1F8B')";
    let list = "substr(body, 1, 1) = x'00'";
    for damage in [
        format!("DELETE FROM evidence WHERE {part}"),
        format!("UPDATE evidence SET body = substr(body, 1, 99) WHERE {part}"),
        format!("UPDATE evidence SET body = substr(body, 1, 33) WHERE {list}"),
        format!("UPDATE evidence SET body = unhex('00' || digest) WHERE {list}"),
    ] {
        let project = large();
        let script = format!("DROP TRIGGER evidence_stays; DROP TRIGGER evidence_remains; {damage}");
        project.ledger().execute_batch(&script).unwrap();
        project.run("ledger verify").exits(1).says("evidence");
    }
}
