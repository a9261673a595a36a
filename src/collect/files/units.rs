//! Files that can only be one kubelet's are merged as systemd would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::reader::FROM_A_VARIABLE;
use super::reading::{Declared, File, Source};
use crate::collect::Input;
use crate::collect::input::LARGEST_CONFIG;
use crate::flags::{self, CLOUD_PROVIDER, Flags, HOSTNAME_OVERRIDE, origins};
use crate::model::{
    Component, Declaration, Fact, Finding, HOSTNAME_LABEL, Location, Origins, RuleId, Scope, Severity, Snapshot,
    Unknown,
};
use crate::release;
use crate::syntax::kind::{self, Kind};
use crate::syntax::redact::{pattern, scrub_args};
use crate::syntax::systemd::{self, Service};
use crate::syntax::{template, text};

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Two drop-ins with one number are more likely for two kinds of host.
fn rank(path: &str) -> &str {
    let number = base_name(path).split('-').next().filter(|number| number.parse::<u32>().is_ok());
    number.unwrap_or(base_name(path))
}

/// In a folder, one host's files lie together, or in a copy of its tree.
fn host_of(file: &File) -> &str {
    static INSIDE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"/(?:(?:etc|usr|lib|var/lib)/(?:systemd|lib|default|sysconfig|kubelet|kubernetes)/.*|(?:[^/]+\.d/)?[^/]*)$",
        )
    });
    INSIDE.find(&file.name).filter(|_| !file.is_named).map_or("", |inside| &file.name[..inside.start()])
}

/// The base names of the environment files that these units read.
pub fn environment_files<'a>(inputs: impl Iterator<Item = &'a Input>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for unit in inputs.filter(|input| systemd::is_unit(&input.text)) {
        let service = Service::merge([(unit.name.as_str(), unit.text.as_str())]);
        names.extend(service.environment_files().map(|path| base_name(path).to_string()));
    }
    names
}

/// The file as it is merged, if it has an assignment and no template chooses among its lines.
pub fn environment_file(input: Input) -> Option<Input> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m-u)^\w+="));
    let text = &input.text;
    let is_plain = text.len() <= LARGEST_CONFIG && ASSIGNMENT.is_match(text) && !template::has_control(text);
    is_plain.then(|| Input { text: template::hide_rendered(text).text, name: input.name.clone(), ..Input::default() })
}

/// Takes the kubelet's own declarations out of the files that it merges.
pub(super) fn add_units(snapshot: &mut Snapshot, files: &mut [File]) {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    for file in files.iter_mut().filter(|file| file.reading.unit.is_some()) {
        hosts.entry(host_of(file).to_string()).or_default().push(file);
    }
    for mut files in hosts.into_values() {
        let inputs: Vec<_> = files.iter_mut().filter_map(|file| file.reading.unit.take()).collect();
        let Some((kubelet, merged)) = merge(snapshot, &inputs) else { continue };
        for (file, input) in files.iter_mut().zip(&inputs).filter(|(file, _)| merged.contains(&file.name)) {
            let has_strays = ![Kind::Unit, Kind::EnvironmentFile].contains(&kind::of(&input.text));
            // A shell may read a line that systemd passes over, so an in-tree one is never dropped for that.
            let is_passed_over =
                (has_strays || !file.reading.findings.is_empty()) && kubelet.in_tree_provider().is_none();
            let is_merged =
                |one: &Declared| (one.source == Source::Unit || has_strays) && one.component == Component::Kubelet;
            file.reading.declared.retain(|one| !is_merged(one) || (is_passed_over && one.in_tree_provider().is_some()));
            file.reading.gaps.retain(|gap| gap.reason != FROM_A_VARIABLE || !kubelet.has_provider());
        }
        kubelet.add_to(snapshot);
    }
}

