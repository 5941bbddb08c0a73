//! Parquet. Only the columns that are needed are read, a page at a time.

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ColumnChunkMetaData;

use super::columns::Projection;
use super::{Conversion, Request, broken};
use crate::input::stream::Stream;
use crate::run::budget::MIB;
use crate::run::error::{IoContext, Result};

/// A batch holds about this many bytes of average rows, and at most this many rows.
const BATCH_BYTES: usize = 256 << 10;
const BATCH_ROWS: usize = 256;
/// What is set aside for a column's page and dictionary, each packed and unpacked, unless the column is smaller.
const COLUMN_MEMORY: usize = 8 * MIB;

pub fn open(mut stream: Stream, request: &Request) -> Result<Conversion> {
    let file = stream.as_file(&request.scratch)?;
    let size = file.metadata().cannot("read", &stream.path)?.len();
    let builder = ParquetRecordBatchReaderBuilder::try_new(file)
        .map_err(|cause| broken("Parquet file", cause))?;
    let projection = Projection::new(builder.schema(), &stream.path, request)?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), projection.columns.iter().copied());
    let groups = builder.metadata().row_groups();
    let leaves =
        (0..builder.parquet_schema().num_columns()).filter(|&leaf| mask.leaf_included(leaf));
    // Text that is stored once in a dictionary is held once for each row.
    let size_of = |column: &ColumnChunkMetaData| {
        column.uncompressed_size().max(column.unencoded_byte_array_data_bytes().unwrap_or(0)).max(0)
            as usize
    };
    let sizes = |leaf: usize| groups.iter().map(move |group| size_of(group.column(leaf)));
    let memory = leaves
        .clone()
        .map(|leaf| sizes(leaf).max().unwrap_or(0).saturating_mul(2).min(COLUMN_MEMORY))
        .sum();
    let bytes = leaves.flat_map(sizes).fold(1, usize::saturating_add);
    let rows = builder.metadata().file_metadata().num_rows().max(1) as usize;
    let batch_rows = (BATCH_BYTES.saturating_mul(rows) / bytes).clamp(1, BATCH_ROWS);
    Ok(Conversion::new(memory, move |sink| {
        let batches = builder.with_projection(mask).with_batch_size(batch_rows).build();
        let mut rows_read = 0;
        for batch in batches.map_err(|cause| broken("Parquet file", cause))? {
            let batch = batch.map_err(|cause| broken("Parquet file", cause))?;
            projection.write(&batch, sink)?;
            rows_read += batch.num_rows();
            sink.position.set((size as f64 * rows_read as f64 / rows as f64) as u64);
        }
        Ok(())
    }))
}
