//! A page of HTML is one record: its prose, and its title as a field.

use serde_json::json;

use super::{Conversion, Request, whole_text};
use crate::input::encoding;
use crate::input::stream::Stream;
use crate::run::error::Result;
use crate::text::html::Page;

pub fn open(stream: Stream, request: &Request) -> Result<Conversion> {
    Ok(whole_text(stream, request, encoding::declared_by_html, |html| {
        let Page { title, text } = Page::parse(html);
        json!({ "text": text, "title": title })
    }))
}
