//! The routes. Their doc comments and attributes make `/v1/openapi.json`.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Json,
    body::{Body, to_bytes},
    extract::{Path, Query, State, rejection::QueryRejection},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema, openapi::OpenApi};

use super::{App, refusal::Refusal};
use crate::{
    Approved, ContractPath, Error, Tick, TickFilter,
    error::SystemContext,
    report::json::{self, ContractJson, TickJson},
    system::task::joined,
    text,
    turn::Caller,
};

/// The one route that needs no token.
pub(super) const HEALTH: &str = "/v1/health";
const MAX_BODY: usize = 256 << 10;
const BODY_WAIT: Duration = Duration::from_secs(10);
const MAX_LISTED: u32 = 100;
const NO_TOKEN: &str = "The token is missing or wrong.";

type Answer = Result<Response, Refusal>;

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TickRequest {
    /// May be left out when only one is registered.
    #[serde(default)]
    contract: Option<String>,
    /// Values for the contract's open variables.
    #[serde(default)]
    vars: BTreeMap<String, String>,
    /// Bound into the signed verdict.
    #[serde(default)]
    nonce: Option<String>,
    /// For the record: the harness that asks.
    #[serde(default)]
    harness: Option<String>,
    /// For the record: its id for the conversation.
    #[serde(default)]
    conversation: Option<String>,
    /// Sign a digest of the work tree, so that a client with its own checkout can compare.
    #[serde(default)]
    sign_files: bool,
}

#[derive(Serialize, ToSchema)]
struct FreshTick<'a> {
    #[serde(flatten)]
    tick: TickJson<'a>,
    /// What is left to do, for an agent.
    summary: String,
    /// JSON Lines of DSSE envelopes.
    receipt: String,
}

/// Run a fresh tick
#[utoipa::path(
    post,
    path = "/v1/ticks",
    operation_id = "runTick",
    request_body = inline(TickRequest),
    responses(
        (status = 200, description = "It is recorded, with any verdict.", body = FreshTick),
        (status = 400, description = "The body or a variable is wrong.", body = Refusal),
        (status = 401, description = NO_TOKEN, body = Refusal),
        (status = 404, description = "No such contract is registered.", body = Refusal),
        (status = 408, description = "The body did not arrive.", body = Refusal),
        (status = 409, description = "Something that was pinned has changed.", body = Refusal),
        (status = 413, description = "The body is over 256 KiB.", body = Refusal),
        (status = 500, description = "The tick could not be recorded.", body = Refusal),
        (status = 503, description = "Overloaded or stopping. See Retry-After.", body = Refusal),
    ),
)]
pub(super) async fn run_tick(State(app): State<Arc<App>>, body: Body) -> Answer {
    let request = read_request(body).await?;
    let Some(path) = app.contracts.find(request.contract.as_deref()).cloned() else {
        let name = text::clean(request.contract.as_deref().unwrap_or_default(), 200);
        let hint = text::suggest(&name, app.contracts.names());
        let why = format!("`contract` must name one that is registered; {hint}");
        return Err(Refusal::new(StatusCode::NOT_FOUND, why));
    };
    let Ok(place) = app.places.clone().try_acquire_owned() else {
        let why = "the server is at its limit of ticks; try again shortly";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why));
    };
    // A task of its own: a tick that has been accepted is recorded, even if its client leaves.
    let task = tokio::spawn(async move {
        let tick = wait_and_run(&app, path, request).await;
        app.rest(1).await;
        drop(place);
        tick
    });
    let tick = joined(task.await).await?;
    let answer = FreshTick {
        tick: json::tick(&tick, &[]),
        summary: tick.feedback(),
        receipt: tick.receipt(),
    };
    Ok(Json(answer).into_response())
}

async fn read_request(body: Body) -> Result<TickRequest, Refusal> {
    let Ok(body) = tokio::time::timeout(BODY_WAIT, to_bytes(body, MAX_BODY)).await else {
        return Err(Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive",
        ));
    };
    let Ok(body) = body else {
        let why = format!("the body must be whole, and at most {MAX_BODY} bytes");
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, why));
    };
    if body.is_empty() {
        return Ok(TickRequest::default());
    }
    serde_json::from_slice(&body).map_err(|error| {
        Refusal::new(
            StatusCode::BAD_REQUEST,
            format!("the body is malformed: {error}"),
        )
    })
}

