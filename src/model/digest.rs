//! SHA-256, and a form of JSON that gives equal documents equal digests.

use ring::digest::{SHA256, digest};
use serde::Serialize;

pub fn sha256(bytes: &[u8]) -> String {
    hex(digest(&SHA256, bytes).as_ref())
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Compact, with the keys of every object sorted. It sorts the text, as a tree of it takes five times the memory.
pub(super) fn sorted_json(value: &impl Serialize) -> Vec<u8> {
    let mut text = serde_json::to_vec(value).unwrap_or_default();
    // Where each member of an unfinished object begins, and for each open bracket how many of those came before it.
    let (mut starts, mut brackets, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => at += string_at(&text[at..]).len() + 1,
            b'{' | b'[' => {
                brackets.push(starts.len());
                starts.extend((byte == b'{').then_some(at + 1));
            }
            b',' if brackets.last().is_some_and(|first| *first < starts.len()) => starts.push(at + 1),
            b'}' | b']' => {
                let first = brackets.pop().unwrap_or_default();
                sort_members(&mut text[..at], &starts[first..]);
                starts.truncate(first);
            }
            _ => {}
        }
        at += 1;
    }
    text
}

/// What stands between the quotes with which the text begins.
fn string_at(text: &[u8]) -> &[u8] {
    let mut end = 1;
    while let Some(byte) = text.get(end).filter(|byte| **byte != b'"') {
        end += if *byte == b'\\' { 2 } else { 1 };
    }
    text.get(1..end).unwrap_or_default()
}

/// The last member ends the text.
fn sort_members(text: &mut [u8], starts: &[usize]) {
    if !starts.is_sorted_by_key(|start| string_at(&text[*start..])) {
        let ends = starts[1..].iter().map(|next| next - 1).chain([text.len()]);
        let mut members: Vec<_> = starts.iter().zip(ends).map(|(start, end)| &text[*start..end]).collect();
        members.sort_by_key(|member| string_at(member));
        let sorted = members.join(&b',');
        text[starts[0]..].copy_from_slice(&sorted);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_digest_is_sha_256() {
        assert_eq!(sha256(b"abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf =
            prop_oneof![any::<Option<i8>>().prop_map(Value::from), r#"[\[\]{},:"\\é]{0,4}"#.prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("[ab !,}]{0,2}", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn sorting_the_text_is_sorting_the_tree(mut value in any_json()) {
            let text = sorted_json(&value);
            value.sort_all_objects();
            prop_assert_eq!(String::from_utf8(text).unwrap(), value.to_string());
        }
    }
}
