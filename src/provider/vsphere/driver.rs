//! The vSphere CSI driver. It gets no webhook: that only guards StorageClasses, and refuses every claim's update
//! once its certificate has expired.

use crate::model::{Failure, Minor, SYSTEM_NAMESPACE};
use crate::provider::CcmSpec;
use crate::provider::csi::*;
use crate::release::VOLUME_PLUGINS;
use crate::workload::rbac::{READ, Rule};

const CONTROLLER: &str = "vsphere-csi-controller";
const NODE: &str = "vsphere-csi-node";
const IMAGE: &str = "registry.k8s.io/csi-vsphere/driver";
const CONFIG: &str = "csi-vsphere.conf";
const SWITCH_ARGS: [&str; 2] =
    ["--fss-name=internal-feature-states.csi.vsphere.vmware.com", "--fss-namespace=kube-system"];
const CNS: &str = "cns.vmware.com";
const ALL: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete"];

/// The driver makes its own CRDs, and keeps its state in their objects.
const CONTROLLER_RULES: &[Rule] = &[
    Rule::on("pods", READ),
    Rule::on("configmaps", &["get", "list", "watch", "create"]),
    Rule::on("persistentvolumes", &["update"]),
    Rule::on("customresourcedefinitions", &["get", "create", "update"]).of_group("apiextensions.k8s.io"),
    Rule::on("cnsvspherevolumemigrations", ALL).of_group(CNS),
    Rule::on("cnsvolumeoperationrequests", ALL).of_group(CNS),
    Rule::on("cnsvolumeinfoes", ALL).of_group(CNS),
    Rule::on("csinodetopologies", ALL).of_group(CNS),
    Rule::on("triggercsifullsyncs", ALL).of_group(CNS),
];
const NODE_RULES: &[Rule] =
    &[Rule::on("nodes", &["get"]), Rule::on("csinodetopologies", &["get", "watch", "create", "patch"]).of_group(CNS)];

/// What upstream's manifests turn on, with the first and the last minor whose release here has that switch.
/// A switch that the ConfigMap lacks is off. From v3.2 these are built in.
const SWITCHES: [(&str, u16, u16); 7] = [
    ("csi-migration csi-auth-check online-volume-extend", 19, 26),
    ("async-query-volume", 20, 26),
    ("improved-csi-idempotency improved-volume-topology", 20, 23),
    ("use-csinode-id", 21, 25),
    ("block-volume-snapshot cnsmgr-suspend-create-volume", 21, 26),
    ("topology-preferential-datastores", 22, 26),
    ("max-pvscsi-targets-per-vm", 23, 26),
];
const SWITCHES_OF_V3: &str = "list-volumes multi-vcenter-csi-topology csi-internal-generated-cluster-id";

pub const DRIVER: CsiDriver = CsiDriver {
    name: "csi.vsphere.vmware.com",
    plugin: &VOLUME_PLUGINS[5],
    releases: &[
        Release::new(19, IMAGE, "v2.3.2").deleted(),
        Release::new(20, IMAGE, "v2.4.3").deleted(),
        Release::new(21, IMAGE, "v2.5.4").deleted(),
        Release::new(22, IMAGE, "v2.6.3").deleted(),
        Release::new(23, IMAGE, "v2.7.2").deleted(),
        Release::new(24, IMAGE, "v3.0.2").deleted(),
        Release::new(26, IMAGE, "v3.1.2"),
        Release::new(27, IMAGE, "v3.2.0"),
        Release::new(28, IMAGE, "v3.3.1"),
        Release::new(31, IMAGE, "v3.5.0"),
        Release::new(34, IMAGE, "v3.6.0"),
    ],
    controller: DriverWorkload {
        name: CONTROLLER,
        account: CONTROLLER,
        selector: &[("app", CONTROLLER)],
        container: CONTROLLER,
        command: None,
        args: &SWITCH_ARGS,
        companion: Some(("vsphere-syncer", "syncer", &["--leader-election", SWITCH_ARGS[0], SWITCH_ARGS[1]])),
    },
    node: DriverWorkload {
        name: NODE,
        account: NODE,
        selector: &[("app", NODE)],
        container: NODE,
        command: None,
        args: &SWITCH_ARGS,
        companion: None,
    },
    roles: &[
        DriverRole::new(
            ["vsphere-csi-controller-role", "vsphere-csi-controller-binding"],
            CONTROLLER,
            &[PROVISIONER, ATTACHER, RESIZER, CONTROLLER_RULES],
        ),
        DriverRole::new(["vsphere-csi-leases-role", "vsphere-csi-leases-binding"], CONTROLLER, &[LEASES]),
        DriverRole::new(
            ["vsphere-csi-node-cluster-role", "vsphere-csi-node-cluster-role-binding"],
            NODE,
            &[NODE_RULES],
        ),
        DriverRole::new(
            ["vsphere-csi-node-role", "vsphere-csi-node-binding"],
            NODE,
            &[&[Rule::on("configmaps", READ).in_system()]],
        ),
    ],
    secret: "vsphere-config-secret",
    config_map: Some("internal-feature-states.csi.vsphere.vmware.com"),
    config: DriverConfig::Own(CONFIG),
    node_needs_config: false,
    host_folders: &["/dev", "/sys/block", "/sys/devices"],
    registrar: "node-driver-registrar",
    attaches: true,
    has_inline_volumes: false,
    fs_group_policy: None,
    timeout: 300,
    class_defaults: &[],
    // Before it, the config has no TopologyCategory.
    own_topology_from: Minor(24),
    chart: Err("upstream has no chart of this driver"),
    setup,
};

