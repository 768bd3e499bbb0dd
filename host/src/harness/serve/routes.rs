//! The routes. `openapi.json` describes them.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::to_bytes,
    extract::{Path, Query, Request, State, rejection::QueryRejection},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::App;
use crate::{Error, Tick, TickFilter, record::Digest, report, system::task::joined, text};

const MAX_BODY: usize = 256 << 10;
const BODY_WAIT: Duration = Duration::from_secs(10);
const HEALTH: &str = "/v1/health";

type Answer<T> = Result<T, Refusal>;

struct Refusal(StatusCode, String);

pub(super) fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/v1/ticks", get(list_ticks).post(run_tick))
        .route("/v1/ticks/{id}", get(show_tick))
        .route("/v1/ticks/{id}/receipt", get(receipt))
        .route("/v1/contracts", get(contracts))
        .route("/v1/key", get(key))
        .route(
            "/v1/openapi.json",
            get(async || {
                (
                    [(header::CONTENT_TYPE, "application/json")],
                    include_str!("openapi.json"),
                )
            }),
        )
        .route(HEALTH, get(async || Json(json!({ "status": "ok" }))))
        .route("/metrics", get(metrics))
        .fallback(async || {
            Refusal(
                StatusCode::NOT_FOUND,
                "there is no such route; /v1/openapi.json lists them".into(),
            )
        })
        .layer(middleware::from_fn_with_state(app.clone(), guard))
        .with_state(app)
}

async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    // Digests are compared, so the time that this takes tells nothing of the token.
    let given = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| Digest::of(token.trim()));
    let response = match app.token.is_none() || given == app.token || request.uri().path() == HEALTH {
        true => next.run(request).await,
        false => Refusal(
            StatusCode::UNAUTHORIZED,
            "send the server's token as `Authorization: Bearer`; a client takes it from DONEGATE_TOKEN".into(),
        )
        .into_response(),
    };
    app.metrics.response(response.status().as_u16());
    response
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct TickRequest {
    contract: Option<String>,
    vars: BTreeMap<String, String>,
    nonce: Option<String>,
}

async fn run_tick(State(app): State<Arc<App>>, request: Request) -> Answer<Json<Value>> {
    let body = tokio::time::timeout(BODY_WAIT, to_bytes(request.into_body(), MAX_BODY)).await;
    let body = body.map_err(|_| {
        Refusal(
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive".into(),
        )
    })?;
    let body = body.map_err(|_| {
        Refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body must be whole, and at most {MAX_BODY} bytes"),
        )
    })?;
    let request: TickRequest = serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
        .map_err(|error| Error::Usage(format!("the body is malformed: {error}")))?;
    let only = app
        .contracts
        .values()
        .next()
        .filter(|_| app.contracts.len() == 1);
    let Some(path) = request
        .contract
        .as_ref()
        .map_or(only, |name| app.contracts.get(name))
        .cloned()
    else {
        let hint = text::suggest(
            &text::clean(request.contract.as_deref().unwrap_or_default(), 200),
            app.contracts.keys().map(String::as_str),
        );
        return Err(Refusal(
            StatusCode::NOT_FOUND,
            format!("`contract` must name one that is registered; {hint}"),
        ));
    };
    let overloaded = |_| {
        Refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is at its limit of ticks; try again shortly".into(),
        )
    };
    let place = app.places.clone().try_acquire_owned().map_err(overloaded)?;

    // A task of its own: a tick that has been accepted is recorded, even if its client leaves.
    let tick = tokio::spawn(async move {
        let _held = (place, app.turns.acquire().await);
        let started = Instant::now();
        let mut tick = app
            .gate
            .approved(&path)?
            .tick(request.vars)?
            .cancel_on(&app.cancel);
        if let Some(nonce) = request.nonce {
            tick = tick.nonce(nonce);
        }
        tick.run()
            .await
            .inspect(|tick| app.metrics.tick(tick, started.elapsed()))
    });
    let tick = joined(tick.await).await?;
    let mut answer = json!(report::json::tick(&tick, &[]));
    (answer["summary"], answer["receipt"]) = (tick.feedback().into(), tick.receipt().into());
    Ok(Json(answer))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    contract: Option<String>,
    limit: Option<u32>,
}

async fn list_ticks(
    State(app): State<Arc<App>>,
    query: Result<Query<Listing>, QueryRejection>,
) -> Answer<Json<Value>> {
    let Query(Listing { contract, limit }) =
        query.map_err(|error| Error::Usage(error.body_text()))?;
    let limit = limit.unwrap_or(20).min(100);
    let served = app
        .contracts
        .iter()
        .filter(|(name, _)| contract.as_ref().is_none_or(|wanted| wanted == *name));
    let filters: Vec<_> = served
        .map(|(_, path)| TickFilter::new().path(path).limit(limit))
        .collect();
    let mut ticks = filters
        .iter()
        .map(|filter| app.gate.history(filter))
        .collect::<crate::Result<Vec<_>>>()?
        .concat();
    ticks.sort_by_key(|tick| -tick.record.link.sequence);
    Ok(Json(
        ticks
            .iter()
            .take(limit as usize)
            .map(|tick| json!(report::json::tick(tick, &[])))
            .collect(),
    ))
}

/// Only ticks of the registered contracts: the ledger may hold the operator's others.
async fn find(app: &App, id: String) -> Answer<Tick> {
    let missing = || Refusal(StatusCode::NOT_FOUND, "there is no such tick".into());
    match app.gate.find_tick(&id) {
        Ok(tick)
            if app
                .contracts
                .values()
                .any(|path| *path == tick.record.contract.path) =>
        {
            Ok(tick)
        }
        Ok(_) | Err(Error::Usage(_)) => Err(missing()),
        Err(error) => Err(error.into()),
    }
}

async fn show_tick(State(app): State<Arc<App>>, Path(id): Path<String>) -> Answer<Json<Value>> {
    Ok(Json(json!(report::json::tick(&find(&app, id).await?, &[]))))
}

async fn receipt(State(app): State<Arc<App>>, Path(id): Path<String>) -> Answer<impl IntoResponse> {
    Ok((
        [(header::CONTENT_TYPE, "application/jsonl")],
        find(&app, id).await?.receipt(),
    ))
}

async fn contracts(State(app): State<Arc<App>>) -> Answer<Json<Value>> {
    let paths: Vec<_> = app.contracts.values().cloned().collect();
    let (usable, broken): (Vec<_>, Vec<_>) = paths
        .iter()
        .map(|path| app.gate.approved(path))
        .partition(Result::is_ok);
    match broken
        .into_iter()
        .find_map(Result::err)
        .filter(|_| usable.is_empty())
    {
        Some(error) => Err(error.into()),
        None => Ok(Json(
            usable
                .iter()
                .flatten()
                .map(|approved| json!(report::json::criteria(approved)))
                .collect(),
        )),
    }
}

async fn key(State(app): State<Arc<App>>) -> Answer<impl IntoResponse> {
    Ok((
        [(header::CONTENT_TYPE, "application/x-pem-file")],
        app.gate.public_key()?.to_pem(),
    ))
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        app.metrics
            .render(app.capacity - app.places.available_permits()),
    )
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Usage(_) | Error::Contract(_) => StatusCode::BAD_REQUEST,
            Error::Refused(_) => StatusCode::CONFLICT,
            Error::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            Error::System { .. } => {
                tracing::error!("{error}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Self(status, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let hint = match self.0 {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (self.0, hint, Json(json!({ "error": self.1 }))).into_response()
    }
}
