//! An installer's config holds tokens, keys and whole cloud configs, under any name. So a diff shows a value only
//! where its place is known to hold no secret.

use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::redact::{MASK, is_secret_name, pattern, scrub};
use crate::syntax::systemd;

/// Keys and flags whose values are shown.
const PUBLIC: &str = "apiVersion|apiGroup|kind|name|namespace|path|hostPath|mountPath|pathType|readOnly|enabled|external|\
    kubernetesVersion|kubernetes_version|kube_version|version|clusterName|cluster_name|role|type|controllers|disable|\
    cloud-(?:provider|config)(?:-name|-config)?|cloudProvider|(?:external_)?cloud_provider|feature-gates|node-ip|node-labels|\
    hostname-override|enable-admission-plugins|image-credential-provider-[a-z-]+|defaultCacheDuration";

pub fn masked(file: &str) -> Vec<String> {
    let of_host = (systemd::is_unit(file).then(|| systemd::mask_unit(file)))
        .or_else(|| systemd::is_env_file(file).then(|| systemd::mask_env_file(file)));
    if let Some(masked) = of_host.filter(|masked| masked.lines().count() == file.lines().count()) {
        return masked.lines().map(String::from).collect();
    }
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(\s*(?:- +)*["']?([A-Za-z_][\w./-]{0,62})["']?:(?:\s+|$))(.*)$"#));
    static IS_PUBLIC: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^(?:{PUBLIC})$")));
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        let item = r"cloud-node(?:-lifecycle)?|service(?:lb)?|route|nodeipam|get-credentials|CSIMigration\w*=true";
        pattern(&format!(
            r#"^(?:|---|EOF|[|>][+-]?|\{{\}}|\[\]|[\]\[{{}}],?|[&*][\w-]+|["']?(?:true|false|{item}|(?:--)?(?:{PUBLIC})=\S+)["']?,?)$"#
        ))
    });
    static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:--)?\bcloud-(?:provider|config)(?:[= ]|: )[\w/.-]+"));
    let (mut named, mut parent) = (String::new(), String::new());
    // How deep the key is of a block that holds a secret.
    let mut secret_block = None;
    let mask = |line: &str| {
        let indent = line.len() - line.trim_start().len();
        secret_block = secret_block.filter(|depth| indent > *depth || line.trim().is_empty());
        if secret_block.is_some() {
            return format!("{}{MASK}", &line[..indent]);
        }
        // A comment can hold an old secret too.
        let (line, comment) = line.split_once(" #").map_or((line, ""), |(line, _)| (line, " # ..."));
        let line = line.trim_end();
        let (lead, key, value) = match ENTRY.captures(line) {
            Some(found) => (found[1].to_string(), found[2].to_string(), found[3].to_string()),
            None => {
                let value = line.trim_start().strip_prefix("- ").unwrap_or(line.trim_start());
                (line[..line.len() - value.len()].into(), String::new(), value.into())
            }
        };
        let earlier = std::mem::replace(
            &mut named,
            if key == "name" { value.trim_matches(['"', '\'']).into() } else { String::new() },
        );
        if value.starts_with(['|', '>']) && is_secret_name(&key) {
            secret_block = Some(indent);
        }
        let is_listed_in_public =
            key.is_empty() && lead.contains('-') && ["matchImages", "controllers"].contains(&parent.as_str());
        if !key.is_empty() {
            parent = key.clone();
        }
        let is_flat = !value.starts_with(['{', '[']) || value.starts_with("{{");
        let name = if key == "value" { &earlier } else { &key };
        // Under these names stands either a path or the config itself.
        let is_config = name.ends_with("-config") && !value.trim_start_matches(['"', '\'']).starts_with('/');
        let is_public = is_flat && IS_PUBLIC.is_match(name) && !is_config;
        match value.chars().next() {
            _ if is_public || is_listed_in_public || HARMLESS.is_match(&value) => scrub(line) + comment,
            Some('#') => format!("{lead}# ..."),
            _ => {
                FLAG.find_iter(&value).fold(format!("{lead}{MASK}"), |line, flag| format!("{line} {}", flag.as_str()))
                    + comment
            }
        }
    };
    file.lines().map(mask).collect()
}
