//! One reader for each kind of file. This is the one place that chooses among them, for a file inside a file too.

mod aks_engine;
mod cloud_config;
mod cluster_api;
mod documents;
mod kops;
mod kubeadm;
mod kubeone;
pub mod kubespray;
mod objects;
mod rke1;
mod rke2;
mod systemd;
mod talos;
mod terraform;
mod workloads;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::part::Part;
use super::reader::Reader;
use super::search;
use crate::release::VOLUME_PLUGINS;
use crate::syntax::kind::{self, Kind};
use crate::syntax::redact::pattern;
use crate::syntax::yaml::{Field, Snippet};
use crate::syntax::{comments, encoded, shell, text};

/// Returns whether a YAML or JSON document is of its kind.
type DocumentReader = fn(&mut Reader, &Part, Field) -> bool;

/// By the `--installer` that each is for. Several installers wrap kubeadm's documents, so that reader comes last.
const DOCUMENT_READERS: [(&str, DocumentReader); 9] = [
    ("talos", talos::read),
    ("rke2", rke2::read),
    ("rke1", rke1::read),
    ("kops", kops::read),
    ("cluster-api", cluster_api::read),
    ("kubeone", kubeone::read),
    ("", aks_engine::read),
    ("kubespray", kubespray::read),
    ("", kubeadm::read),
];
const DEEPEST: usize = 8;

/// Most files of a repository have none of these words, and are not parsed.
fn may_matter(text: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let volumes: Vec<_> =
            VOLUME_PLUGINS.iter().flat_map(|plugin| [plugin.field, plugin.name].map(regex::escape)).collect();
        pattern(&format!(
            r#"(?imx-u) cloud[-_]?(?:provider|controller|node-manager|volume) | kubelet | kubeadm | kube_ | k8s[-_]cluster
            | kube-(?:apiserver|controller|scheduler|proxy) | cluster\.x-k8s\.io | kops | CSIMigration | vlabs | configRef | fieldPath | PatchTransformer
            | kind"?:\ *"?(?:Node|\w*List|CSI|Secret|\w*Role|PersistentVolume\b|Kustomization|ccmctl) | LoadBalancer
            | ^(?:resources|bases|patches\w*|components): | autoscaler | karpenter | \.ecr\. | azurecr | gcr\.io | pkg\.dev
            | kubernetes\.io/(?:hostname|zone|region|instance-type) | subscriptionId | aadClient | tenantId | vcenter
            | "global" | ^\s*\[\s*(?:global|virtualcenter|kubernetes|provider) | {}"#,
            volumes.join("|")
        ))
    });
    WORDS.is_match(text)
}

pub fn read(reader: &mut Reader, part: &Part) {
    let is_named = reader.is_named && part.depth == 0;
    if !is_named && !may_matter(part.text) {
        return read_encoded(reader, part, |_| false);
    } else if part.depth > DEEPEST {
        return reader.gap(part.line_at(0), format!("files are nested more than {DEEPEST} deep here"), true);
    }
    let plain = reader.report_odd_spaces(part);
    let part = &part.section(0, plain.as_deref().unwrap_or(part.text));
    let outer_claims = std::mem::take(&mut reader.claimed);
    match kind::of(part.text) {
        Kind::Mime => {
            for body in kind::mime_bodies(part.text) {
                read(reader, &part.literal(body.start, &part.text[body], ""));
            }
        }
        Kind::Script if is_program_source(part.text) => {}
        Kind::Script => read_text(reader, part),
        Kind::Unit | Kind::EnvironmentFile => systemd::read(reader, part),
        Kind::Ini => {
            cloud_config::read(reader, part);
            kubespray::read_ini(reader, part);
            read_text(reader, part);
        }
        Kind::Terraform => {
            terraform::read(reader, part);
            read_text(reader, part);
        }
        Kind::Yaml => documents::read(reader, part),
    }
    reader.claimed = outer_claims;
}

