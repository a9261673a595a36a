//! A migration's baseline and checkpoint as ConfigMaps, so that a colleague can go on from another machine.

use std::io::{self, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::Open;
use crate::model::{BalancerAddresses, Checkpoint, Failure, Format, LastingChoices, MANAGED_BY, Migration, ObjectRef};

/// A ConfigMap may hold 1 MiB, and etcd's own limit is 1.5 MiB.
const PART_BYTES: usize = 700 << 10;
const BASELINE: &str = "baseline.json.gz";
pub const LABEL: (&str, &str) = ("ccmctl/record", "migration");

/// The first part also holds the checkpoint. It is written last and deleted first, so it vouches for the others.
pub fn part(number: usize) -> ObjectRef {
    let first = Migration::record();
    if number == 1 { first } else { ObjectRef { name: format!("{}-{number}", first.name), ..first } }
}

/// In the order in which to write them.
pub fn objects(migration: &Migration) -> io::Result<Vec<(ObjectRef, Value)>> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(&serde_json::to_vec(&migration.labelled())?)?;
    let packed = packer.finish()?;
    let parts = packed.len().div_ceil(PART_BYTES).to_string();
    let object = |(index, bytes): (usize, &[u8])| {
        let name = part(index + 1);
        let content = json!({
            "apiVersion": "v1",
            "kind": name.kind,
            "metadata": {"name": name.name, "namespace": name.namespace, "labels": {MANAGED_BY.0: MANAGED_BY.1, LABEL.0: LABEL.1}},
            "data": {"migration": migration.id, "parts": parts, "choices": json!(migration.baseline.recorded.choices.lasting).to_string()},
            "binaryData": {BASELINE: BASE64.encode(bytes)},
        });
        (name, content)
    };
    Ok(packed.chunks(PART_BYTES).enumerate().map(object).rev().collect())
}

pub fn checkpoint_patch(checkpoint: &Checkpoint, choices: &LastingChoices) -> Value {
    json!({"data": {"checkpoint": json!(checkpoint).to_string(), "choices": json!(choices).to_string()}})
}

pub fn balancers_patch(balancers: &BalancerAddresses) -> Value {
    json!({"data": {"balancers": json!(balancers).to_string()}})
}

pub fn balancers(first: &Value) -> Option<BalancerAddresses> {
    serde_json::from_str(first["data"]["balancers"].as_str()?).ok()
}

pub fn choices(first: &Value) -> Option<LastingChoices> {
    serde_json::from_str(first["data"]["choices"].as_str()?).ok()
}

pub fn checkpoint(first: &Value) -> Option<Checkpoint> {
    serde_json::from_str(first["data"]["checkpoint"].as_str()?).ok()
}

pub fn count(first: &Value) -> usize {
    first["data"]["parts"].as_str().and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// `parts` are in order.
pub fn open(parts: &[Value]) -> Result<Open, Failure> {
    let unpack = || {
        let chunks = parts.iter().map(|part| BASE64.decode(part["binaryData"][BASELINE].as_str()?).ok());
        let (packed, mut text) = (chunks.collect::<Option<Vec<_>>>()?.concat(), String::new());
        GzDecoder::new(packed.as_slice()).read_to_string(&mut text).ok().map(|_| text)
    };
    let damaged = || {
        Failure::new(format!("{} is damaged", part(1)))
            .hint("delete it, and run ccmctl on the machine that has the migration's journal: that writes it anew")
    };
    let migration = Migration::open(&unpack().ok_or_else(damaged)?, &part(1).to_string())?;
    Ok(Open { migration, checkpoint: parts.first().and_then(checkpoint) })
}

#[cfg(test)]
mod tests {
    use ring::digest::{SHA256, digest};

    use super::*;
    use crate::model::{Node, recorded};

    #[test]
    fn five_thousand_nodes_fit_and_come_back_whole() {
        let mut snapshot = recorded::snapshot();
        let model = snapshot.nodes.items()[0].clone();
        // What differs from Node to Node does not compress.
        let noise = |number: usize, field: &str| BASE64.encode(digest(&SHA256, format!("{number}{field}").as_bytes()));
        let node = |number| Node {
            name: noise(number, "name"),
            uid: noise(number, "uid"),
            provider_id: Some(noise(number, "id")),
            boot_id: noise(number, "boot"),
            machine_id: noise(number, "machine"),
            ..model.clone()
        };
        *snapshot.nodes.edit() = (0..5000).map(node).collect();
        let migration = Migration::begin(jiff::Timestamp::UNIX_EPOCH, &snapshot, &snapshot.spec());
        let (names, mut parts): (Vec<_>, Vec<_>) = objects(&migration).unwrap().into_iter().rev().unzip();
        assert_eq!((names, count(&parts[0])), (vec![part(1), part(2)], 2));
        assert!(parts.iter().all(|part| part.to_string().len() < 1 << 20));
        assert!(open(&parts).unwrap().migration == migration);
        parts.pop();
        assert!(open(&parts).unwrap_err().message.contains("damaged"));
    }
}
