//! The `[build]` table. Nothing in it changes an artifact.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::field::Text;
use super::keys::PATH;
use super::table::Table;
use super::tree::Node;
use crate::run::budget::ByteSize;
use crate::run::error::Result;

pub const MAX_THREADS: usize = 1024;

#[derive(Deserialize, JsonSchema)]
pub struct MachineKeys {
    /// The folder for releases and the cache.
    ///
    /// Default: `out`, in the working folder
    #[schemars(extend("format" = PATH))]
    out: Option<Text>,
    /// How many threads the build uses.
    ///
    /// Default: all cores
    #[schemars(range(min = 1, max = MAX_THREADS))]
    threads: Option<usize>,
    /// The limit on peak resident memory, such as `"4G"`. Units are powers of 1024.
    ///
    /// Default: 3/4 of the machine's or the cgroup's
    memory: Option<Text>,
    /// How often a long stage [saves its state](operations.md#stops-and-crashes).
    ///
    /// Default: `"10min"`
    checkpoint_every: Option<Text>,
    /// How long a build on a [cluster](cluster.md#failures) waits while no worker can run its tasks.
    ///
    /// Default: `"1h"`
    wait_for_workers: Option<Text>,
    /// The `User-Agent` of [downloads](inputs.md#downloads). Wikimedia asks for contact details in it.
    ///
    /// Default: `semspace/VERSION`
    user_agent: Option<Text>,
}

#[derive(Default)]
pub struct Machine {
    pub out: Option<PathBuf>,
    pub threads: Option<usize>,
    pub memory: Option<ByteSize>,
    pub checkpoint_every: Option<Duration>,
    pub wait_for_workers: Option<Duration>,
    pub user_agent: Option<String>,
}

impl Machine {
    pub fn read(node: Node) -> Result<Self> {
        let keys: MachineKeys = Table::new("[build]".into(), node)?.read()?;
        let duration = |text: Text| {
            let parsed = text.parse::<humantime::Duration>().map(Duration::from);
            parsed.map_err(|error| error.remedy("write it as in \"90s\" or \"10min\""))
        };
        let header = |text: Text| match text.as_str() {
            line if line.contains(char::is_control) => {
                Err(text.error("this is more than one line of text"))
            }
            line => Ok(line.to_owned()),
        };
        Ok(Self {
            user_agent: keys.user_agent.map(header).transpose()?,
            out: keys.out.as_ref().map(Text::path),
            threads: keys.threads,
            memory: keys.memory.as_ref().map(Text::parse).transpose()?,
            checkpoint_every: keys.checkpoint_every.map(duration).transpose()?,
            wait_for_workers: keys.wait_for_workers.map(duration).transpose()?,
        })
    }
}