fn is_program_source(script: &str) -> bool {
    let first = script.lines().next().unwrap_or_default();
    first.starts_with("#!") && ["python", "ruby", "node"].iter().any(|name| first.contains(name))
}

fn read_document(reader: &mut Reader, part: &Part, document: Field) -> bool {
    let chosen = reader.installer.map(|id| if id == "k3s" { "rke2" } else { id });
    let wanted = DOCUMENT_READERS.iter().filter(|(id, _)| id.is_empty() || chosen.is_none_or(|chosen| chosen == *id));
    wanted.into_iter().any(|(_, read)| read(reader, part, document))
}

/// A script, or any text that no reader knows: the files inside it, and then a search of the rest.
fn read_text(reader: &mut Reader, part: &Part) {
    let mut claimed = Claims::take(reader);
    for document in shell::here_documents(part.text) {
        let command = part.text[document.command.clone()].trim();
        read(reader, &part.literal(document.body.start, &document.text(part.text), command));
        claimed.0.push(document.body);
    }
    claimed.settle();
    let (code, mut quoted) = (comments::blank(part.text), Vec::new());
    for (span, text) in encoded::quoted_files(&code).filter(|(span, _)| !claimed.has(span.start)) {
        if may_matter(&text) {
            read(reader, &part.encoded(span.clone(), &text, words_around(part.text, &span)));
            quoted.push(span);
        }
    }
    claimed.0.extend(quoted);
    claimed.settle();
    read_rest(reader, part, &claimed);
}

fn words_around<'a>(text: &'a str, span: &Range<usize>) -> &'a str {
    text[text.ceil_char_boundary(span.start.saturating_sub(100))..span.start].rsplit('\n').next().unwrap_or_default()
}

/// The same for a document that could be parsed.
fn read_snippets(reader: &mut Reader, part: &Part, snippets: Vec<Snippet>) {
    let mut claimed = Claims::take(reader);
    let snippets: Vec<_> = snippets.into_iter().filter(|snippet| !claimed.has(snippet.span.start)).collect();
    for Snippet { text, span, is_literal, line_starts, context } in snippets {
        // A block's span starts at its first character.
        let text = if is_literal { text.trim_start_matches('\n') } else { &text };
        match is_literal {
            true => read(reader, &part.literal(span.start, text, &context)),
            false => read(reader, &part.joined(span.clone(), &line_starts, text, &context)),
        }
        claimed.0.push(span);
    }
    claimed.settle();
    read_rest(reader, part, &claimed);
}

fn read_rest(reader: &mut Reader, part: &Part, claimed: &Claims) {
    search::read(reader, part, |offset| claimed.has(offset));
    read_encoded(reader, part, |offset| claimed.has(offset));
}

fn read_encoded(reader: &mut Reader, part: &Part, is_claimed: impl Fn(usize) -> bool) {
    for (span, decoded) in encoded::find(part.text).filter(|(span, _)| !is_claimed(span.start)) {
        let before = words_around(part.text, &span);
        match decoded.ok().filter(|text| text.len() <= reader.budget && part.depth <= DEEPEST) {
            Some(_) if comments::start_in(before).is_some() && before.len() < 100 => {}
            Some(text) => {
                reader.budget -= text.len();
                let text = if text.contains('\r') { text::with_line_feeds(&text) } else { text };
                read(reader, &part.encoded(span, &text, before));
            }
            None => return reader.gap(part.line_at(span.start), "what is encoded here is too large to unpack", true),
        }
    }
}

/// Sorted ranges that do not overlap, once settled.
struct Claims(Vec<Range<usize>>);

impl Claims {
    fn take(reader: &mut Reader) -> Self {
        let mut claims = Self(std::mem::take(&mut reader.claimed));
        claims.settle();
        claims
    }

    fn settle(&mut self) {
        self.0.sort_by_key(|range| range.start);
        self.0.dedup_by(|later, earlier| {
            (later.start <= earlier.end).then(|| earlier.end = earlier.end.max(later.end)).is_some()
        });
    }

    fn has(&self, offset: usize) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
    }
}
