use crate::model::{Kind, Minor, ObjectRef, RuleId, Severity};
use crate::provider::conversion::{Conversion, CsiConfig, Fate, Source};
use crate::provider::key::{Key, Variable};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::{Document, Entry};

const GLOBAL: &str = "Global";
const BALANCER: &str = "LoadBalancer";
const NETWORKING: &str = "Networking";
const STORAGE: &str = "BlockStorage";

pub const KEYS: &[Key] = &[
    Key::text(GLOBAL, "auth-url username user-id region tenant-id tenant-name domain-id domain-name ca-file"),
    Key::text(GLOBAL, "secret-name secret-namespace kubeconfig-path"),
    Key::secret(GLOBAL, "password trust-id trustee-password application-credential-secret token"),
    Key::text(
        GLOBAL,
        "clouds-file cloud tenant-domain-id tenant-domain-name user-domain-id user-domain-name trustee-id",
    ),
    Key::text(
        GLOBAL,
        "application-credential-id application-credential-name cert-file key-file tls-insecure os-endpoint-type",
    ),
    Key::boolean(GLOBAL, "use-clouds"),
    Key::text(BALANCER, "lb-provider lb-version subnet-id floating-network-id lb-method"),
    Key::text(BALANCER, "monitor-delay monitor-timeout monitor-max-retries monitor-max-retries-down"),
    Key::text(
        BALANCER,
        "floating-subnet-id floating-subnet floating-subnet-tags network-id member-subnet-id flavor-id",
    ),
    Key::text(
        BALANCER,
        "availability-zone default-tls-container-ref ingress-hostname-suffix max-shared-lb \
         container-store node-selector",
    ),
    Key::boolean(BALANCER, "use-octavia create-monitor manage-security-groups internal-lb cascade-delete enabled"),
    Key::boolean(BALANCER, "enable-ingress-hostname provider-requires-serial-api-calls"),
    Key::text("LoadBalancerClass", "floating-network-id floating-subnet-id floating-subnet floating-subnet-tags"),
    Key::text("LoadBalancerClass", "network-id subnet-id member-subnet-id"),
    Key::text(STORAGE, "bs-version node-volume-attach-limit"),
    Key::boolean(STORAGE, "trust-device-path ignore-volume-az rescan-on-resize ignore-volume-microversion"),
    Key::text("Route", "router-id"),
    Key::text("Metadata", "search-order request-timeout"),
    Key::text(NETWORKING, "public-network-name internal-network-name address-sort-order"),
    Key::boolean(NETWORKING, "ipv6-support-disabled"),
];

/// The in-tree provider takes all but the password from its environment where the file has no value. The CCM does not.
pub const VARIABLES: &[Variable] = &[
    (GLOBAL, "auth-url", &["OS_AUTH_URL"]),
    (GLOBAL, "username", &["OS_USERNAME"]),
    (GLOBAL, "user-id", &["OS_USER_ID"]),
    (GLOBAL, "password", &["OS_PASSWORD"]),
    (GLOBAL, "region", &["OS_REGION_NAME"]),
    (GLOBAL, "trust-id", &["OS_TRUST_ID"]),
    (GLOBAL, "tenant-id", &["OS_TENANT_ID", "OS_PROJECT_ID"]),
    (GLOBAL, "tenant-name", &["OS_TENANT_NAME", "OS_PROJECT_NAME"]),
    (GLOBAL, "domain-id", &["OS_DOMAIN_ID", "OS_USER_DOMAIN_ID"]),
    (GLOBAL, "domain-name", &["OS_DOMAIN_NAME", "OS_USER_DOMAIN_NAME"]),
];

/// All that the in-tree provider reads of the section. From 1.25 it passes over other keys.
const IN_TREE_BALANCER_KEYS: Key = Key::text(
    BALANCER,
    "lb-version use-octavia subnet-id floating-network-id lb-method lb-provider create-monitor monitor-delay \
     monitor-timeout monitor-max-retries manage-security-groups",
);
const SECRET_KEY: &str = "clouds.conf";
const CAN_DISABLE_BALANCERS: Minor = Minor(24);
const MANAGES_GROUPS: Minor = Minor(24);
const OCTAVIA_ONLY: Minor = Minor(26);

