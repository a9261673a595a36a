use crate::model::{Finding, Minor, Severity};
use crate::provider::conversion::{Conversion, Key, Source};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::Document;

const GLOBAL: &str = "Global";
const BALANCER: &str = "LoadBalancer";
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
        "availability-zone default-tls-container-ref ingress-hostname-suffix max-shared-lb container-store node-selector",
    ),
    Key::boolean(BALANCER, "use-octavia create-monitor manage-security-groups internal-lb cascade-delete enabled"),
    Key::boolean(BALANCER, "enable-ingress-hostname provider-requires-serial-api-calls"),
    Key::text("LoadBalancerClass", "floating-network-id floating-subnet-id floating-subnet floating-subnet-tags"),
    Key::text("LoadBalancerClass", "network-id subnet-id member-subnet-id"),
    Key::text(STORAGE, "bs-version node-volume-attach-limit"),
    Key::boolean(STORAGE, "trust-device-path ignore-volume-az rescan-on-resize ignore-volume-microversion"),
    Key::text("Route", "router-id"),
    Key::text("Metadata", "search-order request-timeout"),
    Key::text("Networking", "public-network-name internal-network-name address-sort-order"),
    Key::boolean("Networking", "ipv6-support-disabled"),
];

/// The in-tree provider takes these from its environment where the file has no value. The CCM does not.
const FROM_ENV: [(&str, &[&str]); 10] = [
    ("auth-url", &["OS_AUTH_URL"]),
    ("username", &["OS_USERNAME"]),
    ("user-id", &["OS_USER_ID"]),
    ("password", &["OS_PASSWORD"]),
    ("region", &["OS_REGION_NAME"]),
    ("trust-id", &["OS_TRUST_ID"]),
    ("tenant-id", &["OS_TENANT_ID", "OS_PROJECT_ID"]),
    ("tenant-name", &["OS_TENANT_NAME", "OS_PROJECT_NAME"]),
    ("domain-id", &["OS_DOMAIN_ID", "OS_USER_DOMAIN_ID"]),
    ("domain-name", &["OS_DOMAIN_NAME", "OS_USER_DOMAIN_NAME"]),
];

const CAN_DISABLE_BALANCERS: Minor = Minor(24);
const OCTAVIA_ONLY: Minor = Minor(26);

pub fn convert(source: &Source) -> Result<Conversion, SyntaxError> {
    let (mut conversion, old) = Conversion::begin(source, KEYS)?;
    conversion.region = old.value(GLOBAL, "region").map(String::from);
    conversion.supports_routes = old.value("Route", "router-id").is_some();
    credentials(&mut conversion, &old, source)?;
    for key in ["ca-file", "cert-file", "key-file", "clouds-file"] {
        let Some(path) = old.value(GLOBAL, key) else { continue };
        conversion.files.push(path.into());
        let finding = Finding::new(
            "config-credentials",
            Severity::Info,
            conversion.subject(old.get(GLOBAL, key)),
            format!("{key} needs {path} mounted in the CCM's pods"),
        );
        conversion.report(
            finding.fix("the generated workload mounts it from the host; make it readable by the image's user, 1001"),
        );
    }
    load_balancers(&mut conversion, &old, source)?;
    for entry in old.entries().iter().filter(|entry| Key::find(KEYS, entry).is_some_and(|key| key.section == STORAGE)) {
        let is_obsolete = entry.is(STORAGE, "bs-version") || entry.is(STORAGE, "trust-device-path");
        let reason = if is_obsolete {
            "neither the CCM nor the CSI driver reads it"
        } else {
            "it belongs in the Cinder CSI driver's config"
        };
        conversion.drop_key(STORAGE, &entry.key, reason)?;
    }
    if old.get("Networking", "public-network-name").is_none() {
        conversion.write(
            "Networking",
            None,
            "public-network-name",
            "public",
            "in-tree, addresses on a network named public are external",
        )?;
    }
    Ok(conversion)
}

