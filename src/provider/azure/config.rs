use serde_json::Value;

use crate::model::{Fact, Kind, Minor, ObjectRef, RuleId, Severity};
use crate::provider::config::{Config, Fields};
use crate::provider::conversion::{Conversion, Fate, Source, field};
use crate::provider::key::{Key, Variable};
use crate::syntax::SyntaxError;

pub const KEYS: &[Key] = &[
    Key::secret("", "aadClientSecret aadClientCertPassword"),
    Key::text(
        "",
        "cloud tenantId subscriptionId aadClientId aadClientCertPath userAssignedIdentityID identitySystem \
        resourceManagerEndpoint networkResourceTenantID networkResourceSubscriptionID aadFederatedTokenFile userAgent \
        resourceGroup location extendedLocationName extendedLocationType vnetName vnetResourceGroup subnetName \
        securityGroupName securityGroupResourceGroup routeTableName routeTableResourceGroup \
        privateLinkServiceResourceGroup primaryAvailabilitySetName primaryScaleSetName vmType tags tagsMap systemTags \
        loadBalancerSku loadBalancerName loadBalancerResourceGroup preConfiguredBackendPoolLoadBalancerTypes \
        loadBalancerBackendPoolConfigurationType nodePoolsWithoutDedicatedSLB \
        multipleStandardLoadBalancerConfigurations clusterServiceLoadBalancerHealthProbeMode \
        clusterServiceSharedLoadBalancerHealthProbePath cloudConfigType",
    ),
    Key::boolean(
        "",
        "useManagedIdentityExtension useFederatedWorkloadIdentityExtension useInstanceMetadata \
        excludeMasterFromStandardLB disableOutboundSNAT disableAvailabilitySetNodes disableAzureStackCloud \
        disableAPICallCache enableMultipleStandardLoadBalancers enableVmssFlexNodes \
        enableMigrateToIPBasedBackendPoolAPI cloudProviderBackoff cloudProviderRateLimit",
    ),
    Key::number(
        "",
        "maximumLoadBalancerRuleCount cloudProviderBackoffRetries cloudProviderBackoffExponent \
        cloudProviderBackoffDuration cloudProviderBackoffJitter cloudProviderRateLimitQPS cloudProviderRateLimitBucket \
        cloudProviderRateLimitQPSWrite cloudProviderRateLimitBucketWrite availabilitySetNodesCacheTTLInSeconds \
        availabilitySetsCacheTTLInSeconds nonVmssUniformNodesCacheTTLInSeconds vmssCacheTTLInSeconds \
        vmssVirtualMachinesCacheTTLInSeconds vmssFlexCacheTTLInSeconds vmssFlexVMCacheTTLInSeconds vmCacheTTLInSeconds \
        loadBalancerCacheTTLInSeconds nsgCacheTTLInSeconds routeTableCacheTTLInSeconds plsCacheTTLInSeconds \
        publicIPCacheTTLInSeconds routeUpdateWaitingInSeconds routeUpdateIntervalInSeconds putVMSSVMBatchSize \
        loadBalancerBackendPoolUpdateIntervalInSeconds clusterServiceSharedLoadBalancerHealthProbePort",
    ),
    Key::text(
        "",
        "routeRateLimit subnetsRateLimit interfaceRateLimit routeTableRateLimit loadBalancerRateLimit \
        publicIPAddressRateLimit securityGroupRateLimit virtualMachineRateLimit storageAccountRateLimit diskRateLimit \
        snapshotRateLimit virtualMachineScaleSetRateLimit virtualMachineSizesRateLimit availabilitySetRateLimit \
        attachDetachDiskRateLimit containerServiceRateLimit deploymentRateLimit privateDNSRateLimit \
        privateDNSZoneGroupRateLimit privateEndpointRateLimit privateLinkServiceRateLimit virtualNetworkRateLimit",
    ),
];

pub const VARIABLES: &[Variable] = &[
    ("", "tenantId", &["AZURE_TENANT_ID"]),
    ("", "subscriptionId", &["AZURE_SUBSCRIPTION_ID"]),
    ("", "aadClientId", &["AZURE_CLIENT_ID"]),
    ("", "aadClientSecret", &["AZURE_CLIENT_SECRET"]),
];

const SECRET_KEY: &str = "cloud-config";
const ONE_STANDARD_BALANCER: Minor = Minor(28);
const NEW_CACHE_KEY: Minor = Minor(29);
const NO_RATE_LIMITS: Minor = Minor(32);

fn config_type(fields: &Fields) -> &str {
    field(fields, "cloudConfigType").and_then(Value::as_str).unwrap_or("merge")
}

/// Unless told otherwise, kube-controller-manager lays this Secret over its file. The CCM reads only the file.
pub fn secret_reference(fields: &Fields) -> Option<ObjectRef> {
    (config_type(fields) != "file").then(|| Kind::Secret.in_system("azure-cloud-provider"))
}

