//! Makes the change between two configs in a third, which has settings of its own.

use super::Provider;
use std::collections::BTreeMap;

use super::Config;
use crate::flags::template;
use crate::syntax::SyntaxError;

/// By section, subsection and key. The order counts only among the values of one key.
fn settings(config: &Config) -> BTreeMap<[String; 3], Vec<String>> {
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for [section, subsection, key, value] in config.entries() {
        settings.entry([section.to_lowercase(), subsection, key.to_lowercase()]).or_default().push(value);
    }
    settings
}

/// Whatever their comments and their layout.
pub fn say_the_same(a: &str, b: &str) -> bool {
    let [first, second] = [a, b].map(|text| Config::parse(text).ok().map(|config| settings(&config)));
    a == b || (first.is_some() && first == second)
}

pub fn merged(live: &str, before: &str, after: &str) -> Result<String, SyntaxError> {
    if say_the_same(live, before) {
        return Ok(after.into());
    }
    match [Config::parse(live)?, Config::parse(before)?, Config::parse(after)?] {
        [
            Config::Tree { fields: live, .. },
            Config::Tree { fields: before, .. },
            Config::Tree { fields: after, .. },
        ] => {
            let fields = template::merge(&live.into(), &before.into(), &after.into());
            Ok(Config::json(fields.as_object().cloned().unwrap_or_default()).text().into())
        }
        [Config::Ini(mut live), before @ Config::Ini(_), after @ Config::Ini(_)] => {
            let (old, new) = (settings(&before), settings(&after));
            for name @ [section, subsection, key] in
                old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name))
            {
                let within = Some(subsection.as_str()).filter(|name| !name.is_empty());
                match new.get(name).map(Vec::as_slice) {
                    None => live.remove(|entry| entry.is(section, key) && entry.subsection.as_deref() == within)?,
                    Some([value]) => live.set(section, within, key, value)?,
                    Some(_) => return Err(SyntaxError::new(format!("{key} has several values"))),
                }
            }
            Ok(live.text().into())
        }
        _ => Err(SyntaxError::new("its syntax has changed")),
    }
}

/// The provider's scope keys that have another value in `new`.
pub fn changed_scope(provider: &dyn Provider, old: &Config, new: &Config) -> Vec<&'static str> {
    let values = |config: &Config, key: &str| {
        Vec::from_iter(
            config
                .entries()
                .into_iter()
                .filter(|[.., name, _]| name.eq_ignore_ascii_case(key))
                .map(|[.., value]| value),
        )
    };
    provider.info().scope_keys.iter().copied().filter(|key| values(old, key) != values(new, key)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_password_leaves_the_settings_for_volumes_alone() {
        let own = "[BlockStorage]\nignore-volume-az = true\n";
        let before = "[Global]\npassword = a\ntrust-id = t\n";
        let after = merged(&format!("{before}{own}"), before, "[Global]\npassword = b\n").unwrap();
        assert!(say_the_same(&after, &format!("{own}[global]\nPassword = \"b\"\n")), "{after}");
        assert!(!say_the_same("[a]\nb = 1\nb = 2\n", "[a]\nb = 2\nb = 1\n"));
    }
}
