//! Where each node of a document is written.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

pub struct Node {
    /// Without its anchor and tag. A block scalar's is its lines, from the first one's first character.
    pub span: Range<usize>,
    /// The parser's number for it.
    pub anchor: Option<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Scalar { text: String, style: ScalarStyle },
    Alias(usize),
    Map { is_flow: bool, entries: Vec<(Node, Node)> },
    List { is_flow: bool, items: Vec<Node> },
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// This node and all below it, in the order of the text.
    pub fn walk(&self) -> Vec<&Self> {
        let below: Vec<_> = match &self.shape {
            Shape::Map { entries, .. } => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Shape::List { items, .. } => items.iter().collect(),
            _ => Vec::new(),
        };
        [self].into_iter().chain(below.into_iter().flat_map(Self::walk)).collect()
    }
}

/// The first document that is not empty.
pub fn parse(text: &str) -> Option<Node> {
    let mut open: Vec<(Node, Vec<Node>)> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let mut span = span.byte_range()?;
        let node = |span, anchor: usize, shape| Node { span, anchor: (anchor > 0).then_some(anchor), shape };
        let whole = match event {
            Event::Scalar(value, style, anchor, _) => {
                span.end = span.start + text.get(span.clone())?.trim_end().len();
                node(span, anchor, Shape::Scalar { text: value.into(), style })
            }
            Event::Alias(anchor) => node(span, 0, Shape::Alias(anchor)),
            Event::MappingStart(style, anchor, _) => {
                let shape = Shape::Map { is_flow: style == StructureStyle::Flow, entries: Vec::new() };
                open.push((node(span, anchor, shape), Vec::new()));
                continue;
            }
            Event::SequenceStart(style, anchor, _) => {
                let shape = Shape::List { is_flow: style == StructureStyle::Flow, items: Vec::new() };
                open.push((node(span, anchor, shape), Vec::new()));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let (parent, children) = open.pop()?;
                close(parent, children, span.end)
            }
            _ => continue,
        };
        match open.last_mut() {
            Some((_, children)) => children.push(whole),
            None if whole.span.is_empty() => {}
            None => return Some(whole),
        }
    }
    None
}

/// A block ends with its last child. The parser's own end lies past the comments that follow.
fn close(mut parent: Node, children: Vec<Node>, end: usize) -> Node {
    let is_flow = matches!(parent.shape, Shape::Map { is_flow: true, .. } | Shape::List { is_flow: true, .. });
    parent.span.end = children.last().filter(|_| !is_flow).map_or(end, |last| last.span.end);
    let mut children = children.into_iter();
    match &mut parent.shape {
        Shape::Map { entries, .. } => entries.extend(std::iter::from_fn(|| children.next().zip(children.next()))),
        Shape::List { items, .. } => items.extend(children),
        _ => {}
    }
    parent
}
