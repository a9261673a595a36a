use serde::{Deserialize, Serialize};

/// Something that ccmctl tried to learn. What could not be read is never taken for absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fact<T> {
    Known { value: T, origin: String },
    Absent,
    Unknown { reason: String },
}

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self::unknown("not in the files given")
    }
}

impl<T> Fact<T> {
    pub fn known(value: T, origin: impl Into<String>) -> Self {
        Self::Known { value, origin: origin.into() }
    }

    pub fn unknown(reason: impl ToString) -> Self {
        Self::Unknown { reason: reason.to_string() }
    }

    /// The outcome of a read that may find nothing.
    pub fn from_read(read: Result<Option<T>, impl ToString>, origin: impl Into<String>) -> Self {
        match read {
            Ok(Some(value)) => Self::known(value, origin),
            Ok(None) => Self::Absent,
            Err(error) => Self::unknown(error),
        }
    }

    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Known { value, .. } => Some(value),
            _ => None,
        }
    }

    pub fn origin(&self) -> Option<&str> {
        match self {
            Self::Known { origin, .. } => Some(origin),
            _ => None,
        }
    }

    pub fn unknown_reason(&self) -> Option<&str> {
        match self {
            Self::Unknown { reason } => Some(reason),
            _ => None,
        }
    }

    /// Takes `other`'s place unless `other` is unknown.
    pub fn update(&mut self, other: Self) {
        if other.unknown_reason().is_none() {
            *self = other;
        }
    }
}

impl<T> Fact<Vec<T>> {
    /// The items that are known. Whether the list could be read is reported apart, by the audit.
    pub fn items(&self) -> &[T] {
        self.value().map_or(&[], Vec::as_slice)
    }

    /// Adds items, which makes the list known.
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>, origin: &str) {
        match self {
            Self::Known { value, .. } => value.extend(items),
            _ => *self = Self::known(items.into_iter().collect(), origin),
        }
    }
}
