//! Machines that have other work at the same path, as containers do.

use super::{Team, logged, trust};
use crate::support::{ONE_FILE, Project, Run};

fn on_host(project: &Project, host: &str, arguments: &str) -> Run {
    let script = format!("hostname {host}; donegate {arguments}");
    Run::of(project.command("unshare").args(["--uts", "sh", "-ec", &script]))
}

#[test]
#[ignore = "needs PostgreSQL, and root for a host name"]
fn a_path_is_another_folder_on_another_machine_and_the_same_on_a_replica() {
    let team = Team::start();
    let first = team.join(Project::done());
    let mut second = team.join(Project::new());
    second.dir = first.dir.clone();
    trust(&second, &first, "first");

    first.write("job.toml", ONE_FILE.replace("a.json", "b.json"));
    for (command, code) in [("approve --yes", 0), ("check", 0), ("task start job.toml -y", 0)] {
        on_host(&first, "one", command).exits(code);
    }
    on_host(&second, "two", "status").exits(1).says("never-run");
    on_host(&second, "two", "show").exits(2).says("no tick yet on this machine");
    on_host(&second, "two", "check --approved").exits(1).says("not approved");
    on_host(&second, "two", "check").exits(0);
    assert_eq!([logged(&second, "").len(), logged(&second, "--host one").len()], [2, 1]);

    on_host(&second, "one", "check --approved").exits(1).says("task:job/a");
    on_host(&first, "replica", "check --approved").exits(1).says("task:job/a");
}
