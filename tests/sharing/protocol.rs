//! Registries that misbehave, or that log in and redirect as the large ones do.

use serde_json::json;

use super::user;
use crate::support::{
    HAZARDS, Project, Run, sha256,
    site::{Request, Site, certified, redirect, reply, server_config},
};

fn manifest(size: usize) -> String {
    let layer =
        json!({ "mediaType": "application/wasm", "digest": format!("sha256:{}", sha256(HAZARDS)), "size": size });
    json!({ "schemaVersion": 2, "layers": [layer] }).to_string()
}

pub fn serve(request: &Request) -> Vec<u8> {
    if request.path.contains("/manifests/") {
        reply(200, &[], manifest(HAZARDS.len()))
    } else {
        reply(200, &[], HAZARDS)
    }
}

fn update(site: &Site, flags: &str) -> Run {
    let user = user(&format!("oci://{}/hazards", site.authority()), "");
    let run = user.run(&format!("probe update {flags}"));
    assert_eq!(user.path("done.lock").exists(), run.code == Some(0));
    run
}

#[test]
fn a_token_goes_to_the_registry_alone() {
    let (storage, realm) = (Site::new(serve), Site::new(|_| reply(200, &[], r#"{ "access_token": "t0ken" }"#)));
    let challenge = format!(r#"www-authenticate: Bearer realm="{}/token?a=b",service="the, registry""#, realm.url);
    let blobs = storage.url.clone();
    let site = Site::new(move |request| match request.header("authorization") {
        "Bearer t0ken" if request.path.contains("/blobs/") => redirect(307, &blobs),
        "Bearer t0ken" => serve(request),
        _ => reply(401, &[&challenge], ""),
    });
    update(&site, "").exits(0);
    assert_eq!(site.seen()[0].path, "/v2/hazards/manifests/latest");
    assert_eq!(realm.seen()[0].path, "/token?a=b&scope=repository%3Ahazards%3Apull&service=the%2C+registry");
    assert_eq!(storage.seen()[0].header("authorization"), "");

    for (login, sent) in [
        (json!({ "auth": "YTpi", "identitytoken": "" }), "Basic YTpi"),
        (json!({ "identitytoken": "r" }), "refresh_token=r"),
    ] {
        let user = user(&format!("oci://{}/hazards", site.authority()), "");
        user.write("../.docker/config.json", json!({ "auths": { site.authority(): login } }).to_string());
        user.run("probe update").exits(0);
        let asked = realm.seen().pop().unwrap();
        assert!(format!("{}{}", asked.header("authorization"), String::from_utf8_lossy(&asked.body)).contains(sent));
    }
}

#[test]
fn a_pull_is_bounded_in_size_and_time() {
    let huge = Site::new(|_| reply(200, &[], manifest(129 << 20)));
    update(&huge, "").exits(1).says("a probe may have 128 MiB");
    assert_eq!(huge.seen().len(), 1);
    let understated = |request: &Request| {
        if request.path.contains("/blobs/") { serve(request) } else { reply(200, &[], manifest(9)) }
    };
    update(&Site::new(understated), "").exits(1).says("was changed");
    update(&Site::new(|_| reply(200, &[], " ".repeat(5 << 20))), "").exits(1).says("over the limit of 4 MiB");
    update(&Site::silent(), "--timeout 300ms").exits(3).says("raise --timeout");
    update(&Site::new(|_| redirect(302, "/again")), "").exits(1).says("redirects more than");
}

#[test]
fn a_bad_answer_is_refused_with_its_cause() {
    let words = r#"{ "errors": [{ "message": "in \u001b[31mmaintenance" }] }"#;
    for (answer, code, says) in [
        (reply(503, &[], words), 3, "maintenance"),
        (reply(429, &[], ""), 3, "try again later"),
        (reply(200, &[], "<html>"), 1, "its manifest is malformed"),
        (reply(200, &[], r#"{ "manifests": [] }"#), 1, "exactly one layer"),
        (reply(200, &[], manifest(1).replace("sha256:", "../")), 1, "no SHA-256"),
        (redirect(302, "file:///etc/passwd"), 1, "only to HTTPS"),
        (Vec::new(), 3, "cannot reach"),
    ] {
        let run = update(&Site::new(move |_| answer.clone()), "").exits(code).says(says);
        assert!(!run.stderr.contains('\x1B'));
    }
    let site = Site::new(serve);
    let pinned =
        |digest: String| user(&format!("oci://{}/hazards@sha256:{digest}", site.authority()), "").run("probe update");
    pinned(sha256(manifest(HAZARDS.len()))).exits(0);
    pinned(sha256("other")).exits(1).says("does not have the digest that was asked for");
}

/// A registry with TLS, and a user who has come to trust its certificate. `0.0.0.0` reaches this
/// machine's own servers, and is not loopback.
fn secure(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Project {
    let (ca, certificate, key) = certified("0.0.0.0");
    let site = Site::with_tls(server_config(&certificate, &key), answer);
    let user = user(&format!("oci://{}/hazards", site.authority().replace("127.0.0.1", "0.0.0.0")), "");
    user.run("probe update").exits(3).says("certificate");
    user.write("ca.pem", ca);
    user.with_env("SSL_CERT_FILE", "ca.pem")
}

#[test]
fn off_loopback_there_is_only_https() {
    secure(serve).run("probe update").exits(0);
    let plain = Site::new(serve);
    for to in [plain.url.clone(), plain.url.replace("127.0.0.1", "0.0.0.0")] {
        let challenge = format!(r#"www-authenticate: Bearer realm="{to}""#);
        secure(move |_| reply(401, &[&challenge], "")).run("probe update").exits(1).says("only to HTTPS");
        secure(move |_| redirect(307, &to)).run("probe update").exits(1).says("only to HTTPS");
    }
    assert!(plain.seen().is_empty());
}
