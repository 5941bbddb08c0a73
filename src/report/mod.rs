//! What a person wants to see of a release or a sweep: the page `report.html`, a sweep's ranking, and the
//! prevalence of topics.

#[cfg_attr(not(feature = "reports"), path = "absent.rs")]
mod html;
pub mod prevalence;
pub mod ranking;
pub mod table;

pub use self::html::{Page, Predictions};