pub fn convert(source: &Source) -> Result<Conversion, SyntaxError> {
    let mut conversion = Conversion::of_tree(source, KEYS)?;
    merge_secret(&mut conversion, source)?;
    conversion.needs.supports_routes = true;
    conversion.needs.region = conversion.text("location").map(|location| location.replace(' ', "").to_lowercase());
    credentials(&mut conversion);

    if conversion.text("vmType").is_none() {
        conversion.write("vmType", "standard", "from 1.28 the default is vmss");
    }
    if conversion.text("loadBalancerSku").is_none() {
        conversion.write("loadBalancerSku", "basic", "from 1.27 the default is standard");
    }
    if conversion.text("loadBalancerSku").is_some_and(|sku| sku.eq_ignore_ascii_case("basic")) {
        conversion.report(
            RuleId::ConfigChangedDefault,
            Severity::Warning,
            "",
            "the balancers are basic. Recent CCMs delete them, with their addresses, if \
             loadBalancerSku is standard or missing",
            "keep loadBalancerSku in every later config; moving to standard is a migration of its own",
        );
    }
    if source.minor >= ONE_STANDARD_BALANCER && conversion.is_on("enableMultipleStandardLoadBalancers") {
        conversion.report(
            RuleId::LoadBalancer,
            Severity::Blocker,
            "",
            "from 1.28 the CCM ignores enableMultipleStandardLoadBalancers, and moves every Service to one balancer",
            "write multipleStandardLoadBalancerConfigurations by hand: it cannot be derived",
        );
    }
    if source.minor >= NO_RATE_LIMITS && conversion.is_on("cloudProviderRateLimit") {
        conversion.report(
            RuleId::ConfigChangedDefault,
            Severity::Warning,
            "cloudProviderRateLimit",
            "from 1.32 the CCM ignores every rate limit in its config",
            "watch the subscription for throttled requests",
        );
    }
    if source.minor >= NEW_CACHE_KEY {
        let new = "nonVmssUniformNodesCacheTTLInSeconds";
        let old = conversion.take_out("availabilitySetNodesCacheTTLInSeconds", Fate::Renamed(new.into()));
        old.into_iter().for_each(|seconds| _ = conversion.config.entry(new).or_insert(seconds));
    }
    conversion.report(
        RuleId::CcmPlacement,
        Severity::Info,
        "",
        "upstream initialises Nodes with cloud-node-manager, which is required once the CCM runs without cloud-node",
        "`ccmctl generate manifests --stage finish` writes both; before 1.27 `ccmctl migrate` uses cloud-node, \
         which proves the credentials",
    );
    Ok(conversion.finish(source, Config::json))
}

fn merge_secret(conversion: &mut Conversion<Fields>, source: &Source) -> Result<(), SyntaxError> {
    let Some(secret) = secret_reference(&conversion.config) else { return Ok(()) };
    let is_only_source = config_type(&conversion.config) == "secret";
    let Some(text) = source.secret.value().and_then(|data| data.get(SECRET_KEY)) else {
        if is_only_source || matches!(source.secret, Fact::Known { .. }) {
            conversion.lack_secret(Severity::Blocker, "", &secret, source);
        }
        return Ok(());
    };
    for name in conversion.config.keys().filter(|_| is_only_source).cloned().collect::<Vec<_>>() {
        conversion.take_out(&name, Fate::Dropped(format!("cloudConfigType is secret, so only {secret} counts")));
    }
    let merged = conversion.overlay(text, KEYS, Some(&format!("it came from {secret}")));
    merged.map_err(|error| SyntaxError::new(format!("{SECRET_KEY} of {secret}: {error}")))?;
    conversion.write("cloudConfigType", "file", "the Secret is merged in");
    Ok(())
}

fn credentials(conversion: &mut Conversion<Fields>) {
    const LOGIN_FILES: [&str; 2] = ["aadClientCertPath", "aadFederatedTokenFile"];
    let has_identity = conversion.is_on("useManagedIdentityExtension");
    let mut needed = vec!["subscriptionId", "resourceGroup", "location"];
    if has_identity {
        conversion.report(
            RuleId::ConfigCredentials,
            Severity::Info,
            "",
            "the CCM logs in with a managed identity, so it must run on machines that hold it",
            "it runs on the control plane's Nodes, as kube-controller-manager does",
        );
    } else {
        needed.extend(["tenantId", "aadClientId"]);
        let has_file = LOGIN_FILES.iter().any(|key| conversion.text(key).is_some());
        needed.extend((!has_file).then_some("aadClientSecret"));
    }
    needed.retain(|key| field(&conversion.config, key).is_none());
    conversion.lack(&needed, VARIABLES);
    for key in LOGIN_FILES {
        if let Some(path) = conversion.text(key).map(String::from) {
            conversion.mount(key, &path);
        }
    }
}
