//! Arrow's files and streams, which Feather and Hugging Face's datasets are. A batch of rows is held whole.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;

use super::columns::Projection;
use super::{Conversion, Request, broken};
use crate::input::stream::Stream;
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, Result};

/// What a file has before the stream that it holds.
const FILE_MARK: &[u8] = b"ARROW1\0\0";
const MAX_BATCH: u64 = 4 << 30;
const MAX_DESCRIPTION: usize = 64 * MIB;

pub fn open(mut stream: Stream, request: &Request) -> Result<Conversion> {
    let file = stream.as_file(&request.scratch)?;
    let is_file = stream.head.starts_with(FILE_MARK);
    let memory = if is_file { largest_in_file(&file) } else { largest_in_stream(&file) };
    let memory = memory.map_err(|cause| broken("Arrow file", cause))?;
    if memory > MAX_BATCH {
        return Err(Error::data(format!(
            "a batch of rows here is larger than {}",
            ByteSize(MAX_BATCH)
        ))
        .remedy("write the file in smaller batches, or as Parquet"));
    }
    let request = request.clone();
    Ok(Conversion::new(memory as usize, move |sink| {
        let fault = |cause: ArrowError| broken("Arrow file", cause);
        let reader =
            |columns: Option<Vec<usize>>| -> Result<Box<dyn RecordBatchReader>, ArrowError> {
                let mut input = BufReader::new(&file);
                input.rewind()?;
                Ok(match is_file {
                    true => Box::new(FileReader::try_new(input, columns)?),
                    false => Box::new(StreamReader::try_new(input, columns)?),
                })
            };
        let projection =
            Projection::new(&reader(None).map_err(fault)?.schema(), &stream.path, &request)?;
        for batch in reader(Some(projection.columns.clone())).map_err(fault)? {
            projection.write(&batch.map_err(fault)?, sink)?;
            sink.position.set((&file).stream_position().unwrap_or(0));
        }
        Ok(())
    }))
}

/// The memory that a stream's dictionaries and its largest batch take. A stream without its end mark is cut short.
fn largest_in_stream(file: &File) -> io::Result<u64> {
    let mut dictionaries = 0u64;
    let mut largest = 0;
    let mut offset = 0;
    while let Some(message) = Message::at(file, offset)? {
        if message.is_dictionary {
            dictionaries = dictionaries.saturating_add(message.memory);
        } else {
            largest = largest.max(message.memory);
        }
        offset = message.end;
    }
    Ok(dictionaries.saturating_add(largest))
}

/// The same for a file, whose footer says where its messages are.
fn largest_in_file(mut file: &File) -> io::Result<u64> {
    let end = file.seek(SeekFrom::End(-10))?;
    let len =
        arrow_ipc::reader::read_footer_length(bytes_at(file, end)?).map_err(io::Error::other)?;
    let footer = description_at(file, end.saturating_sub(len as u64), len)?;
    let footer =
        arrow_ipc::root_as_footer(&footer).map_err(|cause| io::Error::other(cause.to_string()))?;
    let memory = |block: &arrow_ipc::Block| -> io::Result<u64> {
        let of_message =
            Message::at(file, block.offset() as u64)?.map_or(0, |message| message.memory);
        Ok(of_message.max(block.bodyLength() as u64).min(2 * MAX_BATCH))
    };
    let dictionaries: u64 =
        footer.dictionaries().into_iter().flatten().map(memory).sum::<io::Result<_>>()?;
    let batches: Vec<u64> =
        footer.recordBatches().into_iter().flatten().map(memory).collect::<io::Result<_>>()?;
    Ok(dictionaries + batches.into_iter().max().unwrap_or(0))
}

struct Message {
    /// Its body, as it is stored and decompressed.
    memory: u64,
    is_dictionary: bool,
    end: u64,
}

impl Message {
    /// None at the mark that ends a stream.
    fn at(file: &File, offset: u64) -> io::Result<Option<Self>> {
        // The length follows four bytes of ones.
        let len = u32::from_le_bytes(bytes_at(file, offset.saturating_add(4))?);
        if len == 0 {
            return Ok(None);
        }
        let description = description_at(file, offset + 8, len as usize)?;
        let message = arrow_ipc::root_as_message(&description)
            .map_err(|cause| io::Error::other(cause.to_string()))?;
        let body = offset + 8 + u64::from(len);
        let dictionary = message.header_as_dictionary_batch();
        let batch = message.header_as_record_batch().or_else(|| dictionary?.data());
        let mut memory = message.bodyLength() as u64;
        let compressed = batch.filter(|it| it.compression().is_some()).and_then(|it| it.buffers());
        for buffer in compressed.into_iter().flatten().filter(|buffer| buffer.length() > 0) {
            let len =
                i64::from_le_bytes(bytes_at(file, body.saturating_add(buffer.offset() as u64))?);
            memory = memory.saturating_add(len.max(0) as u64);
        }
        let end = body.saturating_add(message.bodyLength() as u64);
        Ok(Some(Self { memory, is_dictionary: dictionary.is_some(), end }))
    }
}

fn bytes_at<const N: usize>(file: &File, offset: u64) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}

fn description_at(file: &File, offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len.min(MAX_DESCRIPTION)];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}