/// Also returns the names of the files that went into it.
fn merge(snapshot: &mut Snapshot, inputs: &[Input]) -> Option<(Declared, BTreeSet<String>)> {
    let is_kubelets = |input: &&Input| systemd::is_unit(&input.text) && input.text.to_lowercase().contains("kubelet");
    let mut units: Vec<_> = inputs.iter().filter(is_kubelets).collect();
    units.sort_by_key(|unit| (unit.name.ends_with(".conf"), base_name(&unit.name)));
    let is_ambiguous =
        units.windows(2).any(|pair| rank(&pair[0].name) == rank(&pair[1].name) || !pair[1].name.ends_with(".conf"));
    let service =
        Service::merge(units.iter().filter(|_| !is_ambiguous).map(|unit| (unit.name.as_str(), unit.text.as_str())));
    let given = |path: &str| {
        let mut found = inputs.iter().filter(|input| input.name == path || base_name(&input.name) == base_name(path));
        found.next().filter(|_| found.next().is_none())
    };
    // A file that was not given is not known to be empty, and is reported as such below.
    let mut arguments = service.command_line(|path| Some(given(path).map_or("", |input| &input.text))).ok()?;
    let program = arguments.iter().position(|argument| base_name(&argument.word) == Component::Kubelet.program())?;
    arguments.drain(..=program);
    arguments.iter_mut().for_each(|argument| {
        argument.path = given(&argument.path).map_or(argument.path.clone(), |input| input.name.clone())
    });
    let is_variable = |word: &str| template::has_placeholder(word) || word.contains('$');
    if arguments.iter().any(|argument| argument.word.contains(CLOUD_PROVIDER) && is_variable(&argument.word)) {
        return None;
    }
    arguments.retain(|argument| !template::has_placeholder(&argument.word));
    let args: Vec<_> = arguments.iter().map(|argument| argument.word.clone()).collect();
    // A template may well turn `ExecStart=kubelet ${ARGS}` into several words, so the search reads such a word.
    let inner = args.iter().filter(|word| word.contains(" --")).flat_map(|word| word.split(' '));
    let inner: Vec<_> = inner.map(String::from).collect();
    if origins::names(&Flags::of(&inner)).into_iter().any(|name| release::is_audited(Component::Kubelet, &name)) {
        return None;
    }
    let locate = |name: &str| {
        origins::among(&arguments, name, |path| Some(&inputs.iter().find(|input| input.name == path)?.text))
    };
    let mut found: Origins = origins::names(&Flags::of(&args))
        .into_iter()
        .filter(|name| release::is_audited(Component::Kubelet, name))
        .filter_map(|name| Some((name.clone(), locate(&name)?)))
        .collect();
    let first = Location { file: units.first()?.name.clone(), line: None };
    found.insert(String::new(), locate(CLOUD_PROVIDER).unwrap_or(first));
    let scope = if Flags::of(&args).has(CLOUD_PROVIDER) { Scope::Host } else { Scope::Part };
    let kubelet = Declared {
        component: Component::Kubelet,
        args: scrub_args(&args),
        origins: found,
        scope,
        minor: None,
        source: Source::Unit,
        node: String::new(),
        template: None,
    };

    for lost in flags::service::cancelled(&service, &args) {
        let location = given(&lost.path).map(|input| Location {
            file: input.name.clone(),
            line: text::lines_with(&input.text, lost.word.split('=').next().unwrap_or_default()).pop(),
        });
        let finding = Finding::new(RuleId::ShadowedFlags, Severity::Warning, &lost.path, flags::service::CANCELLED);
        snapshot.file_findings.push(finding.fix("set it in that environment file").at(location));
    }
    let missing = service.environment_files().filter(|path| given(path).is_none());
    let reason = "the kubelet's unit reads it, and it is not among the files given";
    snapshot.unread.extend(missing.map(|path| Unknown { subject: path.into(), reason: reason.into() }));
    let merged = units.into_iter().chain(service.environment_files().filter_map(given));
    Some((kubelet, merged.map(|input| input.name.clone()).collect()))
}

/// A file is a Node's if its --hostname-override says so, or if there is only one of each.
pub(super) fn give_nodes_their_kubelets(snapshot: &mut Snapshot) {
    let Fact::Known { value: nodes, .. } = &mut snapshot.nodes else { return };
    let is_kubelet = |found: &Declaration| found.component == Component::Kubelet && found.scope == Scope::Host;
    let is_only_pair = nodes.len() == 1 && snapshot.declarations.iter().filter(|found| is_kubelet(found)).count() == 1;
    let names = nodes.iter().enumerate().flat_map(|(index, node)| {
        node.labels.get(HOSTNAME_LABEL).into_iter().chain([&node.name]).map(move |name| (name.clone(), index))
    });
    let by_name: BTreeMap<_, _> = names.collect();
    snapshot.declarations.retain(|found| {
        let named = || by_name.get(Flags::of(&found.args).get(HOSTNAME_OVERRIDE)?).copied();
        let node = is_only_pair.then_some(0).or_else(named).map(|index| &mut nodes[index]);
        let Some(node) = node.filter(|node| is_kubelet(found) && node.kubelet_args.value().is_none()) else {
            return true;
        };
        node.kubelet_args = Fact::known(found.args.clone(), &found.place);
        let origins = snapshot.origins.remove(&format!("kubelet/{}", found.place));
        snapshot.origins.extend(origins.map(|origins| (format!("kubelet/{}", node.name), origins)));
        false
    });
}
