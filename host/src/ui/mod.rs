//! The pages: what the agents did, for a person. They only read, are rendered here, and have no
//! script and no asset from elsewhere.

mod chart;
mod choice;
mod conversation;
mod entries;
mod history;
mod layout;
mod overview;
mod tick;
mod trends;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, Query, State, rejection::QueryRejection},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware,
    response::{Html, IntoResponse, Response},
    routing::get,
};
use maud::Markup;
use tokio::sync::Semaphore;

use self::{
    choice::Choice,
    layout::{CONVERSATION, HISTORY},
};
use crate::{Error, Gate, Result, system::task::blocking};

/// Escaping keeps a probe's text from being markup. Were that ever to fail, it could do nothing.
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];
/// So that readers never take all of a server's connections from its ticks.
const MAX_RENDERING: usize = 4;

/// What the pages share.
struct Site {
    gate: Gate,
    /// The path of the first page, which all the others are below.
    base: String,
    rendering: Semaphore,
}

type Asked = std::result::Result<Query<Choice>, QueryRejection>;
type Shared = State<Arc<Site>>;

pub(crate) fn router(gate: Gate, base: &str) -> Router {
    let site = Arc::new(Site {
        gate,
        base: base.into(),
        rendering: Semaphore::new(MAX_RENDERING),
    });
    let plain = |render: fn(&Site, &Choice) -> Result<Markup>| {
        get(move |State(site): Shared, asked: Asked| page(site, asked, render))
    };
    let asset = |kind, text| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    let at = |path| format!("{base}{path}");
    Router::new()
        .route(base, plain(overview::page))
        .route(&at("/"), plain(overview::page))
        .route(&at(HISTORY), plain(history::page))
        .route(&at(CONVERSATION), plain(conversation::page))
        .route(&at("/ticks/{id}"), get(tick_page))
        .route(&at("/ticks/{id}/receipt"), get(receipt))
        .route(
            &at("/style.css"),
            asset("text/css", include_str!("style.css")),
        )
        .route(
            &at("/icon.svg"),
            asset("image/svg+xml", include_str!("icon.svg")),
        )
        .route(&at("/{*other}"), get(no_such_page))
        .layer(middleware::map_response(with_headers))
        .with_state(site)
}

async fn page(
    site: Arc<Site>,
    asked: Asked,
    render: impl FnOnce(&Site, &Choice) -> Result<Markup> + Send + 'static,
) -> Response {
    let Query(mut choice) = match asked {
        Ok(choice) => choice,
        Err(error) => return site.problem(StatusCode::BAD_REQUEST, &error.body_text()),
    };
    let rendering = site.read(move |site| {
        if let Some(end) = &choice.repository {
            choice.repository = Some(site.gate.find_repository(end)?);
        }
        render(site, &choice)
    });
    match rendering.await {
        Ok(page) => Html(page.into_string()).into_response(),
        Err(error) => site.error(&error),
    }
}

async fn tick_page(State(site): Shared, Path(id): Path<String>, asked: Asked) -> Response {
    page(site, asked, move |site, choice| {
        tick::page(site, &id, choice)
    })
    .await
}

async fn receipt(State(site): Shared, Path(id): Path<String>) -> Response {
    let tick = match site
        .read(move |site| site.gate.find_logged(&id)?.into_tick())
        .await
    {
        Ok(tick) => tick,
        Err(error) => return site.error(&error),
    };
    let name = format!("attachment; filename=\"{}.jsonl\"", tick.id().short());
    let headers = [
        (header::CONTENT_TYPE, "application/jsonl"),
        (header::CONTENT_DISPOSITION, &name),
    ];
    (headers, tick.receipt()).into_response()
}

async fn no_such_page(State(site): Shared) -> Response {
    site.problem(StatusCode::NOT_FOUND, "there is no such page")
}

async fn with_headers(mut response: Response) -> Response {
    let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

impl Site {
    async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let _place = self.rendering.acquire().await;
        let site = self.clone();
        blocking(move || work(&site)).await
    }

    fn error(&self, error: &Error) -> Response {
        let status = match error {
            Error::Usage(_) | Error::Contract(_) => StatusCode::NOT_FOUND,
            Error::Refused(_) => StatusCode::CONFLICT,
            Error::Cancelled | Error::System { .. } => StatusCode::SERVICE_UNAVAILABLE,
        };
        self.problem(status, &error.to_string())
    }

    fn problem(&self, status: StatusCode, why: &str) -> Response {
        (
            status,
            Html(layout::problem(self, status, why).into_string()),
        )
            .into_response()
    }
}
