use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Failure;

/// A type that is written to disk, and that every later release must open.
pub trait Format: Serialize + DeserializeOwned {
    const KIND: &'static str;
    const VERSION: u64;

    /// The value with its kind and format version in front.
    fn labelled(&self) -> Labelled<&Self> {
        Labelled { kind: Self::KIND.into(), format_version: Self::VERSION, content: self }
    }

    /// Checks the version first, so that a newer file is not reported as a damaged one.
    fn open(json: &str, name: &str) -> Result<Self, Failure> {
        let kind = Self::KIND;
        let damaged = |cause: String| {
            Failure::new(format!("{name} is not a valid {kind}: {cause}")).hint("use the file as ccmctl wrote it")
        };
        let label: Label = serde_json::from_str(json).map_err(|error| damaged(error.to_string()))?;
        match label.format_version.as_u64() {
            _ if label.kind != kind => Err(damaged("it is of another kind".into())),
            None => Err(damaged("it has no formatVersion".into())),
            Some(version) if version > Self::VERSION => Err(Failure::new(format!(
                "{name} has format version {version}, and this ccmctl reads a {kind} up to version {}",
                Self::VERSION
            ))
            .hint("use the ccmctl release that wrote it, or a later one")),
            Some(_) => serde_json::from_str(json).map_err(|error| damaged(error.to_string())),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Label {
    kind: Value,
    format_version: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Labelled<T> {
    kind: String,
    format_version: u64,
    #[serde(flatten)]
    content: T,
}
