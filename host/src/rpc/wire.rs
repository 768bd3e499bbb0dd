//! The messages of JSON-RPC 2.0, one to a line.

use std::fmt::Display;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::{io::AsyncWriteExt, sync::mpsc, task::JoinHandle};

use crate::{Error, Progress, hook::payload::without_halves, report::error::ErrorJson};

#[derive(Deserialize)]
pub(super) struct Request {
    /// Null in a notification.
    #[serde(default)]
    pub id: Value,
    pub method: String,
    params: Option<Box<RawValue>>,
}

impl Request {
    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let text = self.params.as_deref().map_or("{}", RawValue::get);
        // A model's answer may have been cut within a character.
        let parsed = parse(text).or_else(|_| parse(&without_halves(text)));
        parsed.map_err(|error| {
            // The place is in a line that only a package has seen.
            let cause = error.inner();
            let place = format!(" at line {} column {}", cause.line(), cause.column());
            let why = error.to_string().replace(&place, "");
            let message = format!("bad arguments for `{}`: {why}", self.method);
            Failure::new(Failure::BAD_PARAMS, ErrorJson::usage(&message))
        })
    }
}

/// Its error names the field.
fn parse<T: DeserializeOwned>(
    text: &str,
) -> Result<T, serde_path_to_error::Error<serde_json::Error>> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
}

#[derive(Serialize)]
pub(super) struct Failure {
    code: i32,
    message: String,
    data: Box<ErrorJson>,
}

impl Failure {
    const UNREADABLE: i32 = -32700;
    const NO_METHOD: i32 = -32601;
    const BAD_PARAMS: i32 = -32602;
    /// Any of ours. Its `kind` tells them apart.
    const NO_VERDICT: i32 = 1;

    pub fn unreadable(why: impl Display) -> Self {
        let message = format!("a request is one line of JSON-RPC 2.0: {why}");
        Self::new(Self::UNREADABLE, ErrorJson::usage(&message))
    }

    pub fn no_method(name: &str) -> Self {
        let message = format!("there is no method `{name}`; a later donegate may have it");
        Self::new(Self::NO_METHOD, ErrorJson::usage(&message))
    }

    fn new(code: i32, data: ErrorJson) -> Self {
        Self {
            code,
            message: data.error.clone(),
            data: data.into(),
        }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Self::new(Self::NO_VERDICT, error.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::from(&error)
    }
}

/// Queues lines for standard output, so that a slow reader holds up no check.
#[derive(Clone)]
pub(super) struct Outbox(mpsc::UnboundedSender<String>);

impl Outbox {
    /// The writer ends once every clone is gone, and all is written.
    pub fn open() -> (Self, JoinHandle<std::io::Result<()>>) {
        let (sender, mut lines) = mpsc::unbounded_channel::<String>();
        let writer = tokio::spawn(async move {
            let mut output = tokio::io::stdout();
            while let Some(line) = lines.recv().await {
                output.write_all(line.as_bytes()).await?;
                output.flush().await?;
            }
            Ok(())
        });
        (Self(sender), writer)
    }

    pub fn answer(&self, id: &Value, answer: Result<Value, Failure>) {
        self.send(response(id, answer));
    }

    pub fn progress(&self, id: &Value, progress: Progress<'_>) {
        let mut params = json!(progress);
        params["id"] = id.clone();
        self.send(line(json!({ "method": "progress", "params": params })));
    }

    /// With no reader left, the input ends too.
    fn send(&self, line: String) {
        let _ = self.0.send(line);
    }
}

pub(super) fn response(id: &Value, answer: Result<Value, Failure>) -> String {
    line(match answer {
        Ok(result) => json!({ "id": id, "result": result }),
        Err(failure) => json!({ "id": id, "error": failure }),
    })
}

fn line(mut message: Value) -> String {
    message["jsonrpc"] = "2.0".into();
    let mut line = format!("{message}\n");
    // JSON may have these bare in a string, and some readers end a line at them.
    for separator in ['\u{85}', '\u{2028}', '\u{2029}'] {
        line = line.replace(separator, &format!("\\u{:04x}", separator as u32));
    }
    line
}
