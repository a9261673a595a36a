use std::io::{self, Write};

use ring::digest::{Context, SHA256, digest};
use serde::Serialize;

pub fn sha256(bytes: &[u8]) -> String {
    hex(digest(&SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first 12 digits of the SHA-256 of a value's JSON, which is never whole in memory.
pub(super) fn short_digest(value: &impl Serialize) -> String {
    let mut hasher = io::BufWriter::new(Hasher(Context::new(&SHA256)));
    // Neither can fail: every key is a string, and the hasher takes all.
    _ = (serde_json::to_writer(&mut hasher, value), hasher.flush());
    hex(&hasher.into_parts().0.0.finish().as_ref()[..6])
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
