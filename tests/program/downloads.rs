//! Inputs by URL, against a server on loopback.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use sha2::Digest;

use crate::support::*;

/// What the server does with a request, before it goes back to behaving.
#[derive(Clone, Copy)]
enum Mishap {
    Status(u16),
    /// Hangs up after this many bytes of the body.
    CutAfter(usize),
    IgnoreRange,
    RedirectTo(&'static str),
}

#[derive(Default)]
struct State {
    body: Vec<u8>,
    mishaps: VecDeque<Mishap>,
    /// The status and the first byte of each answer.
    answers: Vec<(u16, usize)>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/corpus.txt?key=secret", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { body: body.into(), ..State::default() }));
        let shared = state.clone();
        std::thread::spawn(move || {
            listener
                .incoming()
                .take(100)
                .for_each(|client| answer(client.unwrap(), &mut shared.lock().unwrap()))
        });
        Self { url, state }
    }

    fn project(&self, checksum: &str) -> Project {
        Project::new(
            &LSA.replace("\"corpus.txt\"", &format!("{{ url = {:?}{checksum} }}", self.url)),
        )
    }

    fn plan(&self, mishaps: &[Mishap]) {
        self.state.lock().unwrap().mishaps.extend(mishaps);
    }

    fn answers(&self) -> Vec<(u16, usize)> {
        std::mem::take(&mut self.state.lock().unwrap().answers)
    }
}

fn answer(mut client: TcpStream, state: &mut State) {
    let request = Vec::from_iter(
        BufReader::new(&client)
            .lines()
            .map(|line| line.unwrap().to_lowercase())
            .take_while(|line| !line.is_empty()),
    );
    let header = |name: &str| request.iter().find_map(|line| line.strip_prefix(name));
    let etag = format!("\"{}\"", blake3::hash(&state.body));
    let len = state.body.len();
    let mishap = state.mishaps.pop_front();
    let from = header("range: bytes=").filter(|_| header("if-range: ") == Some(&etag));
    let (status, from) = match (mishap, from) {
        (Some(Mishap::Status(status)), _) => (status, len),
        (Some(Mishap::RedirectTo(_)), _) => (302, len),
        _ if header("if-none-match: ") == Some(&etag) => (304, len),
        (Some(Mishap::IgnoreRange), _) | (_, None) => (200, 0),
        (_, Some(from)) => (206, from.trim_end_matches('-').parse().unwrap()),
    };
    state.answers.push((status, from % len));
    let body = &state.body[from..];
    let range = format!("Content-Range: bytes {from}-{}/{len}", len - 1);
    let location = if let Some(Mishap::RedirectTo(address)) = mishap { address } else { "/" };
    let head = format!(
        "HTTP/1.1 {status} X\r\nETag: {etag}\r\nRetry-After: 0\r\nLocation: {location}\r\n{range}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    let sent = if let Some(Mishap::CutAfter(sent)) = mishap { sent } else { body.len() };
    let _ = client.write_all(&[head.as_bytes(), &body[..sent]].concat());
}

#[test]
fn a_download_is_retried_resumed_and_later_revalidated() {
    let server = Server::start(SAMPLE);
    let project = server.project("");
    let expected = Project::built(LSA).artifacts("out/current");
    assert!(
        project.run("build pipeline.toml --dry-run").ok().starts_with("run")
            && server.answers().is_empty()
    );

    server.plan(&[Mishap::Status(503), Mishap::CutAfter(5000), Mishap::CutAfter(1000)]);
    let report = project.run("build pipeline.toml --json").says(&["trying again"]).json();
    assert_eq!(server.answers(), [(503, 0), (200, 0), (206, 5000), (206, 6000)]);
    assert_eq!(project.artifacts("out/current"), expected);
    assert!(report.to_string().contains("/corpus.txt") && !report.to_string().contains("secret"));

    assert!(stages_run(&project.build("")).is_empty());
    assert_eq!(server.answers(), [(304, 0)]);

    server.state.lock().unwrap().body = SAMPLE.repeat(2).into();
    server.plan(&[Mishap::CutAfter(5000), Mishap::IgnoreRange]);
    assert_eq!(project.build("")["ledger"]["bytes"], 2 * SAMPLE.len());
}

#[test]
fn a_later_build_goes_on_where_a_failed_one_stopped_unless_the_file_has_changed() {
    for (later, last_answer) in
        [(SAMPLE.to_owned(), (206, 5000)), (SAMPLE.to_uppercase(), (200, 0))]
    {
        let server = Server::start(SAMPLE);
        let project = server.project("");
        server.plan(&[Mishap::CutAfter(5000)]);
        server.plan(&[Mishap::Status(500); 5]);
        project.run("build pipeline.toml").fails(1, &["failed 6 times", "500"]);
        server.state.lock().unwrap().body = later.clone().into();
        let report = project.build("");
        assert_eq!(server.answers().last(), Some(&last_answer));
        assert_eq!(
            report["corpora"]["text"]["inputs"][0]["blake3"],
            blake3::hash(later.as_bytes()).to_string()
        );
    }
}

#[test]
fn a_server_that_is_down_leaves_the_earlier_copy_in_use_but_a_missing_file_is_an_error() {
    let server = Server::start(SAMPLE);
    let project = server.project("");
    project.build("");
    server.plan(&[Mishap::Status(503); 6]);
    project.run("build pipeline.toml --metrics night.prom").says(&["warning", "may be stale"]).ok();
    assert_eq!(project.gauge("stale_downloads"), 1.0);
    assert_eq!(project.gauge("last_success_timestamp_seconds"), 0.0);
    server.plan(&[Mishap::Status(404)]);
    project.run("build pipeline.toml").fails(2, &["/corpus.txt", "404"]);
}

#[test]
fn a_checksum_is_enforced_and_spares_later_requests() {
    let server = Server::start(SAMPLE);
    let hex =
        String::from_iter(sha2::Sha256::digest(SAMPLE).iter().map(|byte| format!("{byte:02x}")));
    let wrong = server.project(&format!(", checksum = \"sha256:{}\"", "0".repeat(64)));
    wrong.run("build pipeline.toml").fails(3, &["checksum", &hex]);
    let project = server.project(&format!(", checksum = \"sha256:{hex}\""));
    project.build("");
    server.answers();
    assert!(project.build("")["status"] == "unchanged" && server.answers().is_empty());
    server
        .project(", checksum = \"sha256:abc\"")
        .run("build pipeline.toml")
        .fails(2, &["pipeline.toml:3"]);
}

#[test]
fn an_error_message_that_comes_with_200_is_no_corpus() {
    let server = Server::start(SAMPLE);
    let project = server.project("");
    let good = project.build("")["release"].clone();
    server.state.lock().unwrap().body =
        br#"{"error": "the export is not ready, try again later"}"#.into();
    project.run("build pipeline.toml").fails(4, &["/corpus.txt"]);
    project.run("build pipeline.toml --out first").fails(3, &["/corpus.txt", "error message"]);
    assert_eq!(project.current(), good);
}

#[test]
fn the_token_of_a_redirect_is_not_logged() {
    let server = Server::start(SAMPLE);
    server.plan(&["odd://127.0.0.1/a?token=secret", "/a b?token=secret"].map(Mishap::RedirectTo));
    let ran = server.project("").run("build pipeline.toml --json").says(&["trying again"]);
    assert!(!ran.err.contains("secret") && !ran.ok().contains("secret"));
}
