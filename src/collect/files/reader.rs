//! What every reader uses to say what it has found.

use std::ops::Range;

use super::part::Part;
use super::reading::{Declared, Gap, Reading, Source};
use crate::collect::Input;
use crate::flags::{CLOUD_PROVIDER, Flags, extra_args, origins};
use crate::installer::Template;
use crate::model::{Component, Failure, Finding, Location, Minor, Origins, RuleId, Scope, Severity};
use crate::release;
use crate::syntax::redact::scrub_args;
use crate::syntax::yaml::Field;
use crate::syntax::{template, text};

pub const FROM_A_VARIABLE: &str = "the provider comes from a variable; audit the rendered file";

/// It lasts for one outermost file.
pub struct Reader<'a> {
    pub input: &'a Input,
    pub is_named: bool,
    /// The ID of `--installer`, and the name of `--provider`.
    pub installer: Option<&'static str>,
    pub provider: Option<&'a str>,
    pub reading: Reading,
    /// Of the document in hand.
    pub minor: Option<Minor>,
    pub template: Option<Template>,
    /// What the readers have accounted for in the part in hand. The search looks at all the rest.
    pub claimed: Vec<Range<usize>>,
    /// How many more bytes encoded files may unpack to.
    pub budget: usize,
}

/// A word of a command line, and where in its part that is written.
#[derive(Clone)]
pub struct Word {
    pub text: String,
    pub offset: usize,
}

/// A component's section of a config.
pub struct Section {
    pub component: Component,
    pub offset: Option<usize>,
    pub scope: Scope,
    pub words: Vec<Word>,
}

impl Word {
    pub fn flag(name: &str, value: &str, offset: usize) -> Self {
        Self { text: format!("--{name}={value}"), offset }
    }
}

impl Section {
    pub fn new(component: Component, field: Field, scope: Scope, words: Vec<Word>) -> Self {
        Self { component, offset: field.exists().then_some(field.offset), scope, words }
    }

    /// Without a provider, it may only add to flags that are written elsewhere.
    pub fn whole_if_it_has_a_provider(self) -> Self {
        let args: Vec<_> = self.words.iter().map(|word| word.text.clone()).collect();
        Self { scope: if Flags::of(&args).has(CLOUD_PROVIDER) { Scope::Template } else { self.scope }, ..self }
    }
}

