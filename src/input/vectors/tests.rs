use std::io::Cursor;
use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::input::stream::Allowance;

fn read(bytes: &[u8], batch_bytes: usize) -> Result<Rows, String> {
    let read = || -> Result<Rows> {
        let bytes = Box::new(Cursor::new(bytes.to_owned()));
        let stream = Stream::new(Path::new("v"), bytes, Allowance::ONE_THREAD)?;
        let mut reader = Reader { batch_bytes, ..Reader::new(stream, &Options::default())? };
        let mut all = Rows::default();
        while let Some(batch) = reader.batch(u64::MAX)? {
            let rows = reader.layout.parse(&batch)?;
            all.keys.extend(rows.keys);
            all.values.extend(rows.values);
            all.ledger.merge(rows.ledger);
        }
        Ok(all)
    };
    read().map_err(|error| error.to_string())
}

fn table() -> impl Strategy<Value = Vec<(String, Vec<f32>)>> {
    let row = |dim| ("[a-zA-Zé東0-9_.\u{a0}-]{1,9}", prop::collection::vec(-9f32..9., dim));
    (2usize..6).prop_flat_map(move |dim| prop::collection::vec(row(dim), 1..12))
}

/// Binary without and with newlines, then text with a header, with spaces at its ends, and GloVe.
fn written(table: &[(String, Vec<f32>)], layout: usize) -> Vec<u8> {
    let header = format!("{} {}\n", table.len(), table[0].1.len());
    let mut bytes = if layout < 4 { header.into_bytes() } else { Vec::new() };
    for (key, values) in table {
        bytes.extend(key.bytes().chain([b' ']));
        match layout {
            ..2 => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
            _ => bytes.extend(Vec::from_iter(values.iter().map(f32::to_string)).join(" ").bytes()),
        }
        bytes.extend(["", "\n", "\n", " \r\n", "\n"][layout].bytes());
    }
    bytes
}

proptest! {
    #![proptest_config(crate::run::fuzzed(500))]
    #[test]
    fn every_layout_gives_what_was_written(table in table(), layout in 0usize..5, batch in 1usize..200) {
        let bytes = written(&table, layout);
        // A few floats can happen to be printable, and then only `format` can tell.
        if layout < 2 && table.len() < 3 {
            return Ok(());
        }
        let rows = read(&bytes, batch).unwrap();
        prop_assert!(rows.keys.iter().map(|key| &*key.0).eq(table.iter().map(|row| &*row.0)));
        prop_assert_eq!(rows.values, Vec::from_iter(table.into_iter().flat_map(|row| row.1)));
    }

    #[test]
    fn damage_never_panics_and_batches_do_not_matter(
        table in table(),
        layout in 0usize..5,
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), Just(b' '), Just(b'\n')]), 0..4),
        kept: prop::sample::Index,
        is_cut: bool,
        batch in 1usize..200,
    ) {
        let mut bytes = written(&table, layout);
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        bytes.truncate(if is_cut { kept.index(bytes.len()) } else { usize::MAX });
        prop_assert_eq!(read(&bytes, batch), read(&bytes, BATCH));
    }
}
