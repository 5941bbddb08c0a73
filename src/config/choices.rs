//! The schemas of the enums that a pipeline chooses from. They have the names that serde takes, aliases too.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use serde_json::json;

/// The keyword that has a choice's names without their aliases.
pub const USUAL_NAMES: &str = "examples";

macro_rules! choices {
    ($($choice:ty,)*) => {$(
        impl JsonSchema for $choice {
            fn schema_name() -> Cow<'static, str> {
                stringify!($choice).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                schema_of_choice::<Self>()
            }
        }
    )*};
}

choices! {
    crate::input::corpus::DecimalMark,
    crate::input::corpus::Format,
    crate::input::corpus::Oversize,
    crate::input::vectors::Format,
    crate::models::Precision,
    crate::models::tfidf::Idf,
    crate::models::tfidf::Norm,
    crate::models::tfidf::Tf,
    crate::models::weighting::Weighting,
    crate::scoring::regressors::svr::Kernel,
    crate::text::Form,
    crate::text::Rules,
    crate::text::pos::Pos,
    crate::text::cleaning::Rule,
    crate::train::corpus::documents::Unit,
    crate::train::word2vec::Architecture,
}

fn schema_of_choice<T: Serialize + DeserializeOwned>() -> Schema {
    let choose = |name| T::deserialize(StrDeserializer::new(name));
    let names = choose("").err().map_or(&[][..], |Variants(names)| names);
    let is_usual = |&name: &&'static str| choose(name).is_ok_and(|choice| json!(choice) == name);
    let usual = Vec::from_iter(names.iter().copied().filter(is_usual));
    json_schema!({ "type": "string", "enum": names, USUAL_NAMES: usual })
}

/// The error of an unknown variant, which has the names that the enum would have taken.
#[derive(Debug)]
struct Variants(&'static [&'static str]);

impl fmt::Display for Variants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected one of {:?}", self.0)
    }
}

impl std::error::Error for Variants {}

impl de::Error for Variants {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}
