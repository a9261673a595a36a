//! Which files define, use and patch a Cluster API template, by themselves or through kustomize.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::kustomize;
use super::templates::{KINDS, SUFFIX, Template, each_reference, is_its};
use crate::syntax::template;

/// One file's part in all that.
#[derive(Default)]
pub struct Links {
    defines: BTreeSet<Template>,
    uses: BTreeSet<Template>,
    includes: Vec<kustomize::Include>,
    selectors: Vec<Value>,
}

impl Links {
    pub fn add(&mut self, document: &Value) {
        self.defines.extend(Template::defined_by(document));
        if is_its(document) || document[0]["op"].is_string() {
            each_reference(&mut document.clone(), &mut |template, _| _ = self.uses.insert(template));
        }
        self.selectors.extend(kustomize::other_selectors(document));
        self.includes.extend(kustomize::includes(document));
    }

    /// A name under a reference, in a document that could not be parsed.
    pub fn add_unparsed_use(&mut self, name: &str) {
        self.uses.extend(KINDS.iter().filter_map(|kind| Template::named(kind, &name.trim_matches(['"', '\'']).into())));
    }

    pub fn is_empty(&self) -> bool {
        self.defines.is_empty() && self.uses.is_empty() && self.includes.is_empty() && self.selectors.is_empty()
    }

    /// Whether it selects the template by name in a way that no rewrite follows, and has no twin for the copy.
    fn misses_copy_of(&self, template: &Template) -> bool {
        let is_selected =
            |template: &Template| self.selectors.iter().any(|selector| kustomize::selects(selector, template));
        is_selected(template) && !is_selected(&template.copy())
    }
}

/// Files go by their index.
pub struct Graph<'a> {
    files: Vec<(PathBuf, &'a Links)>,
    /// For each kustomization, itself and all that it is built from.
    builds: Vec<BTreeSet<usize>>,
    builds_of: BTreeMap<usize, Vec<usize>>,
    definitions: BTreeMap<&'a Template, Vec<usize>>,
    /// Each with whether a `target` selects what it patches.
    patches: BTreeMap<usize, bool>,
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            part => plain.push(part),
        }
        plain
    })
}

