//! Writes small files in the formats that are read, and reads one.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::support::*;

/// Runs `tokens` on a file of this name.
pub fn tokens_of(name: &str, contents: impl AsRef<[u8]>, flags: &str) -> Ran {
    let project = Project::empty();
    project.write(name, contents);
    project.run(&format!("tokens {name} {flags}"))
}

pub fn tokens(contents: impl AsRef<[u8]>, flags: &str) -> Ran {
    tokens_of("input", contents, flags)
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        let method =
            [zip::CompressionMethod::Deflated, zip::CompressionMethod::Bzip2][name.len() % 2];
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method))
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn strings(values: impl Into<StringArray>) -> ArrayRef {
    Arc::new(values.into())
}

pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// With Brotli, in row groups of 100.
pub fn parquet(rows: &RecordBatch) -> Vec<u8> {
    let properties =
        WriterProperties::builder().set_compression(Compression::BROTLI(Default::default()));
    let properties = properties.set_max_row_group_row_count(Some(100)).build();
    let mut file =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties)).unwrap();
    file.write(rows).unwrap();
    file.into_inner().unwrap()
}

/// As Hugging Face's `save_to_disk` writes it, in batches of 100.
pub fn arrow_stream(rows: &RecordBatch) -> Vec<u8> {
    let mut stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &rows.schema()).unwrap();
    for start in (0..rows.num_rows()).step_by(100) {
        stream.write(&rows.slice(start, 100.min(rows.num_rows() - start))).unwrap();
    }
    stream.into_inner().unwrap()
}

pub fn feather(rows: &RecordBatch) -> Vec<u8> {
    let options = arrow_ipc::writer::IpcWriteOptions::default();
    let options =
        options.try_with_compression(Some(arrow_ipc::CompressionType::LZ4_FRAME)).unwrap();
    let mut file =
        arrow_ipc::writer::FileWriter::try_new_with_options(Vec::new(), &rows.schema(), options)
            .unwrap();
    file.write(rows).unwrap();
    file.into_inner().unwrap()
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn deflated(members: &[(String, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(&**name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub type Sheets<'a> = [(&'a str, Vec<Vec<&'a str>>)];

/// Each table starts at B2. A cell that is a number is stored as one.
pub fn xlsx(sheets: &Sheets) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut members = vec![("[Content_Types].xml".to_owned(), "<Types/>".to_owned())];
    let mut names = String::new();
    let mut relations = String::new();
    for ((name, rows), id) in sheets.iter().zip(1..) {
        let cell = |text: &str, place: String| match text.parse::<f64>() {
            Ok(_) => format!(r#"<c r="{place}"><v>{text}</v></c>"#),
            _ => format!(r#"<c r="{place}" t="inlineStr"><is><t>{}</t></is></c>"#, escaped(text)),
        };
        let row = |(cells, number): (&Vec<&str>, usize)| {
            let cells = cells
                .iter()
                .zip('B'..)
                .map(|(text, column)| cell(text, format!("{column}{number}")));
            format!(r#"<row r="{number}">{}</row>"#, String::from_iter(cells))
        };
        let rows = String::from_iter(rows.iter().zip(2..).map(row));
        members.push((
            format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
        names += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        relations += &format!(
            r#"<Relationship Id="r{id}" Type="{RELATION}/worksheet" Target="worksheets/{id}.xml"/>"#
        );
    }
    let root = format!(
        r#"<Relationship Id="r" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/>"#
    );
    members.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{RELATION}"><sheets>{names}</sheets></workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels".into(),
            format!("<Relationships>{relations}</Relationships>"),
        ),
    ]);
    deflated(&members)
}

/// Each table is padded to the sheet's whole size, as LibreOffice pads it.
pub fn ods(sheets: &Sheets) -> Vec<u8> {
    const PADDING: &str = r#"<table:table-cell table:number-columns-repeated="1000"/>"#;
    let cell = |text: &&str| {
        format!("<table:table-cell><text:p>{}</text:p></table:table-cell>", escaped(text))
    };
    let row = |cells: &Vec<&str>| {
        format!(
            "<table:table-row>{}{PADDING}</table:table-row>",
            String::from_iter(cells.iter().map(cell))
        )
    };
    let rest = format!(
        r#"<table:table-row table:number-rows-repeated="1040000">{PADDING}</table:table-row>"#
    );
    let table = |(name, rows): &(&str, Vec<Vec<&str>>)| {
        format!(
            r#"<table:table table:name="{name}">{}{rest}</table:table>"#,
            String::from_iter(rows.iter().map(row))
        )
    };
    ods_of(&String::from_iter(sheets.iter().map(table)))
}

pub fn ods_of(tables: &str) -> Vec<u8> {
    deflated(&[
        ("mimetype".into(), "application/vnd.oasis.opendocument.spreadsheet".into()),
        ("content.xml".into(), format!("<office:body>{tables}</office:body>")),
    ])
}

pub fn docx(body: &str) -> Vec<u8> {
    deflated(&[
        ("[Content_Types].xml".into(), "<Types/>".into()),
        ("word/document.xml".into(), format!("<w:document><w:body>{body}</w:body></w:document>")),
        ("docProps/core.xml".into(), "<cp:core><dc:title>A title</dc:title></cp:core>".into()),
    ])
}

/// One record of WARC. Its type and its other headers come as lines.
pub fn warc(headers: &str, block: impl AsRef<[u8]>) -> Vec<u8> {
    let block = block.as_ref();
    let head = format!("WARC/1.0\nWARC-Type: {headers}\nContent-Length: {}\n\n", block.len());
    [head.replace('\n', "\r\n").as_bytes(), block, b"\r\n\r\n"].concat()
}

/// A message in quoted-printable.
pub fn message(id: usize, text: &str) -> String {
    let byte = |byte: u8| {
        if byte == b' ' || byte.is_ascii_lowercase() {
            char::from(byte).into()
        } else {
            format!("={byte:02X}")
        }
    };
    format!(
        "From: Ann <ann@example.org>\nSubject: =?utf-8?q?Caf=C3=A9?=\nDate: Mon, 2 Mar 2026 12:00:00 +0200\n\
         Message-ID: <{id}@example.org>\nX-Queue: billing\nContent-Type: text/plain; charset=utf-8\n\
         Content-Transfer-Encoding: quoted-printable\n\n{}\n",
        String::from_iter(text.bytes().map(byte))
    )
}

pub const MBOX_LINE: &str = "From ann@example.org Mon Mar  2 12:00:00 2026\n";
