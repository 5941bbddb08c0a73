//! What a `[[link]]` shows.

use std::ops::Range;

const PICTURES: [&str; 10] =
    ["jpg", "jpeg", "png", "svg", "gif", "tif", "tiff", "ogg", "ogv", "webm"];
const OPTIONS: [&str; 19] = [
    "サムネイル",
    "섬네일",
    "تصغير",
    "بندانگشتی",
    "ממוזער",
    "שמאל",
    "ימין",
    "thumb",
    "thumbnail",
    "frame",
    "framed",
    "frameless",
    "border",
    "left",
    "right",
    "center",
    "centre",
    "none",
    "upright",
];

/// A wiki's own words for the two namespaces, in lower case. The English ones work everywhere.
#[derive(Default)]
pub struct Namespaces {
    pub file: Option<String>,
    pub category: Option<String>,
}

impl Namespaces {
    /// The part of a link's inside that is shown.
    pub fn shown(&self, link: &str) -> Range<usize> {
        let (target, label) = link.split_once('|').unwrap_or((link, ""));
        let labelled = (!label.trim().is_empty()).then_some(target.len() + 1..link.len());
        let Some((prefix, name)) = target.split_once(':') else {
            return labelled.unwrap_or(0..target.len());
        };
        let space = prefix.trim().to_lowercase();
        let extension = name.trim_end().rsplit('.').next().unwrap_or_default();
        let is_picture = name.contains('.')
            && PICTURES.iter().any(|known| known.eq_ignore_ascii_case(extension));
        if space == "file"
            || space == "image"
            || self.file.as_ref() == Some(&space)
            || is_picture && !space.is_empty()
        {
            return caption(link);
        }
        // Languages and sister projects are written in lower case, and titles are not.
        let is_code = prefix.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let is_language = is_code
            && (matches!(prefix.split('-').next().map(str::len), Some(2 | 3))
                || prefix == "simple");
        if space == "category"
            || self.category.as_ref() == Some(&space)
            || is_language && labelled.is_none()
        {
            return 0..0;
        }
        let start = if is_code { target.rfind(':').map_or(0, |at| at + 1) } else { 0 };
        labelled.unwrap_or(start..target.len())
    }
}

/// The last parameter that is no option. In any language an option is a size, a `name=value`, or
/// one word in lower case.
fn caption(link: &str) -> Range<usize> {
    let is_option = |part: &str| {
        let first = part.split([' ', '=']).next().unwrap_or_default();
        let unit = part.trim_start_matches(|c: char| c.is_ascii_digit() || "x ".contains(c));
        let is_size = part.contains(|c: char| c.is_ascii_digit())
            && unit.chars().count() <= 4
            && unit.chars().all(|c| c.is_alphabetic() && !c.is_uppercase());
        // A script without case has no spaces either, and there only the length tells.
        let is_word =
            part.is_ascii() || part.starts_with(char::is_lowercase) || part.chars().count() <= 3;
        is_size
            || part[first.len()..].trim_start().starts_with('=')
            || part == first && !part.starts_with(char::is_uppercase) && is_word
            || OPTIONS.iter().any(|option| {
                option.eq_ignore_ascii_case(part.trim_end_matches(|c: char| !c.is_alphabetic()))
            })
    };
    let mut end = link.len();
    while let Some(bar) = link[..end].rfind('|') {
        if !is_option(link[bar + 1..end].trim()) {
            return bar + 1..end;
        }
        end = bar;
    }
    0..0
}