pub fn secret_reference(config: &Document) -> Option<ObjectRef> {
    Some(Kind::Secret.within(config.value(GLOBAL, "secret-namespace")?, config.value(GLOBAL, "secret-name")?))
}

pub fn convert(source: &Source) -> Result<Conversion, SyntaxError> {
    let (mut conversion, old) = Conversion::of_ini(source, KEYS)?;
    credentials(&mut conversion, &old, source)?;
    scope(&mut conversion, source)?;
    let effective = conversion.config.clone();
    conversion.needs.region = effective.value(GLOBAL, "region").map(String::from);
    conversion.needs.supports_routes = effective.value("Route", "router-id").is_some();
    for key in ["ca-file", "cert-file", "key-file", "clouds-file"] {
        effective.value(GLOBAL, key).into_iter().for_each(|path| conversion.mount(key, path));
    }
    load_balancers(&mut conversion, &effective, source)?;
    report_dormant_keys(&mut conversion, &effective, source);
    storage(&mut conversion, effective.clone())?;
    if effective.get(NETWORKING, "public-network-name").is_none() {
        let reason = "in-tree, addresses on a network named public are external";
        conversion.write(NETWORKING, None, "public-network-name", "public", reason)?;
    }
    Ok(conversion.finish())
}

fn credentials(conversion: &mut Conversion<Document>, old: &Document, source: &Source) -> Result<(), SyntaxError> {
    let reference = secret_reference(old);
    let overlay = reference.as_ref().and_then(|secret| Some((secret, source.secret.value()?.get(SECRET_KEY)?)));
    if let Some((secret, text)) = overlay {
        let overlay =
            Document::parse(text).map_err(|error| SyntaxError::new(format!("{SECRET_KEY} of {secret}: {error}")))?;
        for entry in overlay.entries().iter().filter(|entry| Key::find(KEYS, entry).is_some()) {
            let value = entry.value.as_deref().unwrap_or("true");
            conversion.write(
                &entry.section,
                entry.subsection.as_deref(),
                &entry.key,
                value,
                &format!("it came from {secret}"),
            )?;
        }
    }
    for (section, key, names) in VARIABLES {
        let found = names.iter().find_map(|name| source.env.get_key_value(name));
        if let Some((variable, value)) = found.filter(|_| conversion.config.get(section, key).is_none()) {
            conversion.write(
                section,
                None,
                key,
                value,
                &format!("it came from {variable}, which the CCM does not read"),
            )?;
        }
    }
    let has = |key: &str| conversion.config.value(GLOBAL, key).is_some();
    let has_secret = ["password", "application-credential-secret", "token", "trustee-password"].into_iter().any(has);
    let mut missing: Vec<_> = [("auth-url", has("auth-url")), ("password", has_secret)]
        .into_iter()
        .filter_map(|(key, has_it)| (!has_it).then_some(key))
        .collect();
    missing.retain(|_| !old.is_on(GLOBAL, "use-clouds"));
    match reference.as_ref().filter(|_| overlay.is_none()) {
        Some(secret) if missing.is_empty() => conversion.lack_secret(Severity::Warning, "secret-name", secret, source),
        Some(secret) => conversion.lack_secret(Severity::Blocker, "secret-name", secret, source),
        None => conversion.lack(&missing, VARIABLES),
    }
    for key in ["secret-name", "secret-namespace", "kubeconfig-path"] {
        conversion.take_out(GLOBAL, key, Fate::Dropped("the CCM reads credentials only from its config".into()))?;
    }
    Ok(())
}

