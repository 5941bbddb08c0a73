//! A web server on loopback, which can misbehave, speak TLS, and act as a proxy.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::support::*;

/// What the server does with a request, before it goes back to behaving.
#[derive(Clone)]
pub enum Mishap {
    Status(u16),
    /// Answers 503, with a `Retry-After` this many seconds after its own date.
    BusyFor(u64),
    /// Hangs up after this many bytes of the body.
    CutAfter(usize),
    /// The same, in an answer that gives no length.
    EndsSilentlyAfter(usize),
    IgnoreRange,
    RedirectTo(String),
    Compresses,
}

#[derive(Default)]
pub struct State {
    pub body: Vec<u8>,
    mishaps: VecDeque<Mishap>,
    /// The status and the first byte of each answer.
    answers: Vec<(u16, usize)>,
    /// Each request's lines.
    pub requests: Vec<String>,
}

pub struct Server {
    pub url: String,
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

/// Serves each client on a thread of its own.
pub fn listen(serve: impl Fn(TcpStream) + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().take(100) {
            let serve = serve.clone();
            std::thread::spawn(move || serve(client.unwrap()));
        }
    });
    address
}

impl Server {
    pub fn start(body: &str) -> Self {
        Self::with("http", body, |mut client, state| answer(&mut client, state))
    }

    /// Also returns the certificate of the authority that vouches for it.
    pub fn start_secure(body: &str) -> (Self, String) {
        let mut parameters = rcgen::CertificateParams::default();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(rcgen::DnType::CommonName, "A company's authority");
        let authority =
            rcgen::CertifiedIssuer::self_signed(parameters, rcgen::KeyPair::generate().unwrap())
                .unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let own = rcgen::CertificateParams::new(["127.0.0.1".to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        #[allow(deprecated)]
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::ring::default_provider().into(),
        );
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config =
            Arc::new(config.with_single_cert(vec![own.der().clone()], key.into()).unwrap());
        let serve = move |client, state: &Mutex<State>| {
            let connection = rustls::ServerConnection::new(config.clone()).unwrap();
            answer(&mut rustls::StreamOwned::new(connection, client), state)
        };
        (Self::with("https", body, serve), authority.pem())
    }

    fn with(
        scheme: &str,
        body: &str,
        serve: impl Fn(TcpStream, &Mutex<State>) + Clone + Send + 'static,
    ) -> Self {
        let state = Arc::new(Mutex::new(State { body: body.into(), ..State::default() }));
        let shared = state.clone();
        let address = listen(move |client| serve(client, &shared));
        Self { url: format!("{scheme}://{address}/corpus.txt?key=secret"), address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn project(&self, checksum: &str) -> Project {
        Project::new(
            &LSA.replace("\"corpus.txt\"", &format!("{{ url = {:?}{checksum} }}", self.url)),
        )
    }

    pub fn plan(&self, mishaps: &[Mishap]) {
        self.state().mishaps.extend(mishaps.iter().cloned());
    }

    pub fn answers(&self) -> Vec<(u16, usize)> {
        std::mem::take(&mut self.state().answers)
    }
}

fn read_request(client: impl Read) -> Vec<String> {
    BufReader::new(client)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect()
}

fn answer(client: &mut (impl Read + Write), state: &Mutex<State>) {
    let request = read_request(&mut *client);
    let state = &mut *state.lock().unwrap();
    if request.is_empty() {
        return;
    }
    state.requests.push(request.join("\n"));
    let header = |name: &str| request.iter().find_map(|line| line.strip_prefix(name));
    let etag = format!("\"{}\"", blake3::hash(&state.body));
    let len = state.body.len();
    let mishap = state.mishaps.pop_front();
    let from = header("range: bytes=").filter(|_| header("if-range: ") == Some(&etag));
    let (status, from) = match (&mishap, from) {
        (Some(Mishap::Status(status)), _) => (*status, len),
        (Some(Mishap::BusyFor(_)), _) => (503, len),
        (Some(Mishap::RedirectTo(_)), _) => (302, len),
        _ if header("if-none-match: ") == Some(&etag) => (304, len),
        (Some(Mishap::IgnoreRange), _) | (_, None) => (200, 0),
        (_, Some(from)) => (206, from.trim_end_matches('-').parse().unwrap()),
    };
    state.answers.push((status, from % len));
    let mut body = state.body[from..].to_vec();
    let mut head = format!("HTTP/1.1 {status} X\nETag: {etag}\nConnection: close\n");
    // As the standard allows, the rest of a download does not repeat the date.
    head += &match status {
        206 => format!("Content-Range: bytes {from}-{}/{len}\n", len - 1),
        _ => "Last-Modified: Mon, 02 Mar 2026 12:00:00 GMT\n".to_owned(),
    };
    head += &match &mishap {
        Some(Mishap::RedirectTo(address)) => format!("Location: {address}\n"),
        Some(Mishap::BusyFor(seconds)) => {
            let date = |seconds| {
                httpdate::fmt_http_date(
                    std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds),
                )
            };
            format!("Date: {}\nRetry-After: {}\n", date(0), date(*seconds))
        }
        Some(Mishap::Compresses) => {
            body = COMPRESSORS[0](&body);
            "Content-Encoding: gzip\n".to_owned()
        }
        _ => "Retry-After: 0\n".to_owned(),
    };
    if !matches!(mishap, Some(Mishap::EndsSilentlyAfter(_))) {
        head += &format!("Content-Length: {}\n", body.len());
    }
    if let Some(Mishap::CutAfter(sent) | Mishap::EndsSilentlyAfter(sent)) = mishap {
        body.truncate(sent);
    }
    let _ = client.write_all(&[(head + "\n").replace('\n', "\r\n").as_bytes(), &body].concat());
}

/// A proxy that speaks SOCKS 5 or HTTP's CONNECT, and leads to `server` whatever is asked for. It counts its clients.
pub fn tunnel_to(server: SocketAddr) -> (SocketAddr, Arc<Mutex<usize>>) {
    let clients = Arc::new(Mutex::new(0));
    let counter = clients.clone();
    let address = listen(move |mut client| {
        *counter.lock().unwrap() += 1;
        let mut bytes = [0; 512];
        client.peek(&mut bytes).unwrap();
        if bytes[0] == 5 {
            for reply in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                assert!(client.read(&mut bytes).unwrap() > 0);
                client.write_all(reply).unwrap();
            }
        } else {
            assert!(read_request(&client)[0].starts_with("CONNECT "));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        }
        let server = TcpStream::connect(server).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| std::io::copy(&mut &client, &mut &server));
            let _ = std::io::copy(&mut &server, &mut &client);
        });
    });
    (address, clients)
}
