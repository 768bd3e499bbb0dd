//! Headless Chromium, through its WebDriver.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Daemon, client::ask, eventually, site::closed_address};

pub const TAB: &str = "\u{E004}";
pub const ENTER: &str = "\u{E007}";

pub struct Browser {
    session: String,
    _driver: Daemon,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let (address, profile) = (closed_address(), tempfile::tempdir().unwrap());
        let port = format!("--port={}", address.rsplit(':').next().unwrap());
        let driver = Command::new("chromedriver").arg(port).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let driver = Daemon(driver.expect("chromedriver is installed"));
        let address = format!("http://{address}");
        eventually("chromedriver is up", || ask(&address, "GET /status", "", "").is_some());

        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage";
        let mut flags = Vec::from_iter(quiet.split_whitespace().map(String::from));
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's own sandbox does not start as root.
        if rustix::process::geteuid().is_root() {
            flags.push("--no-sandbox".into());
        }
        let wanted = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL" } });
        let made = post(&address, "/session", json!({ "capabilities": { "alwaysMatch": wanted } }));
        let session = format!("{address}/session/{}", made["sessionId"].as_str().unwrap());
        Self { session, _driver: driver, _profile: profile }
    }

    pub fn open(&self, url: &str) -> &Self {
        post(&self.session, "/url", json!({ "url": url }));
        self
    }

    /// The value of an expression. The page's policy does not apply to it.
    pub fn eval(&self, expression: &str) -> Value {
        post(&self.session, "/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until the page says this, since a key or a click may still be loading it.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        eventually(&format!("the page shows {text:?}"), || self.text().contains(text));
        self
    }

    pub fn text(&self) -> String {
        self.eval("document.body?.innerText ?? ''").as_str().unwrap().into()
    }

    pub fn press(&self, keys: &str) -> &Self {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|act| json!({ "type": act, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes) });
        post(&self.session, "/actions", json!({ "actions": [keyboard] }));
        self
    }

    /// Presses Tab until the focus is on something that fits a selector. It must show there.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) -> &Self {
        let is_there = format!("document.activeElement.matches({})", json!(selector));
        assert!((0..200).any(|_| self.press(TAB).eval(&is_there) == true), "Tab does not reach {selector}");
        assert_eq!(self.eval("getComputedStyle(document.activeElement).outlineStyle"), "solid");
        self
    }

    /// `scheme` is `light` or `dark`.
    pub fn pose_as(&self, width: u32, scheme: &str) {
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        let screen = json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        for (command, params) in [("setEmulatedMedia", media), ("setDeviceMetricsOverride", screen)] {
            let call = json!({ "cmd": format!("Emulation.{command}"), "params": params });
            post(&self.session, "/goog/cdp/execute", call);
        }
    }

    /// What the console has had since this was last asked, such as a breach of the policy.
    pub fn complaints(&self) -> Vec<String> {
        let log = post(&self.session, "/se/log", json!({ "type": "browser" }));
        log.as_array().unwrap().iter().map(|line| line["message"].to_string()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        ask(&self.session, "DELETE ", "", "");
    }
}

fn post(address: &str, path: &str, body: Value) -> Value {
    let answer = ask(address, &format!("POST {path}"), "", &body.to_string()).unwrap();
    assert_eq!(answer.status, 200, "{path}: {}", answer.body);
    serde_json::from_str::<Value>(&answer.body).unwrap()["value"].take()
}
