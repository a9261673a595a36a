//! From the in-tree INI to the CCM's YAML.

use serde_json::{Value, json};

use super::csi;
use super::vcenter::{self, GLOBAL, SECTION, VCenter};
use crate::model::{RuleId, Severity};
use crate::provider::config::{Config, Fields};
use crate::provider::conversion::{Conversion, Fate, Source};
use crate::provider::key::{Holds, Key, Variable};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::{Document, Entry};

pub const KEYS: &[Key] = &[
    Key::of(Holds::Account, GLOBAL, "user"),
    Key::secret(GLOBAL, "password"),
    Key::text(
        GLOBAL,
        "server ca-file thumbprint datacenter datacenters datastore secret-name secret-namespace ip-family",
    ),
    Key::number(GLOBAL, "port soap-roundtrip-count"),
    // For the CSI driver.
    Key::text(GLOBAL, "cluster-id migration-datastore-url"),
    Key::boolean(GLOBAL, "insecure-flag secret-not-managed"),
    Key::of(Holds::PerHost, GLOBAL, "working-dir vm-name vm-uuid"),
    Key::of(Holds::Account, SECTION, "user"),
    Key::secret(SECTION, "password"),
    Key::text(SECTION, "datacenters thumbprint ca-file ip-family"),
    Key::number(SECTION, "port soap-roundtrip-count"),
    Key::text("Workspace", "server datacenter folder default-datastore resourcepool-path"),
    Key::text("Disk", "scsicontrollertype"),
    Key::text("Network", "public-network"),
    Key::text("Labels", "zone region"),
    Key::text(
        "Nodes",
        "internal-network-subnet-cidr external-network-subnet-cidr internal-vm-network-name external-vm-network-name",
    ),
    Key::text("Nodes", "exclude-internal-network-subnet-cidr exclude-external-network-subnet-cidr"),
    // The CCM's YAML.
    Key::text(GLOBAL, "caFile secretName secretNamespace secretsDirectory ipFamily soapRoundtripCount insecureFlag"),
    Key::secret("vcenter", "user password"),
    Key::text(
        "vcenter",
        "server port datacenters thumbprint caFile secretName secretNamespace ipFamily soapRoundtripCount insecureFlag",
    ),
    Key::text(
        "nodes",
        "internalNetworkSubnetCidr externalNetworkSubnetCidr internalVmNetworkName externalVmNetworkName",
    ),
    Key::text("nodes", "excludeInternalNetworkSubnetCidr excludeExternalNetworkSubnetCidr"),
];

pub const VARIABLES: &[Variable] = &[
    (GLOBAL, "server", &["VSPHERE_SERVER", "VSPHERE_VCENTER"]),
    (GLOBAL, "user", &["VSPHERE_USER", "GOVC_USERNAME"]),
    (GLOBAL, "password", &["VSPHERE_PASSWORD", "GOVC_PASSWORD"]),
];

pub fn convert(source: &Source) -> Result<Conversion, SyntaxError> {
    if Config::parse(source.text)?.ini().is_none() {
        return already_converted(source);
    }
    let (mut conversion, _) = Conversion::of_ini(source, KEYS)?;
    let old = conversion.config.clone();
    // Sections that hold only defaults count too, and `old` may have lost a header with its unknown keys.
    let whole = Document::parse(source.text)?;
    let vcenters = vcenter::all(&whole, source);
    let has_sections = !whole.subsections(SECTION).is_empty();
    conversion.account_for_all(|entry| fate(entry, &whole, has_sections));
    check(&mut conversion, &vcenters, &whole, source);
    if vcenters.iter().any(|one| one.ip_families.is_some_and(|families| families.contains(','))) {
        // With two families and without this, the CCM exits.
        conversion.needs.env.insert("ENABLE_ALPHA_DUAL_STACK".into(), "true".into());
    }
    conversion.csi = Some(csi::config(&vcenters, &whole, source)?);

    let mut fields = Fields::new();
    fields.insert("vcenter".into(), vcenters.iter().map(|one| (one.server.to_string(), entry_of(one))).collect());
    for entry in
        old.entries().iter().filter(|entry| ["labels", "nodes"].contains(&entry.section.to_lowercase().as_str()))
    {
        fields.entry(entry.section.to_lowercase()).or_insert(json!({}))[camel_case(&entry.key)] = json!(entry.value);
    }
    Ok(conversion.ending_in(Config::yaml(fields)))
}

