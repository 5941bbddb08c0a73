//! The address of a remote file, and what of it may be shown or tells it from other files.

use reqwest::Url;

use crate::input::checksum::Checksum;
use crate::input::files;

/// Parameters that grant access and do not choose the file: tokens, and the signatures of Amazon, Google and Azure.
const ACCESS_NAMES: [&str; 6] = ["token", "sig", "jwt", "hmac", "auth", "googleaccessid"];
const ACCESS_PARTS: [&str; 8] = [
    "x-amz-",
    "x-goog-",
    "access_token",
    "auth_token",
    "signature",
    "expires",
    "accesskey",
    "credential",
];
/// Those that are part of a signature if there is one, and can mean anything otherwise.
const SIGNED_NAMES: [&str; 15] = [
    "se",
    "st",
    "sp",
    "sv",
    "sr",
    "spr",
    "skoid",
    "sktid",
    "skt",
    "ske",
    "sks",
    "skv",
    "exp",
    "policy",
    "key-pair-id",
];

#[derive(Clone)]
pub struct Remote {
    pub(super) url: Url,
    pub(super) checksum: Option<Checksum>,
    /// A bearer token, which is not sent on to another host.
    pub(super) token: Option<String>,
}

impl Remote {
    pub fn is_url(text: &str) -> bool {
        files::is_url(text)
    }

    pub fn new(text: &str, checksum: Option<Checksum>) -> Result<Self, String> {
        let url = Url::parse(text).map_err(|cause| {
            format!("this is not a valid URL ({cause}); in a password, write `/` as %2F, `?` as %3F and `#` as %23")
        })?;
        if text.contains(char::is_whitespace) {
            return Err("this is not a valid URL; write a space as %20".to_owned());
        } else if !["http", "https"].contains(&url.scheme()) {
            return Err("only http and https addresses can be downloaded".to_owned());
        }
        Ok(Self { url, checksum, token: None })
    }

    pub fn with_token(self, token: Option<String>) -> Self {
        Self { token, ..self }
    }

    /// The address without its password and query, which can hold secrets.
    pub fn name(&self) -> String {
        let path = self.url.path().split(';').next().unwrap_or_default();
        format!("{}{path}", self.url.origin().ascii_serialization())
    }

    /// A hash of the address that stays the same when only its token or its password is new.
    pub(super) fn key(&self) -> String {
        let is_signed = self
            .url
            .query_pairs()
            .any(|(name, _)| name == "sig" || name.eq_ignore_ascii_case("signature"));
        let grants_access = |name: &str| {
            ACCESS_NAMES.contains(&name)
                || ACCESS_PARTS.iter().any(|part| name.contains(part))
                || is_signed && SIGNED_NAMES.contains(&name)
        };
        let choosing = Vec::from_iter(
            self.url.query_pairs().filter(|(name, _)| !grants_access(&name.to_lowercase())),
        );
        let parts = (
            self.url.origin().ascii_serialization(),
            self.url.username(),
            self.url.path(),
            choosing,
        );
        hash(&serde_json::json!(parts).to_string())
    }

    /// A hash of the whole address.
    pub(super) fn fingerprint(&self) -> String {
        hash(self.url.as_str())
    }

    /// The name of the copy. It ends as the remote file's name does, which can hint at its format.
    pub(super) fn file_name(&self) -> String {
        let name = self.name();
        let name = name.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        let name = String::from_iter(
            name.chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)),
        );
        format!("file-{}", &name[name.len().saturating_sub(100)..])
    }
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}