impl<'a> Graph<'a> {
    pub fn of<'p>(files: impl Iterator<Item = (&'p Path, &'a Links)>) -> Self {
        let files: Vec<_> = files.map(|(path, links)| (without_dots(path), links)).collect();
        let (mut definitions, mut by_path) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (index, (path, links)) in files.iter().enumerate() {
            links.defines.iter().for_each(|template| definitions.entry(template).or_default().push(index));
            let is_kustomization = path.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("kustomization"));
            by_path.insert(path.parent().filter(|_| is_kustomization).unwrap_or(path), index);
        }
        let included = |index: usize| {
            let (folder, by_path) = (files[index].0.parent().unwrap_or(Path::new("")), &by_path);
            let includes = files[index].1.includes.iter();
            includes.filter_map(move |include| {
                Some((*by_path.get(without_dots(&folder.join(&include.path)).as_path())?, include))
            })
        };
        let (mut builds, mut builds_of, mut patches) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for index in (0..files.len()).filter(|index| !definitions.is_empty() && !files[*index].1.includes.is_empty()) {
            let (mut build, mut pending) = (BTreeSet::from([index]), vec![index]);
            while let Some(next) = pending.pop() {
                pending.extend(included(next).map(|(file, _)| file).filter(|file| build.insert(*file)));
            }
            let own_patches = included(index).filter(|(_, include)| include.is_patch);
            patches.extend(own_patches.map(|(file, include)| (file, include.has_target)));
            build.iter().for_each(|file| builds_of.entry(*file).or_default().push(builds.len()));
            builds.push(build);
        }
        Self { files, builds, builds_of, definitions, patches }
    }

    pub fn patches(&self) -> BTreeSet<usize> {
        self.patches.keys().copied().collect()
    }

    /// The files that would go on selecting only the old one of a template that is copied.
    pub fn left_behind(&self, followers: &BTreeMap<usize, BTreeSet<Template>>) -> Vec<&Path> {
        let templates: BTreeSet<_> = followers.values().flatten().collect();
        let files =
            self.files.iter().filter(|(_, links)| templates.iter().any(|template| links.misses_copy_of(template)));
        files.map(|(path, _)| path.as_path()).collect()
    }

    pub fn is_targeted_patch(&self, file: usize) -> bool {
        self.patches.get(&file) == Some(&true)
    }

    fn built_with(&self, file: usize) -> impl Iterator<Item = usize> {
        self.builds_of.get(&file).into_iter().flatten().flat_map(|build| self.builds[*build].iter().copied())
    }

    /// Where the template is that a file means: in its builds, or else in itself, or else in the nearest folder.
    fn resolve(&self, file: usize, template: &Template) -> BTreeSet<usize> {
        let defines_it = |other: &usize| self.files[*other].1.defines.contains(template);
        let own: BTreeSet<_> = self.built_with(file).chain([file]).filter(defines_it).collect();
        if !own.is_empty() || !self.files[file].1.uses.contains(template) {
            return own;
        }
        let nearness =
            |other: &usize| self.files[*other].0.iter().zip(&self.files[file].0).take_while(|(a, b)| a == b).count();
        let all = self.definitions.get(template).map_or(&[][..], Vec::as_slice);
        let nearest = all.iter().map(nearness).max();
        all.iter().copied().filter(|other| Some(nearness(other)) == nearest).collect()
    }

    /// Templates that have their copy beside them, and that nothing uses: they are kept only as the way back.
    pub fn superseded(&self) -> BTreeSet<(usize, Template)> {
        let mut found = BTreeSet::new();
        for (index, (_, links)) in self.files.iter().enumerate() {
            let copied = links.defines.iter().filter(|one| links.defines.contains(&one.copy()));
            found.extend(copied.map(|one| (index, one.clone())));
        }
        let has_copy: BTreeSet<_> = found.iter().map(|(_, template)| template.clone()).collect();
        for (index, (_, links)) in self.files.iter().enumerate() {
            // A name that a template or a `namePrefix` makes up may be that of any template near it.
            let undefined = links.uses.iter().filter(|used| !self.definitions.contains_key(used));
            for used in undefined.filter(|used| !used.name.ends_with(SUFFIX)) {
                let is_near = |file: usize| {
                    self.files[file].0.parent() == self.files[index].0.parent()
                        || self.built_with(index).any(|other| other == file)
                };
                let may_be_it =
                    |template: &Template| used.name.contains(&template.name) || template::has_placeholder(&used.name);
                found.retain(|(file, template)| template.kind != used.kind || !may_be_it(template) || !is_near(*file));
            }
            for template in links.uses.intersection(&has_copy) {
                self.resolve(index, template).into_iter().for_each(|file| _ = found.remove(&(file, template.clone())));
            }
        }
        found
    }

    /// Given the templates that files have copied, those that each file must follow. A patch of a copy needs the
    /// copy in its base, and every other patch of that base must then reach the copy too.
    pub fn followers(&self, copied: BTreeSet<(usize, Template)>) -> BTreeMap<usize, BTreeSet<Template>> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (index, (_, links)) in self.files.iter().enumerate() {
            for template in links.uses.iter().filter(|template| self.definitions.contains_key(template)) {
                self.resolve(index, template)
                    .into_iter()
                    .for_each(|file| users.entry((file, template)).or_default().push(index));
            }
        }
        let (mut followed, mut pending) = (BTreeMap::<_, BTreeSet<_>>::new(), Vec::from_iter(copied));
        let mut done = BTreeSet::new();
        while let Some((file, template)) = pending.pop() {
            if !done.insert((file, template.clone())) {
                continue;
            }
            let kustomizations = self.built_with(file).filter(|other| !self.files[*other].1.includes.is_empty());
            let its_users = users.get(&(file, &template)).into_iter().flatten().copied();
            for follower in its_users.chain(kustomizations).chain([file]) {
                followed.entry(follower).or_default().insert(template.clone());
            }
            for other in self.built_with(file).filter(|other| !self.is_targeted_patch(*other)) {
                // After a `namePrefix`, a patch may go by the longer name.
                let is_prefixed = |one: &Template| {
                    one.name.ends_with(&template.name)
                        && self.resolve(other, one).iter().all(|it| self.patches.contains_key(it))
                };
                let defined = self.files[other].1.defines.iter();
                let same = defined.filter(|one| one.kind == template.kind && (**one == template || is_prefixed(one)));
                pending.extend(same.map(|one| (other, one.clone())));
            }
        }
        followed
    }
}