/// In-tree, a trust is the only scope, and with a trust or no project the domain is the user's. The CCM would take it
/// for a scope, which Keystone or its client refuses.
fn scope(conversion: &mut Conversion<Document>, source: &Source) -> Result<(), SyntaxError> {
    let old = conversion.config.clone();
    let has = |key: &str| old.value(GLOBAL, key).is_some();
    let is_unscoped = !has("tenant-id") && !has("tenant-name") && !old.is_on(GLOBAL, "use-clouds") && !source.is_of_ccm;
    if !has("trust-id") && !is_unscoped {
        return Ok(());
    }
    for key in ["tenant-id", "tenant-name"].into_iter().filter(|_| has("trust-id")) {
        conversion.take_out(
            GLOBAL,
            key,
            Fate::Dropped("the trust is the scope, and the CCM would ask for both".into()),
        )?;
    }
    for (key, new) in [("domain-id", "user-domain-id"), ("domain-name", "user-domain-name")] {
        if let Some(value) = old.value(GLOBAL, key) {
            conversion.write(GLOBAL, None, new, value, "with a trust or no project, the domain is the user's alone")?;
        }
        conversion.take_out(GLOBAL, key, Fate::Renamed(new.into()))?;
    }
    Ok(())
}

fn report_dormant_keys(conversion: &mut Conversion<Document>, old: &Document, source: &Source) {
    let is_dormant = |entry: &&Entry| {
        let is_balancers = entry.section.eq_ignore_ascii_case(BALANCER) && !entry.is(BALANCER, "enabled");
        let is_public = entry.is(NETWORKING, "public-network-name") && entry.value.as_deref() == Some("public");
        let is_networks = entry.section.eq_ignore_ascii_case(NETWORKING) && !is_public;
        (is_networks || is_balancers) && !IN_TREE_BALANCER_KEYS.is(&entry.section, &entry.key) && !is_zero(entry)
    };
    for entry in old.entries().iter().filter(|_| !source.is_of_ccm).filter(is_dormant) {
        let message = format!("the in-tree provider does not read {}, and the CCM does", entry.key);
        conversion.report(
            RuleId::ConfigChangedDefault,
            Severity::Warning,
            &entry.key,
            message,
            "remove it, unless it is meant",
        );
    }
}

/// The in-tree provider does not read `enabled`.
pub fn turns_running_balancers_off(config: &Document) -> bool {
    setting(config, "enabled") == Some(false) && !is_all_zero(config)
}

pub fn makes_all_internal(config: &Document) -> bool {
    config.is_on(BALANCER, "internal-lb")
}

pub fn manages_groups(config: &Document) -> bool {
    config.is_on(BALANCER, "manage-security-groups")
}

pub fn reports_ipv6(config: &Document) -> bool {
    !config.is_on(NETWORKING, "ipv6-support-disabled")
}

/// Of a converted config.
pub fn has_balancers(config: &Document) -> bool {
    setting(config, "enabled").unwrap_or(!is_all_zero(config))
}

/// Of a converted config.
pub fn uses_neutron(config: &Document) -> bool {
    setting(config, "use-octavia") == Some(false)
}

pub fn creates_monitors(config: &Document) -> bool {
    config.is_on(BALANCER, "create-monitor")
}

fn setting(config: &Document, key: &str) -> Option<bool> {
    config.get(BALANCER, key)?.as_bool()
}

fn storage(conversion: &mut Conversion<Document>, mut config: Document) -> Result<(), SyntaxError> {
    const OBSOLETE: [&str; 2] = ["bs-version", "trust-device-path"];
    for entry in config.entries().iter().filter(|entry| entry.section.eq_ignore_ascii_case(STORAGE)) {
        let fate = match OBSOLETE.iter().any(|key| entry.is(STORAGE, key)) {
            true => Fate::Dropped("neither the CCM nor the CSI driver reads it".into()),
            false => Fate::Moved("the Cinder CSI driver's config".into()),
        };
        conversion.take_out(STORAGE, &entry.key, fate)?;
    }
    config.remove(|entry| {
        let is_read = [GLOBAL, STORAGE, "Metadata"].iter().any(|section| entry.section.eq_ignore_ascii_case(section));
        !is_read || OBSOLETE.iter().any(|key| entry.is(STORAGE, key))
    })?;
    let placement =
        vec!["The driver's own manifests read it from the key cloud.conf of the Secret cloud-config.".into()];
    conversion.csi = Some(CsiConfig { config, datastore_url: None, placement, notes: Vec::new() });
    Ok(())
}

/// In-tree, balancers are off when each value of the section is Go's zero value.
fn is_all_zero(config: &Document) -> bool {
    config.entries().iter().filter(|entry| IN_TREE_BALANCER_KEYS.is(&entry.section, &entry.key)).all(is_zero)
}

