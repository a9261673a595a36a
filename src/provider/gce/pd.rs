//! The CSI driver for Persistent Disks. It reads the in-tree config, and passes over the keys that it lacks.

use crate::model::{Failure, Finding, Minor, RuleId, Severity};
use crate::provider::CcmSpec;
use crate::provider::csi::*;
use crate::release::VOLUME_PLUGINS;

const CONTROLLER: &str = "csi-gce-pd-controller-sa";
const SELECTOR: &[(&str, &str)] = &[("app", "gcp-compute-persistent-disk-csi-driver")];
const IMAGE: &str = "registry.k8s.io/cloud-provider-gcp/gcp-compute-persistent-disk-csi-driver";
const CONFIG: &str = "gce.conf";

pub const DRIVER: CsiDriver = CsiDriver {
    name: "pd.csi.storage.gke.io",
    plugin: &VOLUME_PLUGINS[1],
    // Each is in the registry's promotion list.
    releases: &[
        Release::new(19, IMAGE, "v1.2.1"),
        Release::new(21, IMAGE, "v1.4.0"),
        Release::new(22, IMAGE, "v1.7.2"),
        Release::new(24, IMAGE, "v1.8.1"),
        Release::new(27, IMAGE, "v1.13.2"),
        Release::new(31, IMAGE, "v1.15.0"),
    ],
    controller: DriverWorkload {
        name: "csi-gce-pd-controller",
        account: CONTROLLER,
        selector: SELECTOR,
        container: "gce-pd-driver",
        command: None,
        args: &["--endpoint=unix:/csi/csi.sock", "--run-node-service=false"],
        companion: None,
    },
    node: DriverWorkload {
        name: "csi-gce-pd-node",
        account: "csi-gce-pd-node-sa",
        selector: SELECTOR,
        container: "gce-pd-driver",
        command: None,
        args: &["--endpoint=unix:/csi/csi.sock", "--run-controller-service=false"],
        companion: None,
    },
    roles: &[
        DriverRole::new(
            ["csi-gce-pd-provisioner-role", "csi-gce-pd-controller-provisioner-binding"],
            CONTROLLER,
            &[PROVISIONER],
        ),
        DriverRole::new(
            ["csi-gce-pd-attacher-role", "csi-gce-pd-controller-attacher-binding"],
            CONTROLLER,
            &[ATTACHER],
        ),
        DriverRole::new(["csi-gce-pd-resizer-role", "csi-gce-pd-resizer-binding"], CONTROLLER, &[RESIZER]),
        DriverRole::new(
            ["csi-gce-pd-leaderelection-role", "csi-gce-pd-controller-leaderelection-binding"],
            CONTROLLER,
            &[LEASES],
        ),
    ],
    secret: "csi-gce-pd-config",
    config_map: None,
    config: DriverConfig::LikeCcm(CONFIG),
    node_needs_config: false,
    host_folders: &["/dev", "/etc/udev", "/lib/udev", "/run/udev", "/sys"],
    registrar: "csi-driver-registrar",
    attaches: true,
    has_inline_volumes: false,
    fs_group_policy: None,
    timeout: 250,
    class_defaults: &[(&["type"], "pd-standard")],
    own_topology_from: OLDEST_FOR_DRIVERS,
    chart: Err("upstream has no chart of this driver"),
    setup,
};

fn setup(ccm_spec: &CcmSpec) -> Result<Setup, Failure> {
    let mut setup =
        Setup { provisioner_args: vec!["--feature-gates=Topology=true", "--default-fstype=ext4"], ..Setup::default() };
    setup.provisioner_args.extend((ccm_spec.minor >= Minor(20)).then_some("--controller-publish-readonly=true"));
    setup.controller_args.extend(ccm_spec.has_config().then(|| format!("--cloud-config={}", Setup::path_of(CONFIG))));
    if ccm_spec.conversion.config.ini().is_some_and(|config| config.value("global", "api-endpoint").is_some()) {
        let message = "does not read api-endpoint, and calls Google's public endpoint";
        let finding = Finding::new(RuleId::CsiDriverMissing, Severity::Warning, DRIVER.plugin.driver(), message);
        setup.findings.push(finding.fix("if the control plane cannot reach that, install the driver yourself"));
    }
    Ok(setup)
}
