//! The memory budget, and what stages need of it.

use std::fmt;
use std::str::FromStr;

use super::error::{Error, Result, Shortage};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// A size of this many bytes or more is taken for a mistake.
const MAX_BYTES: u64 = 10u64.pow(18);

/// A number of bytes, written like `512M` or `4G`. Units are powers of 1024 however they are spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a size such as 512M or 4G");
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.trim().to_ascii_lowercase();
        // bytesize reads `G` and `GB` as powers of 1000, so each unit is given its binary name.
        let unit = match unit.strip_suffix('b').unwrap_or(&unit) {
            "" => "B",
            "k" | "ki" => "KiB",
            "m" | "mi" => "MiB",
            "g" | "gi" => "GiB",
            "t" | "ti" => "TiB",
            _ => return Err(wrong()),
        };
        let number = number.trim();
        let number = number.strip_prefix('+').unwrap_or(number);
        match format!("{number} {unit}").parse() {
            Ok(bytesize::ByteSize(bytes)) if bytes < MAX_BYTES => Ok(Self(bytes)),
            _ => Err(wrong()),
        }
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&bytesize::ByteSize(self.0).display().iec().to_string())
    }
}

/// The bytes that a stage holds throughout, and the bytes that each of its workers adds.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Need {
    pub fixed: usize,
    pub per_worker: usize,
}

impl Need {
    /// The memory that is enough to run with one worker.
    pub fn least(self) -> usize {
        self.fixed + self.per_worker
    }

    /// Memory in which so many workers run at their best, with room for what a need cannot foresee.
    pub fn ample(self, workers: usize) -> usize {
        2 * (self.fixed + workers * self.per_worker) + 256 * MIB
    }
}

/// What a stage is expected to take: memory, and bytes on disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub need: Need,
    pub output: usize,
    /// The bytes of the files that exist only while the stage runs.
    pub temporary: usize,
}

/// A limit on peak resident memory, mapped pages included.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    total: usize,
    /// The memory set aside for the program itself, the writers' buffers, and all that is held
    /// throughout.
    reserve: usize,
    /// The part of the reserve that is for the threads' stacks.
    stacks: usize,
}

impl Budget {
    pub fn new(total: ByteSize, threads: usize) -> Self {
        let total = usize::try_from(total.0).unwrap_or(usize::MAX);
        let stacks = threads * 256 * KIB;
        Self { total, reserve: 24 * MIB + stacks, stacks }
    }

    /// This budget, with `bytes` more set aside for as long as it lasts.
    pub fn holding(self, bytes: usize) -> Self {
        Self { reserve: self.reserve + bytes, ..self }
    }

    /// The part of this budget in which at most `bytes` may be used.
    pub fn limited_to(self, bytes: usize) -> Self {
        self.holding(self.usable().saturating_sub(bytes))
    }

    pub fn reserve(self) -> usize {
        self.reserve
    }

    pub fn total(self) -> ByteSize {
        ByteSize(self.total as u64)
    }

    /// The bytes that a stage may use.
    pub fn usable(self) -> usize {
        self.total.saturating_sub(self.reserve)
    }

    /// Whether what the heaps of so many threads may keep for reuse, 16 MiB each, would count in it.
    pub fn is_tight(self, threads: usize) -> bool {
        self.total < 128 * MIB * threads
    }

    /// The least budget in which a stage may use `bytes`, rounded up to whole MiB.
    pub fn enough_for(self, bytes: usize) -> ByteSize {
        ByteSize((bytes + self.reserve).next_multiple_of(MIB) as u64)
    }

    /// Refuses a task that cannot fit, and names the budget that would do.
    pub fn require(self, bytes: usize, task: &str) -> Result<()> {
        if bytes <= self.usable() {
            return Ok(());
        }
        let error =
            Error::usage(format!("a memory budget of {} is too small {task}", self.total()));
        Err(self.advise(error, self.enough_for(bytes)))
    }

    /// Adds to a refusal the budget that would be enough.
    pub fn advise(self, refusal: Error, enough: ByteSize) -> Error {
        let or = if self.stacks > self.total / 2 { ", or fewer --threads" } else { "" };
        let remedy = format!("use --memory {}M or more{or}", enough.0 >> 20);
        refusal.short_of_memory(Shortage::Below(enough.0)).remedy(remedy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for text in ["1.5G", "1536M", "1.5 GiB", "1.5gb", "1536Mi", "1610612736"] {
            assert_eq!(text.parse(), Ok(ByteSize(1536 << 20)), "{text}");
        }
        for text in ["", "G", "-1G", "4X", "1e99", "NaN"] {
            assert!(text.parse::<ByteSize>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_shown_in_binary_units() {
        for (bytes, shown) in
            [(0, "0 B"), (1023, "1023 B"), (64 << 10, "64.0 KiB"), (1536 << 20, "1.5 GiB")]
        {
            assert_eq!(ByteSize(bytes).to_string(), shown);
        }
    }

    #[test]
    fn a_refusal_names_a_budget_that_is_enough() {
        let refusal = Budget::new(ByteSize(1), 4).require(100 * MIB + 1, "to test").unwrap_err();
        assert!(refusal.to_string().contains("--memory 126M"), "{refusal}");
        assert!(Budget::new(ByteSize(126 << 20), 4).require(100 * MIB + 1, "to test").is_ok());
    }
}
