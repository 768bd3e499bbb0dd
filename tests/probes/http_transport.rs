//! `http-head` with the codings, cookies, certificates and protocols that curl has.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use flate2::{
    Compression,
    write::{DeflateEncoder, ZlibEncoder},
};

use super::http_head::pages;
use crate::support::{
    Project, gzip,
    site::{Site, redirect, reply, server_config},
};

const TEXT: &[u8] = b"all is well, all is well, all is well. ERROR: all is well";
/// The same text.
const BROTLI: &str = "1b3800f81d07768cf88d9f176253966c6173ad539676a741d85c58e622c910950d8cf0d32b69abe1f76908";

fn zstd(text: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(text, ruzstd::encoding::CompressionLevel::Fastest)
}

#[test]
fn a_body_is_decoded_or_the_check_is_blocked() {
    let (mut zlib, mut raw) =
        (ZlibEncoder::new(Vec::new(), Compression::best()), DeflateEncoder::new(Vec::new(), Compression::best()));
    zlib.write_all(TEXT).and_then(|()| raw.write_all(TEXT)).unwrap();
    let brotli = hex::decode(BROTLI).unwrap();
    let found = "fail: present";
    let bodies = [
        ("br", brotli.clone(), found),
        ("GZip", gzip(TEXT), found),
        ("x-gzip", [gzip(b"first"), gzip(TEXT)].concat(), found),
        ("deflate", zlib.finish().unwrap(), found),
        ("deflate", raw.finish().unwrap(), found),
        ("zstd", [&zstd(b"first")[..], b"\x50\x2A\x4D\x18\x01\0\0\0!", &zstd(TEXT)].concat(), found),
        ("br, identity, gzip", gzip(&brotli), found),
        ("br", brotli[..brotli.len() - 4].to_vec(), "unavailable: damaged"),
        ("zstd", zstd(TEXT)[..20].to_vec(), "unavailable: damaged"),
        ("deflate", b"\x78\x9C\x4B\xCC".to_vec(), "unavailable: damaged"),
        ("compress", TEXT.to_vec(), "unavailable: \"compress\""),
        ("identity", gzip(TEXT), "unavailable: is compressed"),
    ];
    let paths: Vec<String> = (0..bodies.len()).map(|index| format!("/{index}")).collect();
    let mut cases: Vec<_> =
        paths.iter().zip(&bodies).map(|(path, body)| (&**path, "lacks = 'ERROR'", body.2)).collect();
    cases.push(("/10", "method = 'get', expect_headers = { content-encoding = 'compress' }", "pass"));
    let site = Site::new(move |request| {
        let (coding, body, _) = &bodies[request.path[1..].parse::<usize>().unwrap()];
        reply(200, &[&format!("content-encoding: {coding}")], body)
    });
    pages(&Project::new(), &site, &cases);
}

#[test]
fn a_charset_may_be_named_only_in_the_page() {
    let site = Site::new(|request| match request.path.as_str() {
        "/meta" => reply(200, &["content-type: text/html"], b"<meta charset='windows-1251'>\xF1\xE1\xEE\xE9"),
        "/xml" => reply(200, &[], b"<?xml version='1.0' encoding='ISO-8859-1'?><a>caf\xE9</a>"),
        "/wide" => reply(200, &["content-type: text/plain; charset=UTF-16BE"], b"\x04\x41\x04\x31"),
        "/odd" => reply(200, &["content-type: text/plain; charset=ibm037"], b"\xC5\xD9\xD9"),
        _ => reply(200, &[], b"caf\xE9"),
    });
    pages(
        &Project::new(),
        &site,
        &[
            ("/meta", "lacks = 'сбой'", "fail: present"),
            ("/xml", "contains = 'café'", "pass"),
            ("/wide", "contains = 'сб'", "pass"),
            ("/odd", "lacks = 'ERR'", "unavailable: ibm037"),
            ("/unnamed", "lacks = 'café'", "unavailable: charset"),
            ("/unnamed", "lacks = 'tea', contains = 'caf'", "pass"),
        ],
    );
}

