use std::io::{self, Write};

use ring::digest::{Context, SHA256, digest};
use serde::Serialize;

pub fn sha256(bytes: &[u8]) -> String {
    hex(digest(&SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// The first 12 digits of [`digest_of`].
pub(super) fn short_digest(value: &impl Serialize) -> String {
    digest_of(value)[..12].into()
}

/// The SHA-256 of a value's JSON, which is never whole in memory.
pub(super) fn digest_of(value: &impl Serialize) -> String {
    let mut hasher = io::BufWriter::new(Hasher(Context::new(&SHA256)));
    // Neither can fail: every key is a string, and the hasher takes all.
    _ = (serde_json::to_writer(&mut hasher, value), hasher.flush());
    hex(hasher.into_parts().0.0.finish().as_ref())
}

struct Hasher(Context);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
