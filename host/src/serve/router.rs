//! Putting the routes together, behind the token, with their OpenAPI description.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use utoipa::{
    OpenApi,
    openapi::{
        RefOr,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{App, refusal::Refusal, routes};
use crate::{record::Digest, text::base64, ui};

const PAGES: &str = "/ui";

#[derive(OpenApi)]
#[openapi(
    info(
        title = "donegate",
        version = "1",
        description = "Runs registered contracts and signs their verdicts. Believe a verdict only \
                       after verifying its receipt against a key that you pinned."
    ),
    security(("bearer" = [])),
)]
struct Api;

pub(super) fn router(app: Arc<App>) -> Router {
    let (router, mut api) = OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(routes::run_tick, routes::list_ticks))
        .routes(routes!(routes::get_tick))
        .routes(routes!(routes::get_receipt))
        .routes(routes!(routes::list_contracts))
        .routes(routes!(routes::get_key))
        .routes(routes!(routes::get_openapi))
        .routes(routes!(routes::get_health))
        .routes(routes!(routes::get_metrics))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components
        .get_or_insert_default()
        .add_security_scheme("bearer", bearer);
    // The macro can say that a body may be left out only by also saying that it may be `null`.
    for route in api.paths.paths.values_mut() {
        if let Some(RefOr::T(body)) = route
            .post
            .as_mut()
            .and_then(|post| post.request_body.as_mut())
        {
            body.required = None;
        }
    }
    router
        .fallback(no_such_route)
        .layer(Extension(Arc::new(api)))
        .with_state(app.clone())
        .merge(ui::router(app.gate.clone(), PAGES))
        .layer(middleware::from_fn_with_state(app, guard))
}

async fn no_such_route() -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        "there is no such route; /v1/openapi.json lists them",
    )
}

async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let below = request.uri().path().strip_prefix(PAGES);
    let refusal = match below {
        Some(below) if below.is_empty() || below.starts_with('/') => refuse_page(&app, &request),
        _ => refuse_call(&app, &request),
    };
    let response = match refusal {
        Some(refusal) => refusal,
        None => {
            let response = next.run(request).await;
            app.rest(0).await;
            response
        }
    };
    app.metrics.response(response.status());
    response
}

/// Digests are compared, so the time that this takes tells nothing of the token.
fn refuse_call(app: &App, request: &Request) -> Option<Response> {
    let is_let_in = app.token.is_none()
        || credentials(request, "bearer").map(Digest::of) == app.token
        || request.uri().path() == routes::HEALTH;
    let why = "send the server's token as `Authorization: Bearer`; \
               a client takes it from DONEGATE_TOKEN";
    (!is_let_in).then(|| Refusal::new(StatusCode::UNAUTHORIZED, why).into_response())
}

/// A browser asks for the token as a password. It would send that along with a request that another
/// site forges, so it opens only the pages, which change nothing.
fn refuse_page(app: &App, request: &Request) -> Option<Response> {
    let Some(token) = app.ui_token.or(app.token) else {
        let why = "the pages show the whole ledger, so they need a token: --ui-token-file sets one";
        return Some(Refusal::new(StatusCode::NOT_FOUND, why).into_response());
    };
    let given = credentials(request, "bearer").map(Digest::of);
    if given.or_else(|| password(request)) == Some(token) {
        return None;
    }
    let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="donegate""#)];
    let why = "Give the server's token as the password, with any name.\n";
    Some((StatusCode::UNAUTHORIZED, challenge, why).into_response())
}

fn password(request: &Request) -> Option<Digest> {
    let pair = String::from_utf8(base64::decode_any(credentials(request, "basic")?).ok()?).ok()?;
    Some(Digest::of(pair.split_once(':')?.1.trim()))
}

fn credentials<'r>(request: &'r Request, wanted: &str) -> Option<&'r str> {
    let header = request.headers().get(header::AUTHORIZATION)?;
    let (scheme, credentials) = header.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case(wanted)
        .then_some(credentials.trim())
}
