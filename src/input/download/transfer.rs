//! Brings the copy of one remote file up to date: resumed, retried, checked and revalidated, as RFC 9110 has it.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder, Response};

use super::copies::{Copies, Version};
use super::{Remote, client};
use crate::run::Run;
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::run::progress::Measure;

/// How many attempts in a row may fail without getting further than before.
const ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// If the server asks for a longer pause, the download is left to a later build.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// How often a wait looks whether the build was told to stop.
const TICK: Duration = Duration::from_millis(100);

const UNTRUSTED: &str = "invalid peer certificate";

/// Why an attempt failed.
enum Failure {
    /// The server may say how long to pause before the next.
    Passing {
        why: String,
        pause: Option<Duration>,
    },
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

fn passing(why: impl ToString) -> Failure {
    Failure::Passing { why: why.to_string(), pause: None }
}

pub struct Transfer<'a> {
    pub run: &'a Run,
    pub remote: &'a Remote,
    pub copies: Copies,
    pub user_agent: Option<&'a str>,
}

impl Transfer<'_> {
    /// If the server cannot be reached and an earlier copy has to do, this returns the reason.
    pub fn complete(&self) -> Result<Option<String>> {
        let Self { run, remote, copies, .. } = self;
        if let Some(checksum) =
            remote.checksum.as_ref().filter(|_| copies.whole.version().is_some())
            && checksum.mismatch(run, &copies.whole.path)?.is_none()
        {
            return Ok(None);
        }
        let client = client::new(self.user_agent)?;
        let mut failures = 0;
        let mut furthest = copies.part.len();
        loop {
            let (why, pause) = match self.attempt(&client) {
                Ok(()) => return Ok(None),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing { why, pause }) => (why, pause),
            };
            failures = if copies.part.len() > furthest { 1 } else { failures + 1 };
            furthest = furthest.max(copies.part.len());
            let pause = pause.unwrap_or(FIRST_PAUSE * (1 << (failures - 1)));
            if why.contains(UNTRUSTED) {
                return self.give_up(
                    why,
                    "",
                    "add its authority to the system's certificates, or name it in SSL_CERT_FILE",
                );
            } else if pause > LONGEST_PAUSE {
                let pause = humantime::format_duration(pause);
                return self.give_up(
                    format!("{why}, and asks for a pause of {pause}"),
                    "",
                    "build again after that",
                );
            } else if failures == ATTEMPTS {
                return self.give_up(
                    why,
                    &format!(" {ATTEMPTS} times"),
                    "build again later; it goes on where it stopped",
                );
            }
            run.progress.note(&format!("{}: {why}; trying again in {pause:?}", remote.name()));
            for _ in 0..pause.as_millis().div_ceil(TICK.as_millis()) {
                run.check()?;
                std::thread::sleep(TICK);
            }
        }
    }

    fn give_up(&self, why: String, how_often: &str, remedy: &str) -> Result<Option<String>> {
        // A copy with the right checksum would have been used from the start.
        if self.remote.checksum.is_some() || !self.copies.fall_back()? {
            return Err(Error::new(
                ErrorKind::Failure,
                format!("the download failed{how_often}: {why}"),
            )
            .remedy(remedy));
        }
        let name = self.remote.name();
        self.run
            .progress
            .warn(&format!("{name} may be stale, since the earlier download is used: {why}"));
        Ok(Some(why))
    }

    /// The request, and the offset that it asks to go on from.
    fn request(&self, client: &Client) -> (RequestBuilder, u64) {
        let Self { remote, copies, .. } = self;
        // An address with another token may be another file, which can have the same date but not the same tag.
        let date = |version: &Version| {
            version.modified.clone().filter(|_| version.address == remote.fingerprint())
        };
        let begun = copies.part.version().filter(|_| copies.part.len() > 0);
        // Only a strong validator, or a checksum, can vouch that two parts belong together.
        let validator = begun
            .as_ref()
            .and_then(|it| it.etag.clone().filter(|etag| !etag.starts_with("W/")).or(date(it)));
        let goes_on = validator.is_some() || begun.is_some() && remote.checksum.is_some();
        let offset = if goes_on { copies.part.len() } else { 0 };
        let known = copies
            .whole
            .version()
            .filter(|it| !goes_on && !it.is_doubted && remote.checksum.is_none());
        let headers = [
            ("Accept-Encoding", Some("identity".to_owned())),
            ("Range", goes_on.then(|| format!("bytes={offset}-"))),
            ("If-Range", validator),
            (
                "Authorization",
                remote.token.as_ref().map(|token| format!("Bearer {}", token.trim())),
            ),
            ("If-Modified-Since", known.as_ref().and_then(date)),
            ("If-None-Match", known.and_then(|it| it.etag)),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        (
            headers.fold(client.get(remote.url.clone()), |request, (name, value)| {
                request.header(name, value)
            }),
            offset,
        )
    }

    fn attempt(&self, client: &Client) -> Result<(), Failure> {
        let Self { run, remote, copies, .. } = self;
        let (request, offset) = self.request(client);
        let response = wait(run, &in_background(move |send| _ = send(request.send())))?
            .map_err(|cause| passing(client::describe(&cause)))?;
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let mut version = Version {
            etag: header("etag"),
            modified: header("last-modified"),
            coding: header("content-encoding")
                .map(|it| it.to_lowercase())
                .filter(|it| it != "identity"),
            address: remote.fingerprint(),
            ..Version::default()
        };
        let range = header("content-range").unwrap_or_default();
        let begun = copies.part.version().filter(|begun| version.continues(begun));
        let (start, total) = match (response.status(), begun) {
            (StatusCode::NOT_MODIFIED, _) if copies.whole.version().is_some() => return Ok(()),
            (StatusCode::OK, _) => {
                copies.part.forget();
                copies.part.set_version(&version)?;
                (0, response.content_length())
            }
            (StatusCode::PARTIAL_CONTENT, Some(begun))
                if range.starts_with(&format!("bytes {offset}-")) =>
            {
                version = Version { address: version.address, ..begun };
                (offset, range.rsplit('/').next().and_then(|total| total.parse().ok()))
            }
            (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE, _) => {
                copies.part.forget();
                return Err(passing("the server did not go on where the download stopped"));
            }
            (status, _) if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                let pause =
                    header("retry-after").and_then(|after| pause_until(&after, header("date")));
                return Err(Failure::Passing {
                    why: format!("the server answered {status}"),
                    pause,
                });
            }
            (status, _) if status.is_redirection() => {
                return Err(passing("the server redirects to an address that cannot be followed"));
            }
            (status, _) => return Err(refusal(status).into()),
        };
        // A body that ends only when the connection does cannot show that it was cut.
        version.is_doubted = total.is_none() && header("transfer-encoding").is_none();
        run.progress.step(
            &format!("downloading {}", remote.name()),
            total.unwrap_or(0),
            Measure::Bytes,
        );
        run.progress.advance(start);
        self.save(response)?;
        if total.is_some_and(|total| total != copies.part.len()) {
            return Err(passing("the file came incomplete"));
        }
        self.check(&version).inspect_err(|_| copies.part.forget())?;
        Ok(copies.accept(&version)?)
    }

    /// Appends a response's body to the part.
    fn save(&self, mut response: Response) -> Result<(), Failure> {
        let path = &self.copies.part.path;
        let mut file =
            File::options().append(true).create(true).open(path).cannot("create", path)?;
        let parts = in_background(move |send| {
            let mut buffer = vec![0; 128 << 10];
            while send(response.read(&mut buffer).map(|len| buffer[..len].to_vec())) {}
        });
        loop {
            let part = wait(self.run, &parts)?
                .map_err(|_| passing("the connection broke or went silent"))?;
            if part.is_empty() {
                return Ok(file.sync_all().cannot("write", path)?);
            }
            file.write_all(&part).cannot("write", path)?;
            self.run.progress.advance(part.len() as u64);
        }
    }

    /// Checks a finished download. A server may have compressed it unasked, which the readers undo by themselves. Or
    /// it may only say so of a file that is compressed anyway, so a checksum can be that of either.
    fn check(&self, version: &Version) -> Result<()> {
        let path = &self.copies.part.path;
        let coding = version.coding.as_deref();
        if let Some(other @ ("br" | "deflate" | "compress")) = coding {
            return Err(Error::data(format!(
                "the server compressed the file with `{other}`, though it was asked not to"
            ))
            .remedy("download it with another program"));
        }
        let Some(checksum) = &self.remote.checksum else { return Ok(()) };
        let Some(mismatch) = checksum.mismatch(self.run, path)? else { return Ok(()) };
        if matches!(coding, Some("gzip" | "x-gzip")) {
            let mut decoded = tempfile::NamedTempFile::new_in(&self.run.scratch)
                .cannot("create", &self.run.scratch)?;
            let mut decoder =
                flate2::read::MultiGzDecoder::new(File::open(path).cannot("open", path)?);
            if std::io::copy(&mut decoder, &mut decoded).is_ok()
                && checksum.mismatch(self.run, decoded.path())?.is_none()
            {
                std::fs::copy(decoded.path(), path)
                    .and_then(|_| File::open(path)?.sync_all())
                    .cannot("write", path)?;
                return Ok(());
            }
        }
        Err(Error::data(mismatch)
            .remedy("check the address and `checksum`; the file may have been replaced"))
    }
}

