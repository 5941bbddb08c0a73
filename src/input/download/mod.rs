//! Inputs by URL: downloaded into the cache, resumed, retried, checked and revalidated.

mod verify;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use ureq::http::{Response, StatusCode, Uri};

use super::checksum::Checksum;
use super::files;
use crate::run::Run;
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::run::progress::Measure;
use crate::run::redaction::without_secrets;
use crate::store::{folder_of, sync};

/// How many attempts in a row may fail without getting further than before.
const ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// An attempt fails if the server sends nothing for this long.
const SILENCE: Duration = Duration::from_secs(60);
/// How often a wait looks whether the build was told to stop.
const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct Remote {
    url: Uri,
    checksum: Option<Checksum>,
}

/// What tells one version of a remote file from another.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Version {
    etag: Option<String>,
    modified: Option<String>,
}

/// Why an attempt failed.
enum AttemptError {
    Transient { why: String, pause: Option<Duration> },
    Final(Error),
}

impl From<Error> for AttemptError {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

fn transient(why: impl ToString) -> AttemptError {
    AttemptError::Transient { why: why.to_string(), pause: None }
}

/// Words a client's error without addresses. The client quotes the address that a redirect leads to,
/// which is often signed with a token.
fn describe(cause: ureq::Error) -> String {
    use ureq::Error::{BadUri, Http, Protocol, RequireHttpsOnly};
    match cause {
        BadUri(_) | Http(_) | RequireHttpsOnly(_) => {
            "the server redirects to an address that cannot be followed".into()
        }
        Protocol(_) => {
            "the server's answer, or the address that it redirects to, is not valid HTTP".into()
        }
        other => without_secrets(&other.to_string()),
    }
}

/// A file, whole or in part, with its version in a file beside it.
struct LocalCopy {
    path: PathBuf,
}

impl LocalCopy {
    fn version_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default();
        self.path.with_file_name(format!(".{}.json", name.display()))
    }

    fn version(&self) -> Option<Version> {
        serde_json::from_slice(&fs::read(self.version_path()).ok()?)
            .ok()
            .filter(|_| self.path.exists())
    }

    fn set_version(&self, version: &Version) -> Result<()> {
        let path = self.version_path();
        fs::write(&path, serde_json::to_vec(version).expect("a version is plain data"))
            .cannot("write", path)
    }

    fn len(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    fn forget(&self) {
        // Without its version a copy is never used, so it is no loss if either fails.
        let _ = fs::remove_file(self.version_path());
        let _ = fs::remove_file(&self.path);
    }
}

impl Remote {
    pub fn is_url(text: &str) -> bool {
        files::is_url(text)
    }

    pub fn new(url: &str, checksum: Option<Checksum>) -> Result<Self, String> {
        let url: Uri = url.parse().map_err(|cause| format!("this is not a valid URL ({cause})"))?;
        let host_and_port = url.authority().and_then(|it| it.as_str().rsplit('@').next());
        if url.port().is_none() && host_and_port != url.host() {
            return Err("this URL's port is no number; in a password, write `/` as %2F, `?` as %3F and `#` as %23".into());
        }
        match (url.scheme_str(), url.host()) {
            (Some("http" | "https"), Some(_)) => Ok(Self { url, checksum }),
            _ => Err("only http and https addresses can be downloaded".to_owned()),
        }
    }

    /// The address without its password and query, which can hold secrets.
    pub fn name(&self) -> String {
        let host = self.url.authority().and_then(|authority| authority.as_str().rsplit('@').next());
        format!(
            "{}://{}{}",
            self.url.scheme_str().unwrap_or_default(),
            host.unwrap_or_default(),
            self.url.path().split(';').next().unwrap_or_default()
        )
    }

