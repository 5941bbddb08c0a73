//! Makes an earlier release current, and keeps builds from publishing the later ones again.

use serde::Serialize;

use super::shelf::{self, RELEASES, Shelved};
use super::{Out, verify};
use crate::run::error::{Error, Result, suggest};

#[derive(Serialize)]
pub struct Rollback {
    pub from: Option<String>,
    pub to: String,
}

/// Makes the release `id` current or, without an id, the last before the current one that was not
/// itself rolled back.
pub fn rollback(out: &Out, id: Option<&str>) -> Result<Rollback> {
    let _lock = out.lock_existing()?;
    let releases = shelf::list(&out.root.join(RELEASES))?;
    let from = out.current_id();
    let is_earlier = |it: &&Shelved| {
        from.as_ref().is_none_or(|current| it.manifest.release < *current)
            && !out.is_withdrawn(&it.manifest.mark())
    };
    let target = match id {
        Some(id) => releases.iter().find(|it| it.manifest.release == id).ok_or_else(|| {
            let ids = releases.iter().map(|it| it.manifest.release.as_str());
            Error::usage(format!("there is no release `{id}`")).remedy(suggest(id, ids))
        }),
        None => releases.iter().rfind(is_earlier).ok_or_else(|| {
            Error::usage(
                "there is no earlier release, or only ones like those that were rolled back",
            )
            .remedy("name any in its `releases` folder with --to")
        }),
    };
    let Shelved { folder, manifest } = target.map_err(|error| error.file(&out.root))?;
    verify(folder).map_err(|error| error.remedy("name another release with --to"))?;
    for later in releases.iter().filter(|it| it.manifest.release > manifest.release) {
        out.withdraw(&later.manifest, manifest)?;
    }
    // Whatever came before the release that was chosen is accepted with it.
    for hold in out.holds()?.iter().filter(|hold| hold.release <= manifest.release) {
        out.lift(hold)?;
    }
    out.make_current(manifest)?;
    Ok(Rollback { from, to: manifest.release.clone() })
}
