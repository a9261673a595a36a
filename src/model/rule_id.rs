use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// The audit's rules. Their IDs, in kebab case, are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum RuleId {
    Autoscaler,
    BackupMissing,
    CcmPlacement,
    CcmVersion,
    ConfigChangedDefault,
    ConfigCredentials,
    ConfigScope,
    ConfigTruncatedValue,
    ConfigUnknownKey,
    ControllerMissing,
    CsiDriverMissing,
    CsiMigration,
    Drain,
    FatalFlag,
    FileChanged,
    FileEncoding,
    HostNotReady,
    InTreeProvider,
    InstallerConfig,
    InstallerDrift,
    KnownFault,
    KubeProxyName,
    KubeletCertificates,
    LeaderMigration,
    LoadBalancer,
    MadeAfterSwitch,
    MixedState,
    NodeAddresses,
    NodeDeletion,
    NodeLabels,
    NodeNotReady,
    NodeRename,
    OwnedObject,
    Permissions,
    PodAdmission,
    PodDevices,
    ProviderId,
    ProviderUnproven,
    RegistryCredentials,
    RollbackUnavailable,
    Routes,
    ShadowedFlags,
    StrayManifest,
    UnconfirmedEdit,
    UnlistedStandby,
    Unsupported,
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}
