//! The `http` import.

use super::{Answered, parse};
use crate::{
    record::request::{HttpRequest, HttpResponse, Request},
    sandbox::{
        bindings::donegate::probe::{http, types},
        run::Guest,
    },
};

impl http::Host for Guest {
    async fn send(&mut self, request: http::Request) -> Answered<http::Response> {
        self.ask(lift(request), lower).await
    }

    async fn send_all(
        &mut self,
        requests: Vec<http::Request>,
    ) -> wasmtime::Result<Vec<Result<http::Response, types::Error>>> {
        let requests = requests.into_iter().map(lift).collect();
        let answers = self.broker.call_all(requests).await?.into_iter();
        answers.map(|answer| parse(answer, lower)).collect()
    }

    async fn allowed(&mut self, url: String) -> wasmtime::Result<bool> {
        Ok(self.broker.allows_url(&url))
    }
}

fn lift(request: http::Request) -> Request {
    let headers = request.headers.into_iter();
    Request::Http(HttpRequest {
        method: request.method,
        url: request.url,
        headers: headers.map(|header| (header.name, header.value)).collect(),
        body: request.body,
        keep_body: request.keep_body,
        ca_file: request.ca_file,
    })
}

fn lower(response: HttpResponse) -> http::Response {
    let headers = response.headers.into_iter();
    http::Response {
        status: response.status,
        headers: headers
            .map(|(name, value)| http::Header { name, value })
            .collect(),
        body: response.body,
    }
}
