//! The CSI drivers for Azure Disks and Azure Files. Both read the CCM's config.

use crate::model::Failure;
use crate::provider::CcmSpec;
use crate::provider::csi::*;
use crate::release::VOLUME_PLUGINS;
use crate::workload::rbac::Rule;

const CONFIG: &str = "azure.json";
const ENDPOINT: &str = "--endpoint=unix:///csi/csi.sock";
/// Older releases cannot turn their metrics off.
const METRICS: &str = "--metrics-address=127.0.0.1:0";
/// They prefer the Secret azure-cloud-provider to their file, and it may hold only a part of the config.
const NO_SECRET: &str = "--cloud-config-secret-name=ccmctl-unused";
const NODE_ARGS: &[&str] = &[ENDPOINT, METRICS, NO_SECRET, "--nodeid=$(KUBE_NODE_NAME)", "--v=2"];
const NO_SECRET_RULES: &[Rule] = &[Rule::on("secrets", &["get"]).named("ccmctl-unused")];

const DISK_CONTROLLER: &str = "csi-azuredisk-controller-sa";
const DISK_NODE: &str = "csi-azuredisk-node-sa";
const DISK_IMAGE: &str = "mcr.microsoft.com/oss/kubernetes-csi/azuredisk-csi";

pub const DISK: CsiDriver = CsiDriver {
    name: "disk.csi.azure.com",
    plugin: &VOLUME_PLUGINS[2],
    releases: &[
        Release::new(19, "mcr.microsoft.com/k8s/csi/azuredisk-csi", "v1.10.0"),
        Release::new(21, DISK_IMAGE, "v1.25.0"),
        Release::new(27, DISK_IMAGE, "v1.30.1"),
        Release::new(31, DISK_IMAGE, "v1.33.1"),
    ],
    controller: DriverWorkload {
        name: "csi-azuredisk-controller",
        account: DISK_CONTROLLER,
        selector: &[("app", "csi-azuredisk-controller")],
        container: "azuredisk",
        command: None,
        // By default, v1.10 looks for a Node only in scale sets.
        args: &[
            ENDPOINT,
            METRICS,
            NO_SECRET,
            "--allow-empty-cloud-config=false",
            "--disable-avset-nodes=false",
            "--v=2",
        ],
        companion: None,
    },
    node: DriverWorkload {
        name: "csi-azuredisk-node",
        account: DISK_NODE,
        selector: &[("app", "csi-azuredisk-node")],
        container: "azuredisk",
        command: None,
        args: NODE_ARGS,
        companion: None,
    },
    roles: &[
        DriverRole::new(
            ["azuredisk-external-provisioner-role", "azuredisk-csi-provisioner-binding"],
            DISK_CONTROLLER,
            &[PROVISIONER],
        ),
        DriverRole::new(
            ["azuredisk-external-attacher-role", "azuredisk-csi-attacher-binding"],
            DISK_CONTROLLER,
            &[ATTACHER],
        ),
        DriverRole::new(["azuredisk-external-resizer-role", "azuredisk-csi-resizer-role"], DISK_CONTROLLER, &[RESIZER]),
        DriverRole::new(
            ["csi-azuredisk-controller-role", "csi-azuredisk-controller-binding"],
            DISK_CONTROLLER,
            &[LEASES, NO_SECRET_RULES],
        ),
        DriverRole::new(
            ["csi-azuredisk-node-role", "csi-azuredisk-node-secret-binding"],
            DISK_NODE,
            &[
                &[Rule::on("nodes", &["get"]), Rule::on("csinodes", &["get"]).of_group("storage.k8s.io")],
                NO_SECRET_RULES,
            ],
        ),
    ],
    secret: "csi-azuredisk-config",
    config_map: None,
    config: DriverConfig::LikeCcm(CONFIG),
    node_needs_config: true,
    host_folders: &["/dev", "/sys/bus/scsi/devices", "/sys/class"],
    registrar: "node-driver-registrar",
    attaches: true,
    has_inline_volumes: false,
    fs_group_policy: Some("File"),
    timeout: 600,
    class_defaults: &[(&["skuname", "storageaccounttype"], "StandardSSD_LRS"), (&["cachingmode"], "ReadOnly")],
    own_topology_from: OLDEST_FOR_DRIVERS,
    chart: Err("its chart reads the config from a Secret of another form, or from the hosts"),
    setup: |ccm_spec| {
        Ok(Setup {
            // A kubelet of 1.19 applies no fsGroup to a volume that names no file system.
            provisioner_args: vec!["--feature-gates=Topology=true", "--strict-topology=true", "--default-fstype=ext4"],
            ..setup(ccm_spec)?
        })
    },
};

