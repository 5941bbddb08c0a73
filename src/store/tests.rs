use std::fs;
use std::path::{Path, PathBuf};

use super::*;
use crate::run::error::{ErrorKind, Result};

fn write(folder: &Path, len: u64) -> PathBuf {
    let path = folder.join("sample.ssm");
    let mut writer = Writer::create(&path, folder).unwrap();
    let mut spool = Spool::new(folder);
    (0..len).for_each(|n| spool.push(n * n).unwrap());
    writer.section("text", b"abc").unwrap();
    writer.section::<f32>("nothing", &[]).unwrap();
    writer.spooled("squares", spool).unwrap();
    writer.finish("sample", &42).unwrap();
    path
}

fn verify(path: &Path) -> Result<()> {
    Container::open(path)?.verify(|_| Ok(()))
}

#[test]
fn sections_come_back_in_place_and_through_windows() {
    let folder = tempfile::tempdir().unwrap();
    let container = Container::open(&write(folder.path(), 100_000)).unwrap();
    assert_eq!((container.kind(), container.meta::<u32>().unwrap()), ("sample", 42));
    assert_eq!(container.section::<u8>("text").unwrap().all().unwrap(), b"abc");
    assert!(container.section::<f32>("nothing").unwrap().load().unwrap().is_empty());
    let squares = container.section::<u64>("squares").unwrap();
    assert_eq!(*squares.window(70_000..70_002).unwrap(), [70_000 * 70_000, 70_001 * 70_001]);
    assert!(squares.all().unwrap().iter().zip(0..).all(|(&square, n)| square == n * n));
    assert!(squares.get(99_999..100_001).is_err());
    assert!(container.section::<f64>("squares").is_err());
}

#[test]
fn every_flipped_byte_and_every_cut_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let whole = fs::read(write(folder.path(), 9)).unwrap();
    let path = folder.path().join("damaged.ssm");
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x10;
        for bytes in [&flipped[..], &whole[..at]] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(verify(&path).unwrap_err().kind(), ErrorKind::Damaged, "at byte {at}");
        }
    }
}

#[test]
fn a_block_is_checked_when_it_is_used_and_not_before() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), 100_000);
    let mut bytes = fs::read(&path).unwrap();
    bytes[400_000] ^= 1;
    fs::write(&path, bytes).unwrap();
    let squares = Container::open(&path).unwrap().section::<u64>("squares").unwrap();
    assert_eq!(squares.at(3).unwrap(), 9);
    assert!(squares.at(50_000).is_err());
    assert!(squares.window(50_000..50_001).is_err());
}

#[test]
fn a_newer_version_asks_for_an_upgrade() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), 1);
    let mut bytes = fs::read(&path).unwrap();
    let in_footer = bytes.len() - 12;
    bytes[8] = 99;
    bytes[in_footer] = 99;
    fs::write(&path, bytes).unwrap();
    assert!(verify(&path).unwrap_err().to_string().contains("upgrade semspace"));
}

#[test]
fn an_unfinished_file_never_appears() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(&folder.path().join("half.ssm"), folder.path()).unwrap();
    writer.section("text", b"abc").unwrap();
    drop(writer);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
