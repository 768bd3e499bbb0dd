//! Database servers of a test's own, on loopback, from Debian's packages.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{Daemon, Run, eventually, site::closed_address};

pub const PASSWORD: &str = "s3cr/et#pw";
const IN_URL: &str = "s3cr%2Fet%23pw";

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Postgres,
    MariaDb,
}

/// It has the database `shop`, and the user `gate` with every right there is.
pub struct Server {
    daemon: Daemon,
    folder: TempDir,
    engine: Engine,
    pub port: String,
    /// The PEM of the CA of its certificate, which is for `localhost`.
    pub ca: String,
}

impl Server {
    pub fn postgres() -> Self {
        let (folder, port, ca) = prepare();
        let initdb = "-D data -U admin --auth-local trust --auth-host scram-sha-256 --no-sync --no-locale -E UTF8";
        Run::of(unprivileged(postgres_program("initdb"), &folder).args(initdb.split(' '))).exits(0);
        let server = Self { daemon: start_postgres(&folder, &port), folder, engine: Engine::Postgres, port, ca };
        eventually("PostgreSQL is up", || server.admin("postgres", "SELECT 1").code == Some(0));
        server.admin("postgres", &format!("CREATE USER gate SUPERUSER PASSWORD '{PASSWORD}'")).exits(0);
        server.admin("postgres", "CREATE DATABASE shop").exits(0);
        server
    }

    pub fn mariadb() -> Self {
        let (folder, port, ca) = prepare();
        let at = |flag: &str, name: &str| format!("--{flag}={}", folder.path().join(name).display());
        let shared = ["--no-defaults".into(), at("datadir", "data"), "--innodb-log-file-size=8M".into()];
        let mut install = unprivileged("mariadb-install-db".into(), &folder);
        Run::of(install.args(&shared).args(["--auth-root-authentication-method=normal", "--skip-test-db"])).exits(0);
        let mut server = unprivileged("/usr/sbin/mariadbd".into(), &folder);
        server.args(&shared).args([at("socket", "socket"), at("ssl-cert", "cert.pem"), at("ssl-key", "key.pem")]);
        server.args(["--bind-address=127.0.0.1", "--skip-name-resolve", "--port", &port]);
        let server = Self { daemon: Daemon(server.spawn().unwrap()), folder, engine: Engine::MariaDb, port, ca };
        eventually("MariaDB is up", || server.admin("mysql", "SELECT 1").code == Some(0));
        let setup =
            format!("CREATE DATABASE shop CHARSET utf8mb4; GRANT ALL ON *.* TO gate IDENTIFIED BY '{PASSWORD}'");
        server.admin("mysql", &setup).exits(0);
        server
    }

    /// `INT` is PostgreSQL's orderly stop, and `QUIT` as good as a crash.
    pub fn stop(&mut self, signal: rustix::process::Signal) {
        if self.daemon.0.try_wait().unwrap().is_none() {
            super::signal(&self.daemon.0, signal);
            self.daemon.0.wait().unwrap();
        }
    }

    pub fn start_again(&mut self) {
        self.daemon = start_postgres(&self.folder, &self.port);
        eventually("PostgreSQL is up", || self.admin("postgres", "SELECT 1").code == Some(0));
    }

    /// Makes a role that has no right but to log in, and gives its URL for a database.
    pub fn plain_role(&self, name: &str, database: &str) -> String {
        self.sql(&format!("CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'"));
        format!("postgres://{name}:{IN_URL}@localhost:{}/{database}", self.port)
    }

    /// With the password.
    pub fn url(&self) -> String {
        let scheme = match self.engine {
            Engine::Postgres => "postgres",
            Engine::MariaDb => "mysql",
        };
        format!("{scheme}://gate:{IN_URL}@localhost:{}/shop", self.port)
    }

    /// A path that the server could write.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn sql(&self, script: &str) -> String {
        self.sql_in("shop", script)
    }

    pub fn sql_in(&self, database: &str, script: &str) -> String {
        self.admin(database, script).exits(0).stdout.trim().into()
    }

    fn admin(&self, database: &str, script: &str) -> Run {
        if self.engine == Engine::Postgres {
            let flags = ["-XAtq", "-U", "admin", "-p", &self.port, "-d", database, "-c", script, "-h"];
            return Run::of(Command::new("psql").args(flags).arg(self.folder.path()).env("PGCLIENTENCODING", "UTF8"));
        }
        let flags = ["--no-defaults", "--default-character-set=utf8mb4", "-NB", "-uroot", database, "-e", script, "-S"];
        Run::of(Command::new("mariadb").args(flags).arg(self.path("socket")))
    }
}

impl Drop for Server {
    /// Killed outright, PostgreSQL would leave its shared memory behind.
    fn drop(&mut self) {
        if self.engine == Engine::Postgres {
            self.stop(rustix::process::Signal::QUIT);
        }
    }
}

fn postgres_program(name: &str) -> PathBuf {
    let mut versions = fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is installed");
    versions.next().unwrap().unwrap().path().join("bin").join(name)
}

fn start_postgres(folder: &TempDir, port: &str) -> Daemon {
    let mut server = unprivileged(postgres_program("postgres"), folder);
    server.args(["-D", "data", "-h", "127.0.0.1", "-p", port, "-F", "-l", "-k"]).arg(folder.path());
    Daemon(server.args(["--ssl_cert_file=../cert.pem", "--ssl_key_file=../key.pem"]).spawn().unwrap())
}

/// Neither server runs as root.
const NOBODY: u32 = 65534;

fn unprivileged(program: PathBuf, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// A folder with a certificate and its key, a free port, and the CA's PEM.
fn prepare() -> (TempDir, String, String) {
    let (ca, certificate, key) = super::site::certified("localhost");
    let folder = tempfile::tempdir().unwrap();
    for (name, pem) in [("cert.pem", certificate.pem()), ("key.pem", key.serialize_pem())] {
        fs::write(folder.path().join(name), pem).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o600)).unwrap();
    }
    if rustix::process::geteuid().is_root() {
        Run::of(Command::new("chown").args(["-R", &NOBODY.to_string()]).arg(folder.path())).exits(0);
    }
    (folder, closed_address().rsplit(':').next().unwrap().into(), ca)
}
