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

    fn is_kind_of(document: &Value) -> bool {
        document["kind"] == Self::KIND
    }

    /// Reads a large file without a tree of it in between. `None` if `open` has anything to say about it.
    fn open_quickly(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Label {
            kind: String,
            format_version: u64,
        }
        text.lines().take(2).any(|line| line.contains(Self::KIND)).then_some(())?;
        let label: Label = serde_json::from_str(text).ok()?;
        (label.kind == Self::KIND && label.format_version == Self::VERSION).then(|| serde_json::from_str(text).ok())?
    }

    /// Checks the version first, so that a newer file is not reported as a damaged one.
    fn open(document: Value, name: &str) -> Result<Self, Failure> {
        let kind = Self::KIND;
        let damaged = |cause: String| {
            Failure::new(format!("{name} is not a valid {kind}: {cause}")).hint("use the file as ccmctl wrote it")
        };
        match document["formatVersion"].as_u64() {
            _ if !Self::is_kind_of(&document) => Err(damaged("it is of another kind".into())),
            None => Err(damaged("it has no formatVersion".into())),
            Some(version) if version > Self::VERSION => Err(Failure::new(format!(
                "{name} has format version {version}, and this ccmctl reads a {kind} up to version {}",
                Self::VERSION
            ))
            .hint("use the ccmctl release that wrote it, or a later one")),
            Some(_) => serde_json::from_value(document).map_err(|error| damaged(error.to_string())),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Labelled<T> {
    kind: String,
    format_version: u64,
    #[serde(flatten)]
    content: T,
}
