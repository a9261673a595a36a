//! The Cinder CSI driver.

use crate::model::{Failure, Minor};
use crate::provider::CcmSpec;
use crate::provider::csi::*;
use crate::release::VOLUME_PLUGINS;

const CONTROLLER: &str = "csi-cinder-controller-sa";
const PROGRAM: Option<&str> = Some("/bin/cinder-csi-plugin");
const ARGS: &[&str] = &["--endpoint=unix:///csi/csi.sock", "--cloud-config=/etc/csi-driver/cloud.conf"];
const CHART: [(&str, &str); 2] = [("app", "openstack-cinder-csi"), ("release", "cinder-csi")];
const OLD: &str = "docker.io/k8scloudprovider/cinder-csi-plugin";
const NEW: &str = "registry.k8s.io/provider-os/cinder-csi-plugin";

pub const DRIVER: CsiDriver = CsiDriver {
    name: "cinder.csi.openstack.org",
    plugin: &VOLUME_PLUGINS[4],
    releases: &[
        Release::new(19, OLD, "v1.19.0"),
        Release::new(20, OLD, "v1.20.3"),
        Release::new(21, OLD, "v1.21.0"),
        Release::new(22, OLD, "v1.22.0"),
        Release::new(23, OLD, "v1.23.4"),
        Release::new(24, NEW, "v1.24.6"),
        Release::new(25, NEW, "v1.25.6"),
        Release::new(26, NEW, "v1.26.4"),
        Release::new(27, NEW, "v1.27.3"),
        Release::new(28, NEW, "v1.28.3"),
        Release::new(29, NEW, "v1.29.1"),
        Release::new(30, NEW, "v1.30.3"),
        Release::new(31, NEW, "v1.31.4"),
        Release::new(32, NEW, "v1.32.1"),
        Release::new(33, NEW, "v1.33.1"),
        Release::new(34, NEW, "v1.34.1"),
    ],
    controller: DriverWorkload {
        name: "openstack-cinder-csi-controllerplugin",
        account: CONTROLLER,
        selector: &[("component", "controllerplugin"), CHART[0], CHART[1]],
        container: "cinder-csi-plugin",
        command: PROGRAM,
        args: ARGS,
        companion: None,
    },
    node: DriverWorkload {
        name: "openstack-cinder-csi-nodeplugin",
        account: "csi-cinder-node-sa",
        selector: &[("component", "nodeplugin"), CHART[0], CHART[1]],
        container: "cinder-csi-plugin",
        command: PROGRAM,
        args: ARGS,
        companion: None,
    },
    roles: &[
        DriverRole::new(["csi-provisioner-role", "csi-provisioner-binding"], CONTROLLER, &[PROVISIONER]),
        DriverRole::new(["csi-attacher-role", "csi-attacher-binding"], CONTROLLER, &[ATTACHER]),
        DriverRole::new(["csi-resizer-role", "csi-resizer-binding"], CONTROLLER, &[RESIZER]),
        DriverRole::new(["csi-cinder-leases-role", "csi-cinder-leases-binding"], CONTROLLER, &[LEASES]),
    ],
    secret: "cinder-csi-config",
    config_map: None,
    config: DriverConfig::Own("cloud.conf"),
    node_needs_config: true,
    host_folders: &["/dev"],
    registrar: "node-driver-registrar",
    attaches: true,
    has_inline_volumes: true,
    fs_group_policy: None,
    timeout: 180,
    class_defaults: &[],
    own_topology_from: OLDEST_FOR_DRIVERS,
    chart: Ok(super::charts::CINDER),
    setup,
};

fn setup(ccm_spec: &CcmSpec) -> Result<Setup, Failure> {
    let node_args = Vec::from_iter((ccm_spec.minor <= Minor(21)).then(|| "--nodeid=$(NODE_ID)".to_string()));
    let cluster = format!("--cluster={}", ccm_spec.inherited_flags().cluster_name());
    let lost = ccm_spec.deployed().map(|_| {
        "The driver's config is made from the CCM's, which has no [BlockStorage]. If the in-tree config had that \
         section, give that file with --cloud-config."
    });
    Ok(Setup {
        node_name_variable: node_args.first().map(|_| "NODE_ID"),
        controller_args: [node_args.clone(), vec![cluster]].concat(),
        node_args,
        provisioner_args: vec!["--feature-gates=Topology=true", "--default-fstype=ext4"],
        notes: Vec::from_iter(lost.map(String::from)),
        ..Setup::default()
    })
}