async fn wait_and_run(
    app: &Arc<App>,
    path: ContractPath,
    request: TickRequest,
) -> crate::Result<Tick> {
    let _running = app.running.acquire().await;
    let started = Instant::now();
    let gate = app.gate.for_caller(Caller {
        harness: request.harness,
        conversation: request.conversation,
        is_agent: true,
        turn: None,
    });
    let cancel = app.cancel.clone();
    let run = move |approved: Approved| async move {
        let mut builder = approved.tick(request.vars)?.cancel_on(&cancel).owed();
        if let Some(nonce) = request.nonce {
            builder = builder.nonce(nonce);
        }
        builder.sign_files(request.sign_files).run().await
    };
    let tick = gate.run_approved(&path, run).await?;
    app.metrics.tick(&tick, started.elapsed());
    Ok(tick)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Listing {
    contract: Option<String>,
    #[param(maximum = 100, default = 20)]
    limit: Option<u32>,
}

/// List recent ticks, the newest first
#[utoipa::path(
    get,
    path = "/v1/ticks",
    operation_id = "listTicks",
    params(Listing),
    responses(
        (status = 200, description = "The ticks.", body = Vec<TickJson>),
        (status = 400, description = "The query is wrong.", body = Refusal),
        (status = 401, description = NO_TOKEN, body = Refusal),
    ),
)]
pub(super) async fn list_ticks(
    State(app): State<Arc<App>>,
    query: Result<Query<Listing>, QueryRejection>,
) -> Answer {
    let Query(listing) = query.map_err(|error| Error::Usage(error.body_text()))?;
    let ticks = app.blocking(move |app| recent_ticks(app, &listing)).await?;
    let ticks: Vec<TickJson<'_>> = ticks.iter().map(|tick| json::tick(tick, &[])).collect();
    Ok(Json(ticks).into_response())
}

fn recent_ticks(app: &App, listing: &Listing) -> crate::Result<Vec<Tick>> {
    let limit = listing
        .limit
        .unwrap_or(TickFilter::DEFAULT_LIMIT)
        .min(MAX_LISTED);
    let mut ticks = Vec::new();
    for (name, path) in &app.contracts.0 {
        if listing
            .contract
            .as_ref()
            .is_none_or(|wanted| wanted == name)
        {
            ticks.extend(app.gate.ticks_at(path, limit)?);
        }
    }
    ticks.sort_by_key(|tick| Reverse(tick.time()));
    ticks.truncate(limit as usize);
    Ok(ticks)
}

/// Fetch one tick
#[utoipa::path(
    get,
    path = "/v1/ticks/{id}",
    operation_id = "getTick",
    params(("id" = String, Path, description = "A tick's id, or enough of its start.")),
    responses(
        (status = 200, description = "The tick.", body = TickJson),
        (status = 401, description = NO_TOKEN, body = Refusal),
        (status = 404, description = "There is no such tick.", body = Refusal),
    ),
)]
pub(super) async fn get_tick(State(app): State<Arc<App>>, Path(id): Path<String>) -> Answer {
    Ok(Json(json::tick(&find_tick(&app, id).await?, &[])).into_response())
}

/// Fetch a tick's receipt
#[utoipa::path(
    get,
    path = "/v1/ticks/{id}/receipt",
    operation_id = "getReceipt",
    params(("id" = String, Path, description = "A tick's id, or enough of its start.")),
    responses(
        (
            status = 200,
            description = "DSSE envelopes, the verdict last.",
            content_type = "application/jsonl",
            body = String,
        ),
        (status = 401, description = NO_TOKEN, body = Refusal),
        (status = 404, description = "There is no such tick.", body = Refusal),
    ),
)]
pub(super) async fn get_receipt(State(app): State<Arc<App>>, Path(id): Path<String>) -> Answer {
    let receipt = find_tick(&app, id).await?.receipt();
    Ok(([(CONTENT_TYPE, "application/jsonl")], receipt).into_response())
}