fn setup(ccm_spec: &CcmSpec) -> Result<Setup, Failure> {
    let (minor, own) = (ccm_spec.minor, ccm_spec.conversion.csi.as_ref());
    let env = |own: &[(&'static str, &str)]| {
        let shared = [
            ("CSI_ENDPOINT", "unix:///csi/csi.sock"),
            ("CSI_NAMESPACE", SYSTEM_NAMESPACE),
            ("LOGGER_LEVEL", "PRODUCTION"),
            ("X_CSI_SPEC_DISABLE_LEN_CHECK", "true"),
        ];
        shared.iter().chain(own).map(|(name, value)| (*name, value.to_string())).collect()
    };
    let args = Vec::from_iter((20..=21).contains(&minor.0).then(|| "--use-gocsi=false".to_string()));
    let switches = SWITCHES.into_iter().chain([(SWITCHES_OF_V3, 24, 26)]);
    let on = switches
        .filter(|(_, first, last)| (*first..=*last).contains(&minor.0))
        .flat_map(|(names, ..)| names.split(' '));
    let mut setup = Setup {
        controller_args: args.clone(),
        node_args: args,
        controller_env: env(&[
            ("X_CSI_MODE", "controller"),
            ("X_CSI_SERIAL_VOL_ACCESS_TIMEOUT", "3m"),
            ("VSPHERE_CSI_CONFIG", &Setup::path_of(CONFIG)),
        ]),
        node_env: env(&[
            ("X_CSI_MODE", "node"),
            ("X_CSI_SPEC_REQ_VALIDATION", "false"),
            ("MAX_VOLUMES_PER_NODE", "59"),
        ]),
        node_name_variable: Some("NODE_NAME"),
        // It serves metrics on the fixed ports 2112, 2113 and 8383, and panics if the first is taken.
        controller_on_pod_network: true,
        provisioner_args: vec!["--default-fstype=ext4"],
        // v5 has topology on by default.
        provisioner_tag: (minor >= Minor(31)).then_some("v4.0.1"),
        // The audit reads `csi-migration` in every release.
        switches: on.chain(["csi-migration"]).map(|name| (name.into(), "true".into())).collect(),
        notes: own.map(|own| own.notes.clone()).unwrap_or_default(),
        ..Setup::default()
    };
    if own.is_some_and(|own| own.config.value("Labels", "zone").is_some()) {
        if minor == Minor(19) {
            let message = "the config has zones, which v2.3 of the vSphere driver finds only with the vCenter login on every Node";
            return Err(Failure::new(message).hint("install the driver yourself, or first upgrade to 1.20"));
        }
        setup.provisioner_args.extend(["--feature-gates=Topology=true", "--strict-topology=true"]);
    }
    Ok(setup)
}