fn credentials(conversion: &mut Conversion, old: &Document, source: &Source) -> Result<(), SyntaxError> {
    for (key, variables) in FROM_ENV.iter().filter(|(key, _)| old.get(GLOBAL, key).is_none()) {
        if let Some((variable, value)) = variables.iter().find_map(|name| source.env.get_key_value(name)) {
            conversion.write(
                GLOBAL,
                None,
                key,
                value,
                &format!("it came from {variable}, which the CCM does not read"),
            )?;
        }
    }
    let has = |key: &str| conversion.config.value(GLOBAL, key).is_some();
    let has_login = has("auth-url")
        && ["password", "application-credential-secret", "token", "trustee-password"].into_iter().any(has);
    let is_complete = has_login || old.get(GLOBAL, "use-clouds").is_some_and(|entry| entry.as_bool() == Some(true));
    let subject = conversion.subject(old.get(GLOBAL, "secret-name"));
    let (severity, message, fix) = match old.value(GLOBAL, "secret-name") {
        Some(name) => {
            let secret = format!("{}/{name}", old.value(GLOBAL, "secret-namespace").unwrap_or_default());
            let severity = if is_complete { Severity::Warning } else { Severity::Blocker };
            (
                severity,
                format!("the CCM cannot follow the reference to the Secret {secret}"),
                "merge that Secret's clouds.conf into a copy of this file, and convert the copy",
            )
        }
        None if is_complete => return Ok(()),
        None => (
            Severity::Blocker,
            "it has no auth-url, or no password or other credential".into(),
            "add them to a copy of this file, and convert the copy",
        ),
    };
    conversion.report(Finding::new("config-credentials", severity, subject, message).fix(fix));
    for key in ["secret-name", "secret-namespace", "kubeconfig-path"] {
        conversion.drop_key(GLOBAL, key, "the CCM reads credentials only from its config")?;
    }
    Ok(())
}

fn load_balancers(conversion: &mut Conversion, old: &Document, source: &Source) -> Result<(), SyntaxError> {
    let setting = |key: &str| old.get(BALANCER, key).and_then(|entry| entry.as_bool());
    let subject = conversion.subject(old.get(BALANCER, "use-octavia"));
    if !old.entries().iter().any(|entry| entry.section.eq_ignore_ascii_case(BALANCER)) {
        if source.minor >= CAN_DISABLE_BALANCERS {
            return conversion.write(
                BALANCER,
                None,
                "enabled",
                "false",
                "in-tree, an empty section turns load balancers off",
            );
        }
        let finding = Finding::new(
            "config-changed-default",
            Severity::Warning,
            subject,
            "load balancers were off, and this CCM cannot turn them off",
        );
        conversion.report(finding.fix("expect each pending LoadBalancer Service to get a balancer"));
    } else if setting("enabled") == Some(false) {
        return Ok(());
    } else if setting("use-octavia") == Some(true) {
        if old.get(BALANCER, "lb-provider").is_none() {
            let finding = Finding::new(
                "config-changed-default",
                Severity::Warning,
                subject,
                "with no lb-provider, the CCM asks for amphora instead of the cloud's default",
            );
            conversion.report(finding.fix("set lb-provider if the cloud's default is another"));
        }
    } else {
        if setting("use-octavia").is_none() && source.minor < OCTAVIA_ONLY {
            conversion.write(BALANCER, None, "use-octavia", "false", "the default changes from Neutron to Octavia")?;
        }
        let are_lost =
            source.minor >= OCTAVIA_ONLY && source.load_balancers.is_none_or(|balancers| !balancers.is_empty());
        let message = "use-octavia is not true, so balancers are in Neutron LBaaS. From 1.26 the CCM looks only in Octavia, and builds new ones at new addresses";
        let finding = Finding::new(
            "load-balancer",
            if are_lost { Severity::Blocker } else { Severity::Warning },
            subject,
            message,
        );
        conversion.report(finding.fix("confirm that the balancers are in Octavia, then set use-octavia = true"));
    }
    if let Some(entry) = old.get(BALANCER, "lb-version") {
        let finding = Finding::new(
            "config-changed-default",
            Severity::Info,
            conversion.subject(Some(entry)),
            "lb-version is kept, but is obsolete: only v2 is valid",
        );
        conversion.report(finding.fix("it can be removed"));
    }
    Ok(())
}
