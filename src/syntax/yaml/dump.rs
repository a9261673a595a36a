//! A large list as kubectl prints it, cut into its items. Parsed whole, it would take tens of times its size.

/// Each item's text, with the number of lines before it. `None` for a text in any other form.
pub fn items(text: &str) -> Option<Vec<(usize, &str)>> {
    let is_json = text.starts_with('{');
    let (opening, start, inside) =
        if is_json { ("    \"items\": [", "        {", "        ") } else { ("items:", "- ", " ") };
    let (mut starts, mut offset, mut end, mut is_open) = (Vec::new(), 0, None, false);
    for (number, line) in text.split_inclusive('\n').enumerate() {
        match is_open {
            _ if line.starts_with("---") && number > 0 => return None,
            // A second list follows.
            false if line.trim_end() == opening && end.is_some() => return None,
            false => is_open = line.trim_end() == opening,
            true if line.starts_with(start) => starts.push((number, offset)),
            true if line.starts_with(inside) || line.starts_with('#') || line.trim().is_empty() => {}
            true => (is_open, end) = (false, Some(offset)),
        }
        offset += line.len();
    }
    // kubectl writes the list's kind after its items, so a text that ends in them was cut short.
    let ends = starts.iter().skip(1).map(|(_, at)| *at).chain([end?]);
    let items = starts.iter().zip(ends).map(|((number, from), to)| {
        (*number, text[*from..to].trim_end_matches(|c: char| is_json && (c == ',' || c.is_whitespace())))
    });
    Some(items.collect::<Vec<_>>())
        .filter(|items| !items.is_empty() && text[end.unwrap_or_default()..].contains("List"))
}
