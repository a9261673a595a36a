//! Components that run in a container: static pods, and a control plane in DaemonSets or Deployments.

use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section, Word};
use crate::collect::files::reading::Source;
use crate::flags::{CLOUD_PROVIDER, COMPONENTS, Flags, pod};
use crate::model::Scope;
use crate::syntax::yaml::Field;
use crate::syntax::{argv, template};

pub fn has_variable_provider(args: &[String]) -> bool {
    Flags::of(args).get(CLOUD_PROVIDER).is_some_and(template::is_variable)
}

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or_default().split([':', '@']).next().unwrap_or_default()
}

/// Returns whether the object has such a container.
pub fn read(reader: &mut Reader, part: &Part, object: Field, source: Source) -> bool {
    let containers = ["spec/containers", "spec/template/spec/containers"].map(|path| object.at(path).items());
    containers.into_iter().flatten().fold(false, |any, container| read_container(reader, part, container, source) | any)
}

fn read_container(reader: &mut Reader, part: &Part, container: Field, source: Source) -> bool {
    let (line, fields) = (pod::command_line(container.value), [container.get("command"), container.get("args")]);
    let image = container.get("image").text().unwrap_or_default();
    let names = [line.first().map_or("", String::as_str), container.get("name").text().unwrap_or_default(), image]
        .map(base_name);
    let Some(component) = names.iter().find_map(|name| COMPONENTS.into_iter().find(|one| one.program() == *name))
    else {
        if names.iter().any(|name| name.contains("cloud-controller-manager")) {
            fields.into_iter().for_each(|field| reader.claim(field));
        }
        return false;
    };
    let (args, is_in_script) = argv::of_container(&line, |program| program == component.program());
    let items: Vec<_> = fields.into_iter().flat_map(Field::items).collect();
    // The search knows more of the shell, but a pod's flags must be those that the objects have.
    if is_in_script && (source != Source::Pod || !Flags::of(&args).has(CLOUD_PROVIDER)) {
        return source == Source::Pod;
    }
    let script = argv::script_index(&line).and_then(|index| items.get(index)).map(|script| script.span());
    let mut own_items = items.iter().skip(items.len().saturating_sub(args.len()));
    let mut offset_of = |word: &str| match &script {
        Some(span) if word.contains("cloud") => span.start + part.text[span.clone()].find(word).unwrap_or_default(),
        Some(span) => span.start,
        None => own_items.next().map_or(container.offset, |item| item.offset),
    };
    let words = args.into_iter().map(|text| Word { offset: offset_of(&text), text }).collect();
    let is_one_flag =
        |item: &&Field| is_in_script || item.text().is_some_and(|word| word.starts_with("--") && !word.contains(" --"));
    // Of two providers, a template may choose either.
    let providers = items.iter().filter(|item| item.value.to_string().contains(CLOUD_PROVIDER));
    if !template::has_statement(part.text) || providers.count() < 2 {
        items.iter().filter(is_one_flag).for_each(|item| reader.claim(*item));
    }
    reader.learn_version(image.rsplit_once(':').map(|(_, tag)| tag).filter(|_| base_name(image).contains("kube")));
    let section = Section::new(component, container, Scope::Part, words);
    reader.declare_from(source, part, section.whole_if_it_has_a_provider());
    true
}
