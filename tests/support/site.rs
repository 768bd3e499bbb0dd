//! Loopback servers that answer with exactly the bytes that a test wants.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};

#[derive(Clone, Default)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }
}

pub struct Site {
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

type Answer = dyn Fn(&Request) -> Vec<u8> + Send + Sync;

impl Site {
    pub fn new(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::start(None, Arc::new(answer))
    }

    /// Accepts, and never says a word.
    pub fn silent() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                std::thread::spawn(move || std::io::copy(&mut stream, &mut std::io::sink()));
            }
        });
        Self { url, seen: Arc::default() }
    }

    /// Gives the PEM of the private CA too.
    pub fn tls(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> (Self, String) {
        let (ca, certificate, key) = certified("127.0.0.1");
        (Self::with_tls(server_config(&certificate, &key), answer), ca)
    }

    pub fn with_tls(config: ServerConfig, answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::start(Some(Arc::new(config)), Arc::new(answer))
    }

    fn start(tls: Option<Arc<ServerConfig>>, answer: Arc<Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let site = Self { url, seen: Arc::default() };
        let seen = site.seen.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tls, answer, seen) = (tls.clone(), answer.clone(), seen.clone());
                std::thread::spawn(move || match tls {
                    Some(config) => {
                        exchange(StreamOwned::new(ServerConnection::new(config).unwrap(), stream), &*answer, &seen)
                    }
                    None => exchange(stream, &*answer, &seen),
                });
            }
        });
        site
    }

    pub fn authority(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}

/// The PEM of a new private CA, and its certificate for a host, with that one's key.
pub fn certified(host: &str) -> (String, rcgen::Certificate, rcgen::KeyPair) {
    let mut ca = rcgen::CertificateParams::default();
    ca.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let ca = rcgen::CertifiedIssuer::self_signed(ca, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = rcgen::CertificateParams::new([host.into()]).unwrap().signed_by(&key, &ca).unwrap();
    (ca.pem(), certificate, key)
}

pub fn server_config(certificate: &rcgen::Certificate, key: &rcgen::KeyPair) -> ServerConfig {
    #[allow(deprecated, reason = "it takes the one provider that is built in")]
    let builder = ServerConfig::builder().with_no_client_auth();
    builder
        .with_single_cert(vec![certificate.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())
        .unwrap()
}

fn exchange(stream: impl Read + Write, answer: &Answer, seen: &Mutex<Vec<Request>>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(String::from);
    let headers = head[1..]
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.into()));
    let mut request =
        Request { method: words.next()?, path: words.next()?, headers: headers.collect(), body: Vec::new() };
    request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
    stream.read_exact(&mut request.body).ok()?;
    seen.lock().unwrap().push(request.clone());
    stream.get_mut().write_all(&answer(&request)).and_then(|()| stream.get_mut().flush()).ok()
}

/// `headers` are whole lines.
pub fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    let head =
        format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.as_ref().len());
    [head.as_bytes(), body.as_ref()].concat()
}

pub fn redirect(status: u16, to: &str) -> Vec<u8> {
    reply(status, &[&format!("location: {to}")], "")
}

/// A loopback address that we held a moment ago, and that now refuses. It is below the range
/// from which the system gives other tests' servers their ports.
pub fn closed_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 20_000 + (std::process::id() * 16 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 12_000;
    let free = std::iter::repeat_with(next).find_map(|port| TcpListener::bind(format!("127.0.0.1:{port}")).ok());
    free.unwrap().local_addr().unwrap().to_string()
}
