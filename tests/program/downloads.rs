//! Inputs by URL, against servers and proxies on loopback.

use sha2::Digest;

use crate::server::*;
use crate::support::*;

fn sha256(bytes: &[u8]) -> String {
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Builds with just these settings of the network.
fn build_with(project: &Project, flags: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = project.command(&format!("build pipeline.toml {flags}"));
    for name in
        ["http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"]
    {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    finish(command.envs(variables.iter().copied()), b"")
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

    server.state().body = SAMPLE.repeat(2).into();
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
        server.plan(&vec![Mishap::Status(500); 5]);
        project.run("build pipeline.toml").fails(1, &["failed 6 times", "500"]);
        server.state().body = later.clone().into();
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
    server.plan(&vec![Mishap::Status(503); 6]);
    project.run("build pipeline.toml --metrics night.prom").says(&["warning", "may be stale"]).ok();
    assert_eq!(project.gauge("stale_downloads"), 1.0);
    assert_eq!(project.gauge("last_success_timestamp_seconds"), 0.0);
    server.plan(&[Mishap::Status(404)]);
    project.run("build pipeline.toml").fails(2, &["/corpus.txt", "404"]);
}

#[test]
fn a_checksum_is_enforced_and_spares_later_requests() {
    let server = Server::start(SAMPLE);
    let hex = sha256(SAMPLE.as_bytes());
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
    server.state().body = br#"{"error": "the export is not ready, try again later"}"#.into();
    project.run("build pipeline.toml").fails(4, &["/corpus.txt"]);
    project.run("build pipeline.toml --out first").fails(3, &["/corpus.txt", "error message"]);
    assert_eq!(project.current(), good);
    // The good copy is still there when the server is not.
    server.plan(&vec![Mishap::Status(503); 6]);
    assert_eq!(
        project.run("build pipeline.toml --json").says(&["may be stale"]).json()["ledger"]["bytes"],
        SAMPLE.len()
    );
}

#[test]
fn the_token_of_a_redirect_is_not_logged() {
    let server = Server::start(SAMPLE);
    server.plan(
        &["odd://127.0.0.1/a?token=secret", "http://[?token=secret"]
            .map(|it| Mishap::RedirectTo(it.into())),
    );
    let ran = server.project("").run("build pipeline.toml --json").says(&["trying again"]);
    assert!(!ran.err.contains("secret") && !ran.ok().contains("secret"));
}

#[test]
fn https_trusts_the_certificates_that_the_machine_names_also_through_a_proxy() {
    let (server, authority) = Server::start_secure(SAMPLE);
    let project = server.project("");
    project.write("company.pem", authority);
    build_with(&project, "", &[]).fails(1, &["certificate", "SSL_CERT_FILE"]);
    build_with(&project, "", &[("SSL_CERT_FILE", "company.pem")]).ok();
    for (variable, scheme) in [("https_proxy", "http"), ("ALL_PROXY", "socks5h")] {
        let (proxy, clients) = tunnel_to(server.address);
        build_with(
            &project,
            "",
            &[("SSL_CERT_FILE", "company.pem"), (variable, &format!("{scheme}://{proxy}"))],
        )
        .ok();
        assert_eq!(*clients.lock().unwrap(), 1, "{variable}");
    }
    assert_eq!(server.answers(), [(200, 0), (304, 0), (304, 0)]);
}

#[test]
fn the_proxy_variables_mean_what_they_do_to_other_programs() {
    let [server, proxy] = [SAMPLE; 2].map(Server::start);
    let project = server.project("");
    let address = format!("http://ann:p%40ss@{}", proxy.address);
    build_with(&project, "", &[("https_proxy", &address)]).ok();
    for exceptions in ["example.org, 127.0.0.1", "10.0.0.0/8,127.0.0.0/8", "*"] {
        build_with(&project, "", &[("http_proxy", &address), ("no_proxy", exceptions)]).ok();
    }
    let named = format!(
        "--set corpus.text.files=http://files.localhost:{}/corpus.txt",
        server.address.port()
    );
    build_with(&project, &named, &[("http_proxy", &address), ("no_proxy", "other.localhost")]).ok();
    let requests = proxy.state().requests.clone();
    assert!(
        requests.len() == 1 && requests[0].starts_with("GET http://files.localhost:"),
        "{requests:?}"
    );
    assert!(requests[0].contains("proxy-authorization: Basic YW5uOnBAc3M="), "{requests:?}");
    build_with(&project, "", &[("http_proxy", &address.replace("http:", "ftp:"))])
        .fails(2, &["http_proxy", "socks5"]);
    assert_eq!(server.answers().len(), 4);
}

#[test]
fn a_password_is_decoded_and_follows_a_redirect_to_the_same_server_alone() {
    let [mut server, other] = [SAMPLE; 2].map(Server::start);
    server.url = server.url.replace("://", "://ann:p%40ss@");
    server.plan(
        &["/moved", &other.url.replace("?key=secret", "")].map(|it| Mishap::RedirectTo(it.into())),
    );
    server.project("").build("--set build.user_agent=ours/1(ann@example.org)");
    let requests = server.state().requests.clone();
    assert!(
        requests.len() == 2
            && requests.iter().all(|it| it.contains("authorization: Basic YW5uOnBAc3M="))
    );
    let last = &other.state().requests[0];
    assert!(!last.contains("authorization") && !last.contains("secret"), "{last}");
    assert!(last.contains("user-agent: ours/1(ann@example.org)"), "{last}");
}

#[test]
fn a_checksum_holds_for_a_file_that_the_server_compresses_unasked() {
    let server = Server::start(SAMPLE);
    for published in [SAMPLE.as_bytes(), &COMPRESSORS[0](SAMPLE.as_bytes())] {
        server.plan(&[Mishap::Compresses]);
        let project = server.project(&format!(", checksum = \"sha256:{}\"", sha256(published)));
        assert_eq!(project.build("")["ledger"]["bytes"], SAMPLE.len());
    }
}

#[test]
fn the_date_of_retry_after_is_kept_to() {
    let server = Server::start(SAMPLE);
    let project = server.project("");
    server.plan(&[Mishap::BusyFor(3600), Mishap::BusyFor(1)]);
    project.run("build pipeline.toml").fails(1, &["503", "a pause of 1h"]);
    project.run("build pipeline.toml").says(&["trying again in 1s"]).ok();
}

#[test]
fn a_body_that_may_have_been_cut_is_fetched_again() {
    let server = Server::start(SAMPLE);
    let project = server.project("");
    server.plan(&[Mishap::EndsSilentlyAfter(SAMPLE.len() - 100)]);
    project.build("");
    assert_eq!(project.build("")["ledger"]["bytes"], SAMPLE.len());
    project.build("");
    assert_eq!(server.answers(), [(200, 0), (200, 0), (304, 0)]);
}

#[test]
fn a_new_token_reuses_the_copy_and_gc_removes_the_downloads_that_are_no_longer_used() {
    let server = Server::start(SAMPLE);
    let project = server.project("");
    let build = |queries: &[&str]| {
        let urls =
            Vec::from_iter(queries.iter().map(|query| server.url.replace("key=secret", query)));
        project.build(&format!(
            "--accept-changes --set corpus.text.files={}",
            serde_json::json!(urls)
        ));
        files_in(&project.path("out/cache/downloads")).len()
    };
    assert_eq!([build(&["id=1&X-Amz-Signature=a"]), build(&["id=1&X-Amz-Signature=b"])], [1, 1]);
    assert_eq!(server.answers(), [(200, 0), (304, 0)]);
    // A release's time is in whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_eq!(build(&["id=2&token=a", "id=2&token=b"]), 3);
    let report = project.run("gc out --keep 1 --grace 0s --json").json();
    assert!(figure(&report["kept_bytes"]) > 2.0 * SAMPLE.len() as f64, "{report}");
    assert_eq!(files_in(&project.path("out/cache/downloads")).len(), 2);
}
