//! The EBS CSI driver. It has no config file, so the in-tree config becomes variables and flags.

use crate::model::{Failure, Minor, REGION_LABELS};
use crate::provider::CcmSpec;
use crate::provider::csi::*;
use crate::release::VOLUME_PLUGINS;
use crate::syntax::gcfg::Document;
use crate::syntax::redact::MASK;
use crate::workload::rbac::Rule;

const CONTROLLER: &str = "ebs-csi-controller-sa";
const NODE: &str = "ebs-csi-node-sa";
const CHART: [(&str, &str); 2] =
    [("app.kubernetes.io/name", "aws-ebs-csi-driver"), ("app.kubernetes.io/instance", "aws-ebs-csi-driver")];
const NODE_RULES: &[Rule] = &[Rule::on("nodes", &["get"]), Rule::on("csinodes", &["get"]).of_group("storage.k8s.io")];
const ROLE_FILE: &str = "aws-config";

pub const DRIVER: CsiDriver = CsiDriver {
    name: "ebs.csi.aws.com",
    plugin: &VOLUME_PLUGINS[0],
    releases: &[
        Release::new(19, "registry.k8s.io/provider-aws/aws-ebs-csi-driver", "v1.5.1"),
        Release::new(20, "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver", "v1.44.0"),
    ],
    controller: DriverWorkload {
        name: "ebs-csi-controller",
        account: CONTROLLER,
        selector: &[("app", "ebs-csi-controller"), CHART[0], CHART[1]],
        container: "ebs-plugin",
        command: None,
        args: &["controller", "--endpoint=unix:///csi/csi.sock", "--v=2"],
        companion: None,
    },
    node: DriverWorkload {
        name: "ebs-csi-node",
        account: NODE,
        selector: &[("app", "ebs-csi-node"), CHART[0], CHART[1]],
        container: "ebs-plugin",
        command: None,
        args: &["node", "--endpoint=unix:///csi/csi.sock", "--v=2"],
        companion: None,
    },
    roles: &[
        DriverRole::new(["ebs-external-provisioner-role", "ebs-csi-provisioner-binding"], CONTROLLER, &[PROVISIONER]),
        DriverRole::new(["ebs-external-attacher-role", "ebs-csi-attacher-binding"], CONTROLLER, &[ATTACHER]),
        DriverRole::new(["ebs-external-resizer-role", "ebs-csi-resizer-binding"], CONTROLLER, &[RESIZER]),
        DriverRole::new(["ebs-csi-leases-role", "ebs-csi-leases-rolebinding"], CONTROLLER, &[LEASES]),
        DriverRole::new(["ebs-csi-node-role", "ebs-csi-node-getter-binding"], NODE, &[NODE_RULES]),
    ],
    secret: "ebs-csi-config",
    config_map: None,
    config: DriverConfig::None,
    node_needs_config: false,
    host_folders: &["/dev"],
    registrar: "node-driver-registrar",
    attaches: true,
    has_inline_volumes: false,
    fs_group_policy: Some("File"),
    timeout: 60,
    // The driver's own default is gp3.
    class_defaults: &[(&["type"], "gp2")],
    own_topology_from: OLDEST_FOR_DRIVERS,
    chart: Ok(super::charts::EBS),
    setup,
};

/// Without one, the driver asks the instance metadata.
pub fn region<'a>(ccm_spec: &'a CcmSpec) -> Option<&'a str> {
    let of_nodes = || ccm_spec.nodes().into_iter().find_map(|node| node.twin_label(REGION_LABELS));
    ccm_spec.conversion.needs.region.as_deref().or_else(of_nodes)
}

fn setup(ccm_spec: &CcmSpec) -> Result<Setup, Failure> {
    let (config, region) = (ccm_spec.conversion.config.ini().cloned().unwrap_or_default(), region(ccm_spec));
    let mut setup = Setup {
        node_name_variable: Some("CSI_NODE_NAME"),
        provisioner_args: vec!["--feature-gates=Topology=true", "--default-fstype=ext4"],
        ..Setup::default()
    };
    setup.controller_env.extend(region.map(|region| ("AWS_REGION", region.into())));
    setup.controller_env.extend(endpoint(&config, region)?.map(|url| ("AWS_EC2_ENDPOINT", url.into())));
    match config.value("Global", "KubernetesClusterID").or(config.value("Global", "KubernetesClusterTag")) {
        Some(id) => setup.controller_args.push(format!("--k8s-tag-cluster-id={id}")),
        None => setup.notes.push(
            "The config has no KubernetesClusterID, so new volumes lack the cluster's tag. If a policy or a cost \
             report needs that tag, pass --set KubernetesClusterID=ID."
                .into(),
        ),
    }
    if let Some(role) = config.value("Global", "RoleARN") {
        assume(ccm_spec, role, &mut setup)?;
    }
    // From v1.23 the driver's mkfs.xfs makes volumes that kernels up to 5.4 cannot mount.
    let has_xfs = ccm_spec.snapshot.volume_uses().flat_map(|found| found.settings.values()).any(|value| value == "xfs");
    setup.node_args.extend((has_xfs && ccm_spec.minor >= Minor(20)).then(|| "--legacy-xfs=true".into()));
    Ok(setup)
}

/// The in-tree provider takes an override only for its own region.
fn endpoint<'a>(config: &'a Document, region: Option<&str>) -> Result<Option<&'a str>, Failure> {
    let url = config.subsections("ServiceOverride").into_iter().find_map(|id| {
        let value = |key| config.value_within("ServiceOverride", Some(id), key).map(str::trim);
        let is_it = value("Service")?.eq_ignore_ascii_case("ec2") && region.is_none_or(|_| value("Region") == region);
        value("URL").filter(|_| is_it)
    });
    match url {
        Some(url) if url.contains(MASK) => Err(Failure::new("the URL of the EC2 endpoint holds a login or a query")
            .hint("give --cloud-config a copy of the config with a plain URL, or install the driver yourself")),
        url => Ok(url),
    }
}

/// The driver has no flag for a role, but its SDK reads one from a file. Keys in variables win over both.
fn assume(ccm_spec: &CcmSpec, role: &str, setup: &mut Setup) -> Result<(), Failure> {
    const RIVALS: [&str; 4] =
        ["AWS_CONFIG_FILE", "AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"];
    if let Some((name, _)) = ccm_spec.secret_env().into_iter().find(|(name, _)| RIVALS.contains(name)) {
        return Err(Failure::new(format!(
            "the config has RoleARN, and the EBS driver cannot combine that with {name}"
        ))
        .hint("install the driver yourself, with a profile that assumes the role"));
    }
    setup.files.insert(ROLE_FILE, format!("[default]\nrole_arn = {role}\ncredential_source = Ec2InstanceMetadata\n"));
    setup.controller_env.extend([("AWS_CONFIG_FILE", Setup::path_of(ROLE_FILE)), ("AWS_SDK_LOAD_CONFIG", "1".into())]);
    Ok(())
}
