//! `wasi:http`, which goes through the broker like our own.

use std::sync::Arc;

use futures_util::FutureExt;
use http_body_util::{BodyExt, Full, Limited};
use tokio::sync::Mutex;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use crate::{
    capability::Broker,
    record::request::{Fault, HttpRequest, HttpResponse, Request},
};

const MAX_REQUEST_BODY: usize = 8 << 20;

type Pending<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

#[derive(Clone)]
pub(super) struct Fetch {
    broker: Arc<Broker>,
    /// One request at a time, so that together they hold no more than one may.
    turn: Arc<Mutex<()>>,
}

impl Fetch {
    pub fn new(broker: Arc<Broker>) -> Self {
        Self {
            broker,
            turn: Arc::default(),
        }
    }

    async fn send(
        self,
        mut request: HttpRequest,
        body: WasiBody,
    ) -> Result<http::Response<WasiBody>, HttpError> {
        let _turn = self.turn.lock().await;
        let body = Limited::new(body, MAX_REQUEST_BODY).collect().await;
        request.body = body
            .map_err(|_| HttpError::HttpRequestBodySize(None))?
            .to_bytes()
            .into();
        let answer = self
            .broker
            .call(Request::Http(request))
            .await
            .map_err(internal)?;
        let answer = answer.map_err(|fault| match fault {
            Fault::Denied(_) => HttpError::HttpRequestDenied,
            Fault::TooLarge(_) => HttpError::HttpResponseBodySize(None),
            Fault::Unavailable(_) => HttpError::DestinationUnavailable,
            Fault::NotFound(_) | Fault::Invalid(_) => internal(fault),
        })?;
        response(serde_json::from_slice(&answer).map_err(internal)?)
    }
}

impl WasiHttpHooks for Fetch {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let (head, body) = request.into_parts();
        let request = without_body(&head);
        // The guest may never wait for its answer, and the denial must count all the same.
        if !self.broker.allows_request(&request) {
            let _ = self.broker.call(Request::Http(request)).now_or_never();
            return Box::new(async { Err(HttpError::HttpRequestDenied) });
        }
        let response = self.clone().send(request, body);
        let finished: Pending<()> = Box::new(async { Ok(()) });
        Box::new(async { Ok((response.await?, finished)) })
    }
}

fn without_body(head: &http::request::Parts) -> HttpRequest {
    let headers = head
        .headers
        .iter()
        .filter(|(name, _)| !matches!(name.as_str(), "host" | "content-length"))
        .map(|(name, value)| {
            (
                name.to_string(),
                String::from_utf8_lossy(value.as_bytes()).into(),
            )
        });
    HttpRequest {
        method: head.method.to_string(),
        url: head.uri.to_string(),
        headers: headers.collect(),
        body: Vec::new(),
        keep_body: true,
        ca_file: None,
    }
}

fn response(answer: HttpResponse) -> Result<http::Response<WasiBody>, HttpError> {
    let mut response = http::Response::builder().status(answer.status);
    for (name, value) in answer.headers {
        response = response.header(name, value);
    }
    let body = Full::from(answer.body).map_err(|never| match never {});
    response.body(body.boxed_unsync()).map_err(internal)
}

fn internal(error: impl ToString) -> HttpError {
    HttpError::InternalError(Some(error.to_string()))
}