fn already_converted(source: &Source) -> Result<Conversion, SyntaxError> {
    let mut conversion = Conversion::of_tree(source, KEYS)?;
    // `--set` spells sections and keys as the INI form does.
    for (section, fields) in std::mem::take(&mut conversion.config) {
        let spelt = |(key, value): (String, Value)| (if key.contains('-') { camel_case(&key) } else { key }, value);
        match (section.to_lowercase(), fields) {
            (name, Value::Object(fields)) if ["labels", "nodes"].contains(&name.as_str()) => {
                conversion.config.insert(name, fields.into_iter().map(spelt).collect())
            }
            (_, fields) => conversion.config.insert(section, fields),
        };
    }
    let config = Config::json(conversion.config.clone());
    for [.., path] in config.entries().iter().filter(|[_, _, key, _]| key == "caFile") {
        conversion.mount("caFile", path.trim_matches('"'));
    }
    Ok(conversion.finish(source, Config::yaml))
}

fn entry_of(vcenter: &VCenter) -> Value {
    let list = |text: Option<&str>| {
        text.map(|text| {
            text.split(',').map(|item| item.trim().to_string()).filter(|item| !item.is_empty()).collect::<Vec<_>>()
        })
    };
    let number = |text: Option<&str>| text.and_then(|text| text.parse::<u32>().ok());
    let mut entry = json!({});
    // A merge patch leaves out what is null.
    json_patch::merge(
        &mut entry,
        &json!({
            "server": vcenter.server,
            "port": number(vcenter.port).unwrap_or(443),
            "user": vcenter.user,
            "password": vcenter.password,
            "insecureFlag": vcenter.is_insecure,
            "caFile": vcenter.ca_file,
            "thumbprint": vcenter.thumbprint,
            "datacenters": list(vcenter.datacenters),
            "soapRoundtripCount": number(vcenter.round_trips),
            "ipFamily": list(vcenter.ip_families),
        }),
    );
    entry
}

fn camel_case(key: &str) -> String {
    let key = key.to_lowercase();
    let mut words = key.split('-');
    let first = words.next().unwrap_or_default().to_string();
    words.fold(first, |name, word| {
        name + &word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
    })
}

fn fate(entry: &Entry, config: &Document, has_sections: bool) -> Fate {
    let (section, key) = (entry.section.to_lowercase(), entry.key.to_lowercase());
    let dropped = |reason: &str| Fate::Dropped(reason.into());
    match (section.as_str(), key.as_str()) {
        ("labels" | "nodes", _) => Fate::Renamed(format!("{section}.{}", camel_case(&key))),
        ("global", "server" | "thumbprint") if has_sections => {
            dropped("with VirtualCenter sections, the in-tree provider ignores it and the CCM would not")
        }
        ("global", "datacenters") if !has_sections && config.value(GLOBAL, "datacenter").is_some() => {
            dropped("with no VirtualCenter section, the in-tree provider reads only datacenter")
        }
        ("global", "datacenter") if has_sections && config.value(GLOBAL, "datacenters").is_some() => {
            dropped("datacenters takes its place")
        }
        ("global", "datacenter") => Fate::Renamed("vcenter.*.datacenters".into()),
        ("global", "secret-name" | "secret-namespace" | "secret-not-managed") => {
            dropped("the credentials are in the CCM's own config, which is a Secret")
        }
        ("global", "vm-name" | "vm-uuid") => dropped("the CCM finds each machine by its Node"),
        ("global", "datastore") | ("workspace", "default-datastore") => {
            dropped("the CSI driver needs the datastore's URL instead")
        }
        ("global", "cluster-id" | "migration-datastore-url") => Fate::Moved("the CSI driver's config".into()),
        ("network", _) => dropped("the CCM picks addresses by its nodes settings"),
        ("global", "working-dir") | ("workspace" | "disk", _) => dropped("only the in-tree volume plugin reads it"),
        ("global" | "virtualcenter", _)
            if key.chars().all(char::is_alphabetic) && !PLAIN_KEYS.contains(&key.as_str()) =>
        {
            dropped("it is a key of the YAML form")
        }
        _ => Fate::Renamed(format!("vcenter.{}.{}", entry.subsection.as_deref().unwrap_or("*"), camel_case(&key))),
    }
}