impl Reader<'_> {
    pub fn location(&self, line: usize) -> Location {
        Location { file: self.input.name.clone(), line: Some(line) }
    }

    pub fn claim(&mut self, field: Field) {
        self.claimed.push(field.span());
    }

    /// The flags under a key such as `extraArgs`.
    pub fn extra_args(&mut self, args: Field) -> Vec<Word> {
        let entries = args.entries().into_iter().map(|(key, value)| (Some(key), value));
        let items = args.items().into_iter().chain(args.text().map(|_| args)).map(|item| (None, item));
        let mut words = Vec::new();
        for (key, field) in entries.chain(items) {
            let text = extra_args::word(key, field.value);
            // Several flags in one string are the search's to find.
            let is_one_flag = !text.contains(" --") && !text.contains(['[', '"']);
            if is_one_flag && !template::has_placeholder(key.unwrap_or_default()) {
                self.claim(field);
            }
            words.push(Word { text, offset: field.offset });
        }
        words
    }

    /// A `featureGates` mapping, as flags.
    pub fn gates(&self, gates: Field) -> Vec<Word> {
        let is_on = |gate: Field| gate.value == true || gate.value == "true";
        let word =
            |(name, gate): (&str, Field)| Word::flag("feature-gates", &format!("{name}={}", is_on(gate)), gate.offset);
        gates.entries().into_iter().map(word).collect()
    }

    /// For an installer with one setting that gives a component its provider. It knows by itself that an API server
    /// takes no `external`.
    pub fn implied(&self, component: Component, provider: Option<&str>, offset: usize) -> Vec<Word> {
        let is_passed = |name: &&str| {
            component != Component::Scheduler && (component != Component::ApiServer || *name != "external")
        };
        provider.filter(is_passed).map(|name| Word::flag(CLOUD_PROVIDER, name, offset)).into_iter().collect()
    }

    pub fn declare(&mut self, part: &Part, section: Section) {
        self.declare_from(Source::Config, part, section);
    }

    pub fn declare_from(&mut self, source: Source, part: &Part, section: Section) {
        let Section { component, offset, mut scope, mut words } = section;
        for word in &mut words {
            // As in `--cloud-provider=NAME{% endif %}`.
            let start = template::literal_start(&word.text);
            if start.strip_prefix("--cloud-provider=").is_some_and(release::was_in_tree) {
                word.text.truncate(start.len());
            }
        }
        let args: Vec<_> = words.iter().map(|word| word.text.clone()).collect();
        let flags = Flags::of(&args);
        let provider_at = flags.position(CLOUD_PROVIDER).map(|index| words[index].offset);
        if let Some(at) = provider_at.filter(|_| flags.get(CLOUD_PROVIDER).is_some_and(template::is_variable)) {
            self.gap(part.line_at(at), FROM_A_VARIABLE, true);
            // An empty value comes last, and so cancels any other.
            words.push(Word::flag(CLOUD_PROVIDER, "", at));
            scope = Scope::Part;
        }
        words.retain(|word| !template::has_placeholder(&word.text));
        if words.is_empty() && (component != Component::Kubelet || scope != Scope::Template) {
            return;
        }
        let mut origins = Origins::new();
        for word in &words {
            let names = origins::names(&Flags::of(std::slice::from_ref(&word.text)));
            for name in names.into_iter().filter(|name| release::is_audited(component, name)) {
                origins.insert(name, self.location(part.line_at(word.offset)));
            }
        }
        let start = offset.or(provider_at).or(words.first().map(|word| word.offset)).unwrap_or_default();
        origins.insert(String::new(), self.location(part.line_at(start)));
        let args = scrub_args(&words.into_iter().map(|word| word.text).collect::<Vec<_>>());
        let (minor, template) = (self.minor, self.template.clone());
        let declared = Declared { component, args, origins, scope, minor, source, node: String::new(), template };
        declared.in_tree_provider().into_iter().for_each(|name| self.learn_cloud(name));
        self.reading.declared.push(declared);
    }

    pub fn learn_cloud(&mut self, name: &str) {
        if !["", "external"].contains(&name) && !template::is_variable(name) {
            self.reading.cloud.get_or_insert_with(|| name.to_lowercase());
        }
    }

    pub fn learn_version(&mut self, version: Option<&str>) {
        if let Some(minor) = version.and_then(|version| version.parse().ok()) {
            self.minor = Some(minor);
            self.reading.minor = self.reading.minor.into_iter().chain([minor]).min();
        }
    }

    /// A file that wraps another installer's documents is that of the outer one.
    pub fn recognise(&mut self, installer: &'static str) {
        self.reading.installer.get_or_insert(installer);
    }

    /// It defines a whole cluster. One that has no name is told from others by its file.
    pub fn define_cluster(&mut self, name: Option<&str>) {
        let name = name.filter(|name| !template::has_placeholder(name)).unwrap_or(&self.input.name);
        self.reading.identity.entry("cluster".into()).or_insert(name.into());
    }

    pub fn gap(&mut self, line: usize, reason: impl Into<String>, may_hide: bool) {
        let template = self.template.clone();
        self.reading.gaps.push(Gap { line: Some(line), reason: reason.into(), may_hide, template });
    }

    /// The file, or a part of it, could not be read as what it seems to be.
    pub fn fail(&mut self, failure: Failure, may_hide: bool) {
        if may_hide {
            let reason = failure.message.trim_start_matches(&format!("{}: ", self.input.name)).into();
            self.reading.gaps.push(Gap { line: None, reason, may_hide, template: None });
        }
        self.reading.failure.get_or_insert(failure);
    }

    pub fn report(&mut self, rule: RuleId, severity: Severity, line: usize, message: impl Into<String>, fix: &str) {
        let location = self.location(line);
        self.reading.findings.push(Finding::new(rule, severity, &location, message).fix(fix).at(Some(location)));
    }

    /// The real reader does not take the file as it was meant. One such finding a file is enough.
    pub fn report_form(&mut self, line: usize, problem: &str, fix: &str) {
        if !self.reading.findings.iter().any(|finding| finding.rule == RuleId::FileEncoding) {
            let message = format!("{problem}. ccmctl has read it anyway");
            let finding = Finding::new(RuleId::FileEncoding, Severity::Warning, &self.input.name, message).fix(fix);
            self.reading.findings.push(finding.at(Some(self.location(line))));
        }
    }

    pub fn report_mark(&mut self, part: &Part, real_reader: &str) {
        let oddity = match self.input.mark.filter(|_| part.depth == 0) {
            None => return,
            Some("UTF-8") => "starts with a byte order mark",
            Some(_) => "is saved as UTF-16",
        };
        let problem = format!("{oddity}, which {real_reader} does not read past");
        self.report_form(1, &problem, "save it as UTF-8 with no byte order mark");
    }

    /// Returns the text with plain spaces in their place.
    pub fn report_odd_spaces(&mut self, part: &Part) -> Option<String> {
        let (start, odd) = text::find_odd_space(part.text, "--")?;
        let problem = format!("has U+{:04X}, which looks like a space and does not part two flags", u32::from(odd));
        self.report_form(part.line_at(start), &problem, "type a plain space in its place");
        Some(part.text.replace(text::is_odd_space, " "))
    }
}
