//! What a person wants to see of a release or a sweep: the page `report.html`, and a sweep's ranking.

#[cfg_attr(not(feature = "reports"), path = "absent.rs")]
mod html;
pub mod ranking;

pub use self::html::{Page, Predictions};