#[test]
fn cookies_follow_redirects_and_stay_out_of_the_record() {
    let site = Site::new(|request| match (request.path.as_str(), request.header("cookie")) {
        ("/", "mine=1") => {
            reply(302, &["location: /step", "set-cookie: id=s3cr3t", "set-cookie: other=1; Path=/other"], "")
        }
        ("/step", _) => redirect(302, "/"),
        ("/", "mine=1; id=s3cr3t") => reply(200, &[], ""),
        _ => reply(400, &[], ""),
    });
    let project = Project::new();
    pages(&project, &site, &[("/", "headers = { Cookie = 'mine=1' }", "pass"), ("/", "", "fail: 400")]);
    assert!(!project.run("show --format json").stdout.contains("s3cr3t"));
}

#[test]
fn the_wanted_type_is_asked_for_and_a_request_to_wait_is_heeded() {
    let site = Site::new(|request| match request.path.as_str() {
        "/seconds" => reply(429, &["retry-after: 600"], ""),
        "/date" => reply(503, &["retry-after: Fri, 01 Jan 2100 00:00:00 GMT"], ""),
        _ => reply(
            if request.header("accept").starts_with("text/html") { 200 } else { 404 },
            &["content-type: text/html"],
            "",
        ),
    });
    let (project, retry) = (Project::new(), "retry = { for = '1m', every = '1ms' }");
    pages(&project, &site, &[("/seconds", retry, "unavailable: 429"), ("/date", retry, "fail: 503")]);
    assert_eq!(site.seen().len(), 2);
    pages(
        &project,
        &site,
        &[
            ("/", "content_type = 'text/html'", "pass"),
            ("/", "content_type = 'text/html', headers = { Accept = '*/*' }", "fail: 404"),
        ],
    );
}

#[test]
fn a_servers_own_certificate_may_be_the_ca_file() {
    let project = Project::new();
    for (names, common_name, year, wanted) in [
        (vec!["127.0.0.1".to_owned()], "any", 4000, "pass"),
        (vec![], "127.0.0.1", 4000, "pass"),
        (vec![], "127.0.0.11", 4000, "unavailable: not trusted"),
        (vec!["a.example".to_owned()], "127.0.0.1", 4000, "unavailable: not trusted"),
        (vec!["127.0.0.1".to_owned()], "any", 2001, "unavailable: expired"),
    ] {
        let (mut params, key) = (rcgen::CertificateParams::new(names).unwrap(), rcgen::KeyPair::generate().unwrap());
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        params.distinguished_name.push(rcgen::DnType::CommonName, common_name);
        let certificate = params.self_signed(&key).unwrap();
        let site = Site::with_tls(server_config(&certificate, &key), |_| reply(200, &[], ""));
        project.write("own.pem", certificate.pem());
        project.write("other.pem", params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem());
        pages(&project, &site, &[("/", "ca_file = 'own.pem'", wanted), ("/", "ca_file = 'other.pem'", "unavailable")]);
    }
}

#[test]
fn a_name_under_localhost_is_loopback_and_others_may_go_through_socks() {
    let site = Site::new(|request| reply(200, &[], request.header("host")));
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new().with_env("ALL_PROXY", format!("socks5h://{}", proxy.local_addr().unwrap()));
    let target = site.authority().to_owned();
    std::thread::spawn(move || {
        let (mut client, _) = proxy.accept().unwrap();
        // The greeting, and then the request to connect.
        for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            assert!(client.read(&mut [0; 512]).unwrap() > 0);
            client.write_all(answer).unwrap();
        }
        let mut server = TcpStream::connect(target).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut server, &mut client)
    });
    let local = site.url.replace("127.0.0.1", "app.localhost");
    project.cases(
        "http-head",
        &[
            (format!("url = '{local}/', contains = 'app.localhost'"), "pass"),
            ("url = 'http://blog.invalid/', contains = 'blog.invalid'".into(), "pass"),
        ],
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_may_speak_only_http_2() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let mut config = server_config(&own.cert, &own.signing_key);
    config.alpn_protocols = vec![b"h2".into()];
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        let stream = tokio_rustls::TlsAcceptor::from(Arc::new(config)).accept(stream).await.unwrap();
        let mut connection = h2::server::handshake(stream).await.unwrap();
        while let Some(Ok((_, mut respond))) = connection.accept().await {
            respond.send_response(http::Response::new(()), false).unwrap().send_data("two".into(), true).unwrap();
        }
    });
    let project = Project::new();
    project.write("own.pem", own.cert.pem()).case(
        "http-head",
        &format!("url = '{url}', ca_file = 'own.pem', contains = 'two'"),
        "pass",
    );
}
