//! The last stage of a following model whose corpus and settings are those of its parent: it is its parent.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{IoContext, Result};
use crate::store::{self, Writer};
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Stage, Threads};

/// Copies an artifact from its release, if the cache has lost it. It could not be built again, since its own parent may
/// be gone.
#[derive(Serialize, Deserialize)]
pub struct Restore {
    pub artifact: PathBuf,
    /// Those of the stage that it stands in for.
    pub settings: Value,
}

#[typetag::serde]
impl Stage for Restore {
    fn descriptor(&self) -> Descriptor {
        Descriptor { computes_in_floats: false, ..Descriptor::new("restoring", 1) }
            .with(Threads::UpTo(1))
    }

    fn settings(&self) -> Value {
        self.settings.clone()
    }

    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        Ok(Need { fixed: MIB, per_worker: 0 })
    }

    fn run(&self, _: &Run, _: &Inputs, out: Writer) -> Result<()> {
        let copy = out.destination();
        std::fs::copy(&self.artifact, copy).cannot("write", copy)?;
        store::sync(copy)
    }
}