fn is_zero(entry: &Entry) -> bool {
    entry.as_bool() == Some(false) || matches!(entry.value.as_deref(), Some("" | "0s"))
}

/// In-tree, an empty method is round robin. In the CCM it wipes that default out, and no pool can be made.
fn drop_empty_method(conversion: &mut Conversion<Document>, old: &Document) -> Result<(), SyntaxError> {
    let is_empty = old.get(BALANCER, "lb-method").is_some_and(|entry| entry.value.as_deref() == Some(""));
    if is_empty {
        conversion.take_out(
            BALANCER,
            "lb-method",
            Fate::Dropped("the CCM takes an empty value for no method".into()),
        )?;
    }
    Ok(())
}

fn load_balancers(conversion: &mut Conversion<Document>, old: &Document, source: &Source) -> Result<(), SyntaxError> {
    const DEFAULT: RuleId = RuleId::ConfigChangedDefault;
    let setting = |key| setting(old, key);
    if source.is_of_ccm && setting("use-octavia") != Some(false) {
        return Ok(());
    }
    drop_empty_method(conversion, old)?;
    if setting("enabled").is_none() && !source.is_of_ccm && is_all_zero(old) {
        if source.minor >= CAN_DISABLE_BALANCERS {
            return conversion.write(
                BALANCER,
                None,
                "enabled",
                "false",
                "in-tree, a section with no value turns load balancers off",
            );
        }
        let message = "load balancers were off, and this CCM cannot turn them off";
        conversion.report(
            DEFAULT,
            Severity::Warning,
            "",
            message,
            "leave service out of the CCM's controllers, or each LoadBalancer Service gets a balancer",
        );
    } else if setting("enabled") == Some(false) {
        return Ok(());
    } else if setting("use-octavia") == Some(true) {
        if setting("manage-security-groups") == Some(true) && source.minor < MANAGES_GROUPS {
            let message = "with Octavia, this CCM manages no security groups, so the ports of new Services stay closed";
            let fix = format!("upgrade to {MANAGES_GROUPS} first, or open the NodePort range to the balancers' subnet");
            conversion.report(DEFAULT, Severity::Warning, "manage-security-groups", message, &fix);
        }
        if old.get(BALANCER, "lb-provider").is_none() {
            let message = "with no lb-provider, the CCM asks for amphora instead of the cloud's default";
            conversion.report(
                DEFAULT,
                Severity::Warning,
                "use-octavia",
                message,
                "set lb-provider if the cloud's default is another",
            );
        }
    } else {
        if setting("use-octavia").is_none() && source.minor < OCTAVIA_ONLY {
            conversion.write(BALANCER, None, "use-octavia", "false", "the default changes from Neutron to Octavia")?;
        }
        if old.get(BALANCER, "lb-provider").is_none() && source.minor < OCTAVIA_ONLY {
            conversion.write(
                BALANCER,
                None,
                "lb-provider",
                "",
                "the CCM would ask Neutron for amphora, not for its default",
            )?;
        }
        let are_lost =
            source.minor >= OCTAVIA_ONLY && source.load_balancers.is_none_or(|balancers| !balancers.is_empty());
        conversion.report(
            RuleId::LoadBalancer,
            if are_lost { Severity::Blocker } else { Severity::Warning },
            "use-octavia",
            match source.minor >= OCTAVIA_ONLY {
                true => {
                    "use-octavia is not true, so balancers are in Neutron LBaaS. The CCM of 1.26 or later looks \
                         only in Octavia, and builds new balancers at new addresses"
                }
                false => {
                    "use-octavia is not true, so balancers are in Neutron LBaaS. From 1.26 the CCM looks \
                          only in Octavia, and builds new balancers at new addresses"
                }
            },
            "confirm that the balancers are in Octavia, then set use-octavia = true",
        );
    }
    if old.get(BALANCER, "lb-version").is_some() {
        conversion.report(
            DEFAULT,
            Severity::Info,
            "lb-version",
            "lb-version is kept, but is obsolete: only v2 is valid",
            "it can be removed",
        );
    }
    Ok(())
}
