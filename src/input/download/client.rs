//! The HTTP client, which finds proxies and certificates by itself, and the wording of its errors.

use std::error::Error as _;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Certificate, Url};

use crate::run::error::{Error, ErrorKind, Result};
use crate::run::redaction::without_secrets;

/// An attempt fails if the server sends nothing for this long.
const SILENCE: Duration = Duration::from_secs(60);
const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

pub fn new(user_agent: Option<&str>) -> Result<Client> {
    check_proxies()?;
    // ring is deprecated for lacking post-quantum ciphers, but the alternative takes minutes to compile. This fails
    // only if the program has chosen its cryptography already.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A small container may have no certificates of its own.
    let names_its_own =
        ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    let usual = if names_its_own { &[] } else { webpki_root_certs::TLS_SERVER_ROOT_CERTS };
    Client::builder()
        .tls_certs_merge(usual.iter().filter_map(|root| Certificate::from_der(root).ok()))
        .user_agent(user_agent.unwrap_or(concat!("semspace/", env!("CARGO_PKG_VERSION"))))
        // It would tell the next server the query of a signed address.
        .referer(false)
        .timeout(SILENCE)
        .build()
        .map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("downloads cannot start: {}", describe(&cause)))
                .remedy("check SSL_CERT_FILE, SSL_CERT_DIR and `user_agent`")
        })
}

/// The client would go round a proxy that it cannot use.
fn check_proxies() -> Result<()> {
    for name in PROXY_VARIABLES {
        let Some(value) = std::env::var(name).ok().filter(|value| !value.is_empty()) else {
            continue;
        };
        let address = if value.contains("://") { value } else { format!("http://{value}") };
        let is_usable = |url: Url| PROXY_SCHEMES.contains(&url.scheme()) && url.has_host();
        if address.contains(' ') || !Url::parse(&address).is_ok_and(is_usable) {
            return Err(Error::usage(format!("the proxy in {name} cannot be used")).remedy(format!(
                "write it as SCHEME://HOST:PORT with one of {}, and percent-encode its password",
                PROXY_SCHEMES.join(", ")
            )));
        }
    }
    Ok(())
}

/// Words an error without addresses. The one that a redirect leads to is often signed with a token.
pub fn describe(error: &reqwest::Error) -> String {
    let first_cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    match first_cause {
        _ if error.is_redirect() => {
            "the server redirects too often, or to an address that cannot be followed".into()
        }
        _ if error.is_timeout() => "the server went silent".into(),
        Some(cause) => without_secrets(&cause.to_string()),
        None => "the request failed".into(),
    }
}
