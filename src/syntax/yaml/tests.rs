use proptest::prelude::*;
use serde_json::json;

use super::*;

fn edits() -> [Edit; 3] {
    [
        Edit::Set("/c/1".into(), "--b=new".into()),
        Edit::Remove("/c/0".into()),
        Edit::Insert("/c/1".into(), "--z=added".into()),
    ]
}

#[test]
fn edits_keep_comments_quoting_and_line_ends() {
    for (before, after) in [
        (
            "# é\nc:\n- --a\n- --b=old  # why\n- --c=kept\nd: 1\n",
            "# é\nc:\n- --b=new  # why\n- --z=added\n- --c=kept\nd: 1\n",
        ),
        ("c:\r\n  - '--a'\r\n  - '--b=old'\r\nd: 1\r\n", "c:\r\n  - '--b=new'\r\n  - '--z=added'\r\nd: 1\r\n"),
        (r#"{"c": ["--a", "--b=old"], "d": 1}"#, r#"{"c": ["--b=new", "--z=added"], "d": 1}"#),
    ] {
        assert_eq!(edit(before, &edits()).unwrap(), after);
    }
}

#[test]
fn writes_strings_that_yaml_1_1_reads_as_strings() {
    let long = format!("--flag={}", "word ".repeat(40));
    let value = serde_json::json!({"a": ["on", "no", "0644"], "b": long.trim()});
    let text = write(&value).unwrap();
    assert!(text.starts_with("a:\n- \"on\"\n- \"no\"\n- \"0644\"\n"), "{text}");
    assert_eq!((document(&text).unwrap(), text.lines().count()), (value, 5));
}

#[test]
fn an_error_names_the_line_and_not_the_value() {
    for text in ["a: 1\nb: [hunter2\n", "a: 1\nb: !!int hunter2\n", "hunter2: 1\nhunter2: 2\n"] {
        let error = documents(text).unwrap_err();
        assert!(error.line.is_some() && !error.cause.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_text_is_reconciled_with_the_fewest_changes() {
    for (before, after) in [
        // An anchor whose users all want the change keeps them.
        ("a: &x\n  k: old # why\nb: *x\n", "a: &x\n  k: new # why\nb: *x\n"),
        ("a: &x\n  k: old\n  l: 1\nb: *x # same\n", "a: &x\n  l: 1\nb: # same\n  k: new\n  l: 1\n"),
        ("a:\n  v: &v [1]\n  w: 1\nb:\n  v: *v\n  w: 2\n", "a:\n  w: 1\nb:\n  w: 2\n"),
        ("a: &x {k: old}\nb: *x\nc: 1\n", "b: {k: old}\nc: 1\n"),
        ("a: &x {k: old, l: 1}\nb:\n  <<: *x\n", "a: &x {k: old, l: 1}\nb:\n  <<: *x\n  k: new\n"),
        ("a: &x {k: old, l: 1}\nb:\n  <<: *x\n", "a: &x {k: old, l: 1}\nb:\n  l: 1\n"),
        ("l:\n- name: a\n  value: b\n# kept\n- name: c\n  value: d\n", "l:\n# kept\n- name: c\n  value: new\n"),
        ("l:\n  - a: 1\n    b: 2\n", "l:\n  - b: 2\n"),
        ("a: 1\nb: 2", "a: 1"),
        ("a: 1\r\nb:\r\n", "a: 1\r\nb:\r\n  c: true\r\nd:\r\n- x\r\n"),
        ("a:\n  b: 1\nc: {d: 1, e: 2}\n", "a: {}\nc: {d: 1, f: [x]}\n"),
        (
            "\u{feff}---\na: | # script\n  one\n\n  two\n\n# z\nb: 1\n",
            "\u{feff}---\na: | # script\n  one\n\n   three\n\n# z\nb: 1\n",
        ),
    ] {
        assert_eq!(reconcile(before, &document(after).unwrap()).as_deref(), Ok(after));
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let word = prop::sample::select(vec!["a", "no", "--a=1", "--a=2", "é #x", "1", "", "a,b", "two\nlines\n"]);
    let leaf = prop_oneof![word.prop_map(Value::from), any::<bool>().prop_map(Value::from), Just(json!(7))];
    let nested = leaf.prop_recursive(3, 16, 3, |inner| {
        let map = prop::collection::btree_map("[a-c]|name", inner.clone(), 0..4).prop_map(|map| json!(map));
        prop_oneof![map, prop::collection::vec(inner, 0..4).prop_map(Value::from)]
    });
    nested.prop_map(|value| json!({"first": 1, "it": value, "last": 2}))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_becomes_any_other_and_its_neighbours_stay(old in any_value(), new in any_value(), is_json: bool) {
        let body = if is_json { format!("{old:#}\n") } else { write(&old).unwrap() };
        let before = format!("# head\n{body}# tail\n");
        let after = reconcile(&before, &new);
        prop_assert!(after.is_ok(), "{before}{new}");
        let after = after.unwrap();
        prop_assert_eq!(document(&after).unwrap(), new);
        prop_assert!(after.lines().take(2).eq(before.lines().take(2)));
        prop_assert!(after.lines().rev().take(2).eq(before.lines().rev().take(2)));
    }
}
