//! Workers that sample one chain together.
//!
//! Each member holds the whole state. It samples its share of a batch, leaves the new topics in a file, and takes
//! the others' from theirs. The draws are those of one machine, since the counts are frozen within a batch.
//!
//! A team lasts for one round. When a member is lost the others stop between two batches, and the next team goes on
//! from their checkpoint.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::temporary_file;

/// The first member to be ready waits so long for the others, and as long again as it took to get ready.
const GATHERING: Duration = Duration::from_secs(3);
/// A member is taken for lost when it keeps the others waiting for so long, and for a hundred times their own batch.
const SILENCE: Duration = Duration::from_secs(10);
/// A round ends at a checkpoint, so that new workers can join, once it has lasted so many times as long as its start.
const STARTS_PER_ROUND: u32 = if cfg!(test) { 1 } else { 20 };

/// A place in a round's team.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seat {
    pub folder: PathBuf,
    pub number: usize,
    pub of: usize,
}

impl Seat {
    /// False if the team has formed without this seat. A task that runs a second time ends the round, since the team
    /// may be waiting for its first run.
    pub fn take(&self) -> bool {
        if self.of > 1
            && File::create_new(self.folder.join(format!("seat-{}", self.number))).is_err()
        {
            self.end_round();
            return false;
        }
        self.of == 1 || !self.folder.join("members").exists()
    }

    fn end_round(&self) {
        // Without this file, the others stop after their silence.
        let _ = File::create(self.folder.join("over"));
    }
}

/// The rank of a member, and the topics that it has drawn.
pub type Share = (usize, Vec<u16>);

pub struct Team {
    seat: Seat,
    /// This member's place among those that came in time, and their number.
    pub rank: usize,
    pub size: usize,
    steps: u64,
    last_step: Instant,
    may_end: Instant,
    /// The rank of the member that was waited for in vain.
    missing: Option<usize>,
}

impl Team {
    /// Joins the members that are ready in time. It has taken `preparation` to get ready.
    pub fn join(run: &Run, seat: Seat, preparation: Duration) -> Result<Option<Self>> {
        let members =
            if seat.of == 1 { vec![0] } else { gather(run, &seat, GATHERING + preparation)? };
        let Some(rank) = members.iter().position(|&it| it == seat.number) else { return Ok(None) };
        let now = Instant::now();
        let may_end = now + STARTS_PER_ROUND * preparation;
        Ok(Some(Self {
            seat,
            rank,
            size: members.len(),
            steps: 0,
            last_step: now,
            may_end,
            missing: None,
        }))
    }

    /// Whether this member writes the checkpoints and the result.
    pub fn is_writer(&self) -> bool {
        self.rank == usize::from(self.missing == Some(0))
    }

    pub fn has_lasted(&self) -> bool {
        Instant::now() > self.may_end
    }

    fn path(&self, step: u64, rank: usize) -> PathBuf {
        self.seat.folder.join(format!("{step}-{rank}"))
    }

    /// Swaps this member's new topics for those of every other rank. None if the round is over.
    pub fn exchange(&mut self, run: &Run, own: &[u16]) -> Result<Option<Vec<Share>>> {
        let path = self.path(self.steps, self.rank);
        let unfinished = self.seat.folder.join(format!("next-{}", self.rank));
        fs::write(&unfinished, bytemuck::cast_slice(own)).cannot("write", &unfinished)?;
        fs::rename(&unfinished, &path).cannot("write", &path)?;
        let patience = SILENCE + 100 * self.last_step.elapsed();
        let mut shares = Vec::new();
        for rank in (0..self.size).filter(|&rank| rank != self.rank) {
            let Some(share) = self.wait_for(run, rank, patience) else {
                self.missing = Some(rank);
                return Ok(None);
            };
            shares.push((rank, bytemuck::pod_collect_to_vec(&share)));
        }
        // Whoever has written this step has read the one before.
        let _ = fs::remove_file(self.path(self.steps.wrapping_sub(1), self.rank));
        self.steps += 1;
        self.last_step = Instant::now();
        Ok(Some(shares))
    }

    fn wait_for(&self, run: &Run, rank: usize, patience: Duration) -> Option<Vec<u8>> {
        let path = self.path(self.steps, rank);
        let over = self.seat.folder.join("over");
        let start = Instant::now();
        loop {
            let waited = start.elapsed();
            let is_over = waited > Duration::from_millis(5) && over.exists();
            if let Ok(share) = fs::read(&path) {
                return Some(share);
            } else if is_over || waited > patience || run.check().is_err() {
                return None;
            }
            std::thread::sleep(
                (waited / 16).clamp(Duration::from_micros(10), Duration::from_millis(20)),
            );
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.seat.end_round();
    }
}

/// The numbers of the seats that are ready when all are, or when the first of them has waited long enough.
fn gather(run: &Run, seat: &Seat, patience: Duration) -> Result<Vec<usize>> {
    let ready = |number: usize| seat.folder.join(format!("ready-{number}"));
    File::create(ready(seat.number)).cannot("create", ready(seat.number))?;
    let list = seat.folder.join("members");
    let start = Instant::now();
    loop {
        if let Ok(members) = fs::read(&list) {
            return Ok(members.into_iter().map(usize::from).collect());
        }
        let members =
            Vec::from_iter((0..seat.of).filter(|&it| ready(it).exists()).map(|it| it as u8));
        if members.len() == seat.of || start.elapsed() > patience {
            let mut file = temporary_file(&seat.folder)?;
            file.write_all(&members).cannot("write", &list)?;
            match file.persist_noclobber(&list) {
                Err(failed) if !list.exists() => return Err(failed.error).cannot("write", &list),
                _ => continue,
            }
        }
        run.check()?;
        std::thread::sleep(Duration::from_millis(5));
    }
}
