//! Text from the cluster or a file must not act on the terminal.

pub fn inert(text: &str) -> String {
    let is_reordering = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let safe = |c: char| match c {
        '\n' => ' ',
        '\t' => c,
        _ if c.is_control() || is_reordering(c) => '\u{fffd}',
        _ => c,
    };
    text.chars().map(safe).collect()
}