    /// Where the download is kept. It has the remote file's name, which can hint at its format.
    pub fn path(&self, cache: &Path) -> PathBuf {
        let name = self.url.path().rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        let name = String::from_iter(
            name.chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)),
        );
        let key = blake3::hash(self.url.to_string().as_bytes()).to_hex();
        cache
            .join("downloads")
            .join(&key[..32])
            .join(format!("file-{}", &name[name.len().saturating_sub(100)..]))
    }

    /// Brings the copy at [`Self::path`] up to date. If the server cannot be reached and an earlier
    /// copy has to do, this returns the reason.
    pub fn fetch(&self, run: &Run, cache: &Path) -> Result<Option<String>> {
        let path = self.path(cache);
        let whole = LocalCopy { path: path.clone() };
        let part = LocalCopy { path: path.with_file_name("part") };
        let folder = path.parent().unwrap_or(cache);
        fs::create_dir_all(folder).cannot("create the folder", folder)?;
        if let Some(checksum) = self.checksum.as_ref().filter(|_| whole.version().is_some()) {
            if checksum.mismatch(run, &whole.path)?.is_none() {
                return Ok(None);
            }
            whole.forget();
        }
        let mut failures = 0;
        let mut furthest = part.len();
        loop {
            let (why, pause) = match self.attempt(run, &whole, &part) {
                Ok(()) => return Ok(None),
                Err(AttemptError::Final(error)) => return Err(error.file(self.name())),
                Err(AttemptError::Transient { why, pause }) => (why, pause),
            };
            failures = if part.len() > furthest { 1 } else { failures + 1 };
            furthest = furthest.max(part.len());
            if failures == ATTEMPTS {
                let problem = format!("the download failed {ATTEMPTS} times: {why}");
                let error = Error::new(ErrorKind::Failure, problem)
                    .remedy("build again later; it goes on where it stopped");
                if whole.version().is_none() {
                    return Err(error.file(self.name()));
                }
                let name = self.name();
                run.progress.warn(&format!(
                    "{name} may be stale, since the earlier download is used: {why}"
                ));
                return Ok(Some(why));
            }
            let pause = pause.unwrap_or(FIRST_PAUSE * (1 << (failures - 1))).min(LONGEST_PAUSE);
            run.progress.note(&format!("{}: {why}; trying again in {pause:?}", self.name()));
            for _ in 0..pause.as_millis().div_ceil(TICK.as_millis()) {
                run.check()?;
                std::thread::sleep(TICK);
            }
        }
    }

    fn attempt(&self, run: &Run, whole: &LocalCopy, part: &LocalCopy) -> Result<(), AttemptError> {
        let mut request = agent().get(&self.url).header("Accept-Encoding", "identity");
        // Only a strong validator, or a checksum, can vouch that two parts belong together.
        let begun = part.version().filter(|_| part.len() > 0);
        let validator = begun
            .clone()
            .and_then(|v| v.etag.filter(|etag| !etag.starts_with("W/")).or(v.modified));
        let resume_at = if validator.is_some() || begun.is_some() && self.checksum.is_some() {
            part.len()
        } else {
            0
        };
        let known = whole.version().filter(|_| resume_at == 0).unwrap_or_default();
        let range = (resume_at > 0).then(|| format!("bytes={resume_at}-"));
        let headers = [
            ("Range", range),
            ("If-Range", validator),
            ("If-None-Match", known.etag),
            ("If-Modified-Since", known.modified),
        ];
        for (name, value) in headers {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let response = wait(run, &in_background(move |send| _ = send(request.call())))?
            .map_err(|cause| transient(describe(cause)))?;
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let version = Version { etag: header("etag"), modified: header("last-modified") };
        let range = header("content-range").unwrap_or_default();
        let is_same = begun.is_some_and(|begun| version == begun || version == Version::default());
        let (start, total) = match response.status() {
            StatusCode::NOT_MODIFIED if whole.version().is_some() => return Ok(()),
            StatusCode::OK => {
                part.forget();
                part.set_version(&version)?;
                (0, response.body().content_length())
            }
            StatusCode::PARTIAL_CONTENT
                if is_same && range.starts_with(&format!("bytes {resume_at}-")) =>
            {
                (resume_at, range.rsplit('/').next().and_then(|total| total.parse().ok()))
            }
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {
                part.forget();
                return Err(transient("the server did not go on where the download stopped"));
            }
            status if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                let pause = header("retry-after")
                    .and_then(|seconds| seconds.parse().ok())
                    .map(Duration::from_secs);
                return Err(AttemptError::Transient {
                    why: format!("the server answered {status}"),
                    pause,
                });
            }
            status => {
                return Err(Error::usage(format!("the server answered {status}"))
                    .remedy("check the address")
                    .into());
            }
        };
        run.progress.step(
            &format!("downloading {}", self.name()),
            total.unwrap_or(0),
            Measure::Bytes,
        );
        run.progress.advance(start);
        save(run, response, &part.path)?;
        if total.is_some_and(|total| total != part.len()) {
            return Err(transient("the file came incomplete"));
        }
        Ok(self.accept(run, whole, part)?)
    }

    /// Checks a finished download, and puts it in the place of the earlier copy.
    fn accept(&self, run: &Run, whole: &LocalCopy, part: &LocalCopy) -> Result<()> {
        if let Some(checksum) = &self.checksum
            && let Some(mismatch) = checksum.mismatch(run, &part.path)?
        {
            part.forget();
            return Err(Error::data(mismatch)
                .remedy("check the address and `checksum`; the file may have been replaced"));
        }
        let version = part.version().unwrap_or_default();
        whole.forget();
        fs::rename(&part.path, &whole.path).cannot("write", &whole.path)?;
        sync(folder_of(&whole.path))?;
        part.forget();
        whole.set_version(&version)
    }
}

/// The HTTP client. Its cryptography is ring's, which is deprecated for lacking post-quantum ciphers,
/// but the alternative takes minutes to compile.
#[allow(deprecated)]
fn agent() -> ureq::Agent {
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let config = ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
    config.user_agent(concat!("semspace/", env!("CARGO_PKG_VERSION"))).build().into()
}

/// Appends a response's body to a file.
fn save(run: &Run, response: Response<ureq::Body>, path: &Path) -> Result<(), AttemptError> {
    let mut file = File::options().append(true).create(true).open(path).cannot("create", path)?;
    let mut body = response.into_body().into_reader();
    let parts = in_background(move |send| {
        let mut buffer = vec![0; 128 << 10];
        while send(body.read(&mut buffer).map(|len| buffer[..len].to_vec())) {}
    });
    loop {
        let part = wait(run, &parts)?.map_err(transient)?;
        if part.is_empty() {
            return Ok(file.sync_all().cannot("write", path)?);
        }
        file.write_all(&part).cannot("write", path)?;
        run.progress.advance(part.len() as u64);
    }
}

/// The network is waited for on another thread, so that silence and a stop can end the wait.
/// `send` says whether anybody still listens.
fn in_background<T: Send + 'static>(
    work: impl FnOnce(&dyn Fn(T) -> bool) + Send + 'static,
) -> Receiver<T> {
    let (sender, receiver) = sync_channel(2);
    std::thread::spawn(move || work(&|value| sender.send(value).is_ok()));
    receiver
}

fn wait<T>(run: &Run, receiver: &Receiver<T>) -> Result<T, AttemptError> {
    let start = Instant::now();
    loop {
        run.check()?;
        match receiver.recv_timeout(TICK) {
            Ok(value) => return Ok(value),
            Err(RecvTimeoutError::Timeout) if start.elapsed() < SILENCE => {}
            Err(_) => return Err(transient("the server went silent")),
        }
    }
}
