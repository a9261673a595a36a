use crate::model::{Minor, RuleId, Severity, Version};
use crate::provider::conversion::{Conversion, Fate, Source};
use crate::provider::key::Key;
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::Document;

const OVERRIDE: &str = "ServiceOverride";

/// None is a secret: credentials come from the SDK's chain.
pub const KEYS: &[Key] = &[
    Key::text(
        "Global",
        "Zone VPC SubnetID RouteTableID RoleARN KubernetesClusterTag KubernetesClusterID ElbSecurityGroup",
    ),
    Key::boolean("Global", "DisableSecurityGroupIngress DisableStrictZoneCheck"),
    Key::text("Global", "Region SourceARN NodeIPFamilies SupportedTopologyInstanceTypePattern NLBSecurityGroupMode"),
    Key::text("Global", "ClusterServiceLoadBalancerHealthProbeMode"),
    Key::text(
        "Global",
        "ClusterServiceSharedLoadBalancerHealthProbePort ClusterServiceSharedLoadBalancerHealthProbePath",
    ),
    Key::text(OVERRIDE, "Service Region URL SigningRegion SigningMethod SigningName"),
];

const ZONE_CHECK: &str = "DisableStrictZoneCheck";
pub const FAMILIES: &str = "NodeIPFamilies";
const READS_FAMILIES: Minor = Minor(22);
pub const LISTS_ZONES: Minor = Minor(26);
const NO_ZONE_CHECK: Minor = Minor(27);
const SDK2: Minor = Minor(29);
/// For that minor and those after it, the first patch that is built on version 2 of the SDK.
const SDK2_PATCHES: [u16; 5] = [9, 10, 9, 4, 1];
/// Version 2 has other names for services, and calls the public endpoint when no override has its name.
const SDK2_SERVICES: [(&str, &str); 4] =
    [("ec2", "EC2"), ("elasticloadbalancing", "Elastic Load Balancing"), ("kms", "KMS"), ("ec2metadata", "ec2imds")];

pub fn convert(source: &Source) -> Result<Conversion, SyntaxError> {
    let (mut conversion, old) = Conversion::of_ini(source, KEYS)?;
    conversion.needs.supports_routes = true;
    conversion.needs.region =
        old.value("Global", "Zone").map(region_of).or(old.value("Global", "Region").map(String::from));

    if source.minor >= LISTS_ZONES {
        let message = "the CCM makes calls that the in-tree provider never did, and IAM cannot be seen from the cluster. \
                       If it may not list zones, load balancers fail, and from 1.30 Nodes keep their taint";
        let fix =
            "allow ec2:DescribeAvailabilityZones and ec2:DescribeInstanceTopology in the control plane's IAM role";
        conversion.report(RuleId::Permissions, Severity::Warning, "", message, fix);
    }
    if source.minor >= NO_ZONE_CHECK {
        let reason = "the check is gone from 1.27, and some CCMs refuse the key";
        conversion.take_out("Global", ZONE_CHECK, Fate::Dropped(reason.into()))?;
    } else if old.get("Global", ZONE_CHECK).is_some() {
        conversion.report(
            RuleId::ConfigChangedDefault,
            Severity::Info,
            ZONE_CHECK,
            format!("{ZONE_CHECK} is kept, but is obsolete from 1.27"),
            "remove it from the CCM's config before the CCM goes to 1.27",
        );
    }
    let release = source.release;
    if release.minor < READS_FAMILIES {
        conversion.take_out("Global", FAMILIES, Fate::Dropped(format!("no CCM before {READS_FAMILIES} has it")))?;
    }
    if has_sdk2(release) {
        rename_overrides(&mut conversion, &old)?;
    } else {
        restore_overrides(&mut conversion, &old)?;
    }
    Ok(conversion.finish())
}

fn has_sdk2(release: Version) -> bool {
    let Some(index) = release.minor.0.checked_sub(SDK2.0) else { return false };
    release.patch.zip(SDK2_PATCHES.get(usize::from(index))).is_none_or(|(patch, first)| patch >= *first)
}

/// A CCM can go back to an earlier patch.
fn restore_overrides(conversion: &mut Conversion<Document>, old: &Document) -> Result<(), SyntaxError> {
    for service in old.entries().iter().filter(|entry| entry.is(OVERRIDE, "Service")) {
        if let Some((name, _)) = SDK2_SERVICES.iter().find(|(_, name)| service.value.as_deref() == Some(name)) {
            let reason = format!("this CCM calls the service {name}");
            conversion.write(OVERRIDE, service.subsection.as_deref(), "Service", name, &reason)?;
        }
    }
    Ok(())
}

fn rename_overrides(conversion: &mut Conversion<Document>, old: &Document) -> Result<(), SyntaxError> {
    for service in old.entries().iter().filter(|entry| entry.is(OVERRIDE, "Service")) {
        let Some((old_name, new_name)) = SDK2_SERVICES.iter().find(|(name, _)| service.value.as_deref() == Some(name))
        else {
            continue;
        };
        let id = service.subsection.as_deref();
        conversion.write(OVERRIDE, id, "Service", new_name, &format!("this CCM calls the service {new_name}"))?;
        if *old_name == "elasticloadbalancing" {
            let copy = format!("{}-v2", id.unwrap_or("elb"));
            for entry in old.entries().iter().filter(|entry| {
                Key::find(KEYS, entry).is_some_and(|key| key.section == OVERRIDE) && entry.subsection.as_deref() == id
            }) {
                let value = if entry.is(OVERRIDE, "Service") {
                    "Elastic Load Balancing v2"
                } else {
                    entry.value.as_deref().unwrap_or_default()
                };
                let reason = "network load balancers need an override of their own";
                conversion.write(OVERRIDE, Some(&copy), &entry.key, value, reason)?;
            }
        }
    }
    Ok(())
}

/// `us-west-2a` and the local zone `us-west-2-lax-1a` are both in `us-west-2`.
fn region_of(zone: &str) -> String {
    let digits = zone.find(|c: char| c.is_ascii_digit()).unwrap_or(zone.len());
    let end = zone[digits..].find(|c: char| !c.is_ascii_digit()).map_or(zone.len(), |length| digits + length);
    zone[..end].into()
}