/// Only ticks of the registered contracts: the ledger may hold the operator's others.
async fn find_tick(app: &Arc<App>, id: String) -> Result<Tick, Refusal> {
    match app.blocking(move |app| app.gate.find_tick(&id)).await {
        Ok(tick) if app.contracts.has(&tick.record.contract.path) => Ok(tick),
        Ok(_) | Err(Error::Usage(_)) => {
            Err(Refusal::new(StatusCode::NOT_FOUND, "there is no such tick"))
        }
        Err(error) => Err(error.into()),
    }
}

/// List the registered contracts that are as approved
#[utoipa::path(
    get,
    path = "/v1/contracts",
    operation_id = "listContracts",
    responses(
        (status = 200, description = "The contracts.", body = Vec<ContractJson>),
        (status = 401, description = NO_TOKEN, body = Refusal),
        (status = 409, description = "None is as approved.", body = Refusal),
    ),
)]
pub(super) async fn list_contracts(State(app): State<Arc<App>>) -> Answer {
    let approved = still_approved(&app).await?;
    let contracts: Vec<ContractJson<'_>> = approved.iter().map(json::criteria).collect();
    Ok(Json(contracts).into_response())
}

/// If there is none, the first one's error says why. A client asks this before a tick, and
/// goes no further with a contract that is left out, so that refusal is recorded here.
async fn still_approved(app: &App) -> crate::Result<Vec<Approved>> {
    let mut all = Vec::new();
    for path in app.contracts.paths() {
        all.push(
            app.gate
                .run_approved(path, |approved| std::future::ready(Ok(approved)))
                .await,
        );
    }
    if all.iter().any(Result::is_ok) {
        return Ok(all.into_iter().flatten().collect());
    }
    all.into_iter().collect()
}

/// Fetch the public key
#[utoipa::path(
    get,
    path = "/v1/key",
    operation_id = "getKey",
    responses(
        (
            status = 200,
            description = "SPKI PEM.",
            content_type = "application/x-pem-file",
            body = String,
        ),
        (status = 401, description = NO_TOKEN, body = Refusal),
    ),
)]
pub(super) async fn get_key(State(app): State<Arc<App>>) -> Answer {
    let pem = app.gate.public_key()?.to_pem();
    Ok(([(CONTENT_TYPE, "application/x-pem-file")], pem).into_response())
}

/// Fetch this file
#[utoipa::path(
    get,
    path = "/v1/openapi.json",
    operation_id = "getOpenApi",
    responses(
        (status = 200, description = "OpenAPI 3.1.", body = Object),
        (status = 401, description = NO_TOKEN, body = Refusal),
    ),
)]
pub(super) async fn get_openapi(Extension(api): Extension<Arc<OpenApi>>) -> Json<Arc<OpenApi>> {
    Json(api)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    #[schema(inline)]
    status: Up,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Up {
    Ok,
}

/// See that the server is up, and can record a tick
#[utoipa::path(
    get,
    path = HEALTH,
    operation_id = "getHealth",
    security(()),
    responses(
        (status = 200, description = "It is.", body = inline(Health)),
        (status = 503, description = "Its ledger takes no write.", body = Refusal),
    ),
)]
pub(super) async fn get_health(State(app): State<Arc<App>>) -> Answer {
    if let Err(error) = app.blocking(|app| app.gate.check_ledger()).await {
        // The cause names paths, and this route needs no token.
        tracing::error!("{error}");
        let why = "the ledger takes no write; the server's log says why";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why));
    }
    Ok(Json(Health { status: Up::Ok }).into_response())
}

/// Scrape metrics
#[utoipa::path(
    get,
    path = "/metrics",
    operation_id = "getMetrics",
    responses(
        (status = 200, description = "The text format of Prometheus.", body = String),
        (status = 401, description = NO_TOKEN, body = Refusal),
    ),
)]
pub(super) async fn get_metrics(State(app): State<Arc<App>>) -> Answer {
    let in_flight = i64::from(app.capacity) - app.places.available_permits() as i64;
    let text = app
        .metrics
        .render(in_flight)
        .system_context("write the metrics")?;
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
}
