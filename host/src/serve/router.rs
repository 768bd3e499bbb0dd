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
use crate::record::Digest;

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
        .layer(middleware::from_fn_with_state(app.clone(), guard))
        .with_state(app)
}

async fn no_such_route() -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        "there is no such route; /v1/openapi.json lists them",
    )
}

async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    // Digests are compared, so the time that this takes tells nothing of the token.
    let is_let_in = app.token.is_none()
        || bearer_token(&request).map(Digest::of) == app.token
        || request.uri().path() == routes::HEALTH;
    let response = if is_let_in {
        let response = next.run(request).await;
        app.rest(0).await;
        response
    } else {
        let why = "send the server's token as `Authorization: Bearer`; \
                   a client takes it from DONEGATE_TOKEN";
        Refusal::new(StatusCode::UNAUTHORIZED, why).into_response()
    };
    app.metrics.response(response.status());
    response
}

fn bearer_token(request: &Request) -> Option<&str> {
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?;
    let (scheme, token) = credentials.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}