const FILE_CONTROLLER: &str = "csi-azurefile-controller-sa";
const FILE_NODE: &str = "csi-azurefile-node-sa";
const FILE_IMAGE: &str = "mcr.microsoft.com/oss/kubernetes-csi/azurefile-csi";
const FILE_CHART: [(&str, &str); 2] =
    [("app.kubernetes.io/name", "azurefile-csi-driver"), ("app.kubernetes.io/instance", "azurefile-csi-driver")];

/// Its provisioner gets no `--default-fstype`: with one, the driver would put a disk image on each share.
pub const FILE: CsiDriver = CsiDriver {
    name: "file.csi.azure.com",
    plugin: &VOLUME_PLUGINS[3],
    releases: &[
        Release::new(19, "mcr.microsoft.com/k8s/csi/azurefile-csi", "v1.9.0"),
        Release::new(21, FILE_IMAGE, "v1.24.0"),
        Release::new(27, FILE_IMAGE, "v1.30.2"),
        Release::new(31, FILE_IMAGE, "v1.33.2"),
    ],
    controller: DriverWorkload {
        name: "csi-azurefile-controller",
        account: FILE_CONTROLLER,
        selector: &[("app", "csi-azurefile-controller"), FILE_CHART[0], FILE_CHART[1]],
        container: "azurefile",
        command: None,
        args: &[ENDPOINT, METRICS, NO_SECRET, "--allow-empty-cloud-config=false", "--v=2"],
        companion: None,
    },
    node: DriverWorkload {
        name: "csi-azurefile-node",
        account: FILE_NODE,
        selector: &[("app", "csi-azurefile-node"), FILE_CHART[0], FILE_CHART[1]],
        container: "azurefile",
        command: None,
        args: NODE_ARGS,
        companion: None,
    },
    roles: &[
        DriverRole::new(
            ["azurefile-external-provisioner-role", "azurefile-csi-provisioner-binding"],
            FILE_CONTROLLER,
            &[PROVISIONER],
        ),
        DriverRole::new(["azurefile-external-resizer-role", "azurefile-csi-resizer-role"], FILE_CONTROLLER, &[RESIZER]),
        DriverRole::new(["csi-azurefile-leases-role", "csi-azurefile-leases-binding"], FILE_CONTROLLER, &[LEASES]),
        // A share's key is in a Secret beside its claim.
        DriverRole::new(
            ["csi-azurefile-controller-secret-role", "csi-azurefile-controller-secret-binding"],
            FILE_CONTROLLER,
            &[&[Rule::on("secrets", &["get", "create"])]],
        ),
        DriverRole::new(
            ["csi-azurefile-node-secret-role", "csi-azurefile-node-secret-binding"],
            FILE_NODE,
            &[&[Rule::on("secrets", &["get"]), Rule::on("nodes", &["get"])]],
        ),
    ],
    secret: "csi-azurefile-config",
    config_map: None,
    config: DriverConfig::LikeCcm(CONFIG),
    node_needs_config: true,
    host_folders: &["/dev"],
    registrar: "node-driver-registrar",
    attaches: false,
    has_inline_volumes: true,
    fs_group_policy: None,
    timeout: 300,
    class_defaults: &[],
    own_topology_from: OLDEST_FOR_DRIVERS,
    chart: Err("its chart reads the config from a Secret of another form, or from the hosts"),
    setup: |ccm_spec| {
        let note = "Both ServiceAccounts of file.csi.azure.com may read any Secret, as a share's key can be in any namespace. \
            A storage account that the driver makes for a volume stays when the volume goes, and so does its Secret.";
        Ok(Setup { notes: vec![note.into()], ..setup(ccm_spec)? })
    },
};

fn setup(_: &CcmSpec) -> Result<Setup, Failure> {
    let env = vec![("AZURE_CREDENTIAL_FILE", Setup::path_of(CONFIG))];
    Ok(Setup {
        controller_env: env.clone(),
        node_env: env,
        node_name_variable: Some("KUBE_NODE_NAME"),
        ..Setup::default()
    })
}