impl Version {
    /// Whether an answer with these headers can be the rest of a download. It need not repeat them all.
    fn continues(&self, begun: &Self) -> bool {
        let agree = |new: &Option<String>, old: &Option<String>| {
            new.is_none() || old.is_none() || new == old
        };
        let has_tags = self.etag.is_some() && begun.etag.is_some();
        agree(&self.etag, &begun.etag)
            && (has_tags || agree(&self.modified, &begun.modified))
            && (self.coding.is_none() || self.coding == begun.coding)
    }
}

/// The pause that `Retry-After` asks for. A date is measured from the server's own, in case the clocks differ.
fn pause_until(after: &str, servers_date: Option<String>) -> Option<Duration> {
    after.parse().ok().map(Duration::from_secs).or_else(|| {
        let now = servers_date
            .and_then(|date| httpdate::parse_http_date(&date).ok())
            .unwrap_or_else(SystemTime::now);
        let pause = httpdate::parse_http_date(after).ok()?.duration_since(now).ok()?;
        Some(Duration::from_secs(pause.as_secs_f64().ceil() as u64))
    })
}

fn refusal(status: StatusCode) -> Error {
    Error::usage(format!("the server answered {status}")).remedy(match status.as_u16() {
        401 | 403 => "check the address's password or token; some servers also want contact details in `user_agent`",
        407 => "give the proxy's user and password in its variable",
        _ => "check the address",
    })
}

/// The network is waited for on another thread, so that a stop can end the wait.
/// `send` says whether anybody still listens.
fn in_background<T: Send + 'static>(
    work: impl FnOnce(&dyn Fn(T) -> bool) + Send + 'static,
) -> Receiver<T> {
    let (sender, receiver) = sync_channel(2);
    std::thread::spawn(move || work(&|value| sender.send(value).is_ok()));
    receiver
}

fn wait<T>(run: &Run, receiver: &Receiver<T>) -> Result<T, Failure> {
    loop {
        run.check()?;
        match receiver.recv_timeout(TICK) {
            Ok(value) => return Ok(value),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(passing("the connection broke")),
        }
    }
}
