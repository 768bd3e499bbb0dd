//! A real blog in a folder: a git clone and its remote, a SQLite file, and a
//! loopback site that has the page once it is pushed.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use rusqlite::Connection;

pub const POST: &str = "---\ntitle: Hello\n---\nA post is done when its readers can read it.\n";
const HERO: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 9"><circle cx="8" cy="4" r="3"/></svg>"#;

pub struct Blog {
    pub folder: PathBuf,
    pub site: String,
}

impl Blog {
    /// The post is written and committed, and that is all.
    pub fn draft(parent: &Path) -> Result<Self> {
        let (folder, remote) = (parent.join("blog"), parent.join("remote.git"));
        fs::create_dir_all(folder.join("content"))?;
        fs::write(folder.join("done.toml"), include_str!("done.toml"))?;
        fs::write(folder.join("content/hello.md"), POST)?;
        fs::write(folder.join("content/hello.svg"), HERO)?;
        git(parent, &["init", "--bare", "remote.git"])?;
        git(&folder, &["init", "--initial-branch=main"])?;
        git(&folder, &["remote", "add", "origin", "../remote.git"])?;
        git(&folder, &["add", "."])?;
        git(&folder, &["commit", "--message=Write a post"])?;
        Connection::open(folder.join("site.db"))?
            .execute("CREATE TABLE posts (slug TEXT PRIMARY KEY, body TEXT)", [])?;
        Ok(Self { folder, site: serve(remote)? })
    }

    pub fn store(&self, body: &str) -> Result<()> {
        Connection::open(self.folder.join("site.db"))?.execute("REPLACE INTO posts VALUES ('hello', ?)", [body])?;
        Ok(())
    }

    /// The push deploys the site too.
    pub fn push(&self) -> Result<()> {
        git(&self.folder, &["push", "origin", "main"])?;
        Ok(fs::write(self.folder.join("../remote.git/deployed"), "/blog/hello")?)
    }
}

fn serve(remote: PathBuf) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let site = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let asked = head.first().and_then(|line| line.split(' ').nth(1));
            let is_live = fs::read_to_string(remote.join("deployed")).is_ok_and(|page| asked == Some(&page));
            let status = if is_live { "200 OK" } else { "404 Not Found" };
            let _ = stream
                .write_all(format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").as_bytes());
        }
    });
    Ok(site)
}

/// Runs git apart from the user's own config, which may sign commits or have no name set.
fn git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new("git");
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command
        .args(["-c", "user.name=example", "-c", "user.email=example@blog.example"])
        .args(arguments)
        .current_dir(folder)
        .output()?;
    ensure!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
