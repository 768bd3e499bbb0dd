//! `git-remote` over smart HTTP and SSH.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use crate::support::{
    Daemon, Project, eventually,
    site::{Site, closed_address, reply},
};

/// `git http-backend` over the folder around the project, for the user `me` with the password `hunter2`.
fn smart_http(project: &Project) -> Site {
    let root = project.outside.clone();
    Site::new(move |request| {
        if request.header("authorization") != "Basic bWU6aHVudGVyMg==" {
            return reply(401, &["www-authenticate: Basic realm=\"git\""], "");
        }
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let mut backend = Command::new("git");
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &root).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
            ("REQUEST_METHOD", &request.method),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
            ("GIT_PROTOCOL", request.header("git-protocol")),
        ]);
        let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        backend.stdin.take().unwrap().write_all(&request.body).unwrap();
        [b"HTTP/1.1 200 OK\r\nconnection: close\r\n".as_slice(), &backend.wait_with_output().unwrap().stdout].concat()
    })
}

#[test]
fn smart_http_works_with_the_users_own_credentials_and_never_prompts() {
    let project = Project::new().with_env("GIT_ASKPASS", "/bin/sleep");
    let site = smart_http(&project);
    project.pushed().overtaken().sh(&format!("git remote set-url origin {}/remote.git", site.url));
    project.case("git-remote", "", "unavailable: no prompt");

    project.sh("git config --global credential.helper '!f() { echo username=me; echo password=hunter2; }; f'");
    project.cases("git-remote", &[("", "pass: a descendant"), ("branch = 'other'", "fail: no branch")]);

    // Included for this repository alone, and then for all, which must not send it twice.
    project.sh("rm ../.gitconfig; git config -f ../work.inc http.extraHeader 'Authorization: Basic bWU6aHVudGVyMg=='");
    for section in ["includeIf.gitdir:$PWD/", "include"] {
        project.sh(&format!("rm -f ../.gitconfig; git config --global \"{section}.path\" ~/work.inc"));
        project.case("git-remote", "", "pass");
    }
    let authorizations = |request: &crate::support::site::Request| {
        request.headers.iter().filter(|(name, _)| name == "authorization").count()
    };
    assert_eq!(site.seen().iter().map(authorizations).max(), Some(1));

    // As CI systems set it up.
    project.sh("rm ../.gitconfig; git config http.extraHeader 'Authorization: Basic bWU6aHVudGVyMg=='");
    project.case("git-remote", "", "pass");

    project.sh(&format!(
        "git config --unset http.extraHeader; git remote set-url origin http://me:hunter2@{}/remote.git",
        site.authority()
    ));
    project.case("git-remote", &format!("url = '{}/remote'", site.url), "pass");
    assert!(!project.run("show --format json").stdout.contains("hunter2"));
}

#[test]
fn a_password_may_come_from_git_askpass() {
    let project = Project::new();
    let (site, askpass) = (smart_http(&project), project.outside.join("askpass"));
    project.write("../askpass", "#!/bin/sh\ncase $1 in User*) echo me ;; *) echo hunter2 ;; esac");
    project.pushed().sh(&format!("chmod +x ../askpass; git remote set-url origin {}/remote.git", site.url));
    project.with_env("GIT_ASKPASS", askpass).case("git-remote", "", "pass");
}

#[test]
fn a_silent_remote_is_blocked() {
    let project = Project::new();
    project.committed().sh(&format!("git remote set-url origin {}/remote.git", Site::silent().url));
    project.case("git-remote", "limits = { time = '1s' }", "time");
}

#[test]
#[ignore = "needs sshd, and root"]
fn ssh_works_with_the_users_own_key_and_never_prompts() {
    let project = Project::new();
    let (address, here) = (closed_address(), project.outside.display());
    project.pushed().overtaken().sh(&format!(
        "cd ..; mkdir -p /run/sshd; for key in host mine stranger; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        printf '%s\\n' 'ListenAddress {address}' 'HostKey {here}/host' 'AuthorizedKeysFile {here}/mine.pub' 'StrictModes no' 'PidFile none' 'UsePAM yes' > sshd.conf
        echo \"[127.0.0.1]:{} $(cat host.pub)\" > known",
        address.split_once(':').unwrap().1
    ));
    let _sshd = Daemon(
        Command::new("/usr/sbin/sshd").args(["-D", "-f"]).arg(project.outside.join("sshd.conf")).spawn().unwrap(),
    );
    eventually("sshd listens", || std::net::TcpStream::connect(&address).is_ok());
    project.sh(&format!("git remote set-url origin ssh://{address}{here}/remote.git"));

    for (key, known, wanted) in [
        ("mine", "known", "pass: a descendant"),
        ("stranger", "known", "unavailable: denied"),
        ("mine", "none", "unavailable: Host key"),
    ] {
        project.sh(&format!("git config --global core.sshCommand 'ssh -F /dev/null -o IdentitiesOnly=yes -i {here}/{key} -o UserKnownHostsFile={here}/{known}'"));
        project.case("git-remote", "", wanted);
    }
}