/// The one-word keys that both forms have.
const PLAIN_KEYS: [&str; 6] = ["server", "user", "password", "port", "datacenters", "thumbprint"];

fn check(conversion: &mut Conversion<Document>, vcenters: &[VCenter], config: &Document, source: &Source) {
    let lacks = |part: fn(&VCenter) -> bool| vcenters.is_empty() || vcenters.iter().any(part);
    let parts = [
        ("server", vcenters.is_empty()),
        ("user", lacks(|one| one.user.is_none())),
        ("password", lacks(|one| one.password.is_none())),
    ];
    let missing: Vec<_> = parts.into_iter().filter_map(|(key, is_missing)| is_missing.then_some(key)).collect();
    match vcenter::secret_reference(config).filter(|_| !vcenters.is_empty()) {
        Some(secret) if !missing.is_empty() => {
            conversion.lack_secret(Severity::Blocker, "secret-name", &secret, source)
        }
        Some(secret) if source.secret.value().is_none() => {
            conversion.lack_secret(Severity::Warning, "secret-name", &secret, source)
        }
        Some(_) => {}
        None if missing.is_empty() => conversion.report(
            RuleId::ConfigCredentials,
            Severity::Info,
            "password",
            "the credentials are inline, and the CCM's config has them too",
            "keep that config in a Secret, as the generated manifests do, never in a ConfigMap",
        ),
        None => conversion.lack(&missing, VARIABLES),
    }
    if vcenters.iter().filter_map(|one| one.user).any(|user| user.contains('\\')) {
        conversion.report(
            RuleId::ConfigCredentials,
            Severity::Warning,
            "user",
            "the user name has a backslash, which is easily lost between one file format and the next",
            "write it as user@domain",
        );
    }
    if config.is_on(GLOBAL, "insecure-flag") {
        conversion.warn_of_unchecked_tls("insecure-flag");
    }
    let files: std::collections::BTreeSet<_> = vcenters.iter().filter_map(|one| one.ca_file).collect();
    files.into_iter().for_each(|path| conversion.mount("ca-file", path));
    if let Some(key) = [(GLOBAL, "working-dir"), ("Workspace", "folder")]
        .into_iter()
        .find_map(|(section, key)| config.value(section, key).map(|_| key))
    {
        conversion.report(
            RuleId::ConfigScope,
            Severity::Info,
            key,
            format!(
                "the CCM searches whole datacenters, not only {key}. It deletes a Node that is not \
                 Ready and whose machine is in none of them"
            ),
            "see that datacenters names every datacenter that has a node",
        );
    }
    if config.value("Network", "public-network").is_some() {
        conversion.report(
            RuleId::NodeAddresses,
            Severity::Info,
            "public-network",
            "public-network means nothing to the CCM",
            "on machines with several networks, choose one with --set Nodes.internal-vm-network-name=NAME and \
             --set Nodes.external-vm-network-name=NAME",
        );
    }
}
