use serde_json::Value;

use super::FlagEdit;

/// What a kubelet needs to log in to a registry through a plugin.
#[derive(Debug, Clone, PartialEq)]
pub struct CredentialSetup {
    /// The plugin's file name.
    pub program: &'static str,
    /// The CredentialProviderConfig.
    pub config: Value,
    /// Before 1.24 the kubelet's support for plugins is off.
    pub gate: Option<&'static str>,
    /// The kubelet's flag for the built-in login, which later releases refuse.
    pub obsolete_flag: Option<&'static str>,
}

impl CredentialSetup {
    pub const CONFIG_FLAG: &str = "image-credential-provider-config";
    pub const FOLDER_FLAG: &str = "image-credential-provider-bin-dir";
    /// Below /opt, which can be written even where /usr cannot.
    pub const HOME: &str = "/opt/kubelet-credential-providers";
    pub const CONFIG_PATH: &str = "/opt/kubelet-credential-providers/config.yaml";
    pub const FOLDER: &str = "/opt/kubelet-credential-providers/bin";

    pub fn program_path(&self) -> String {
        format!("{}/{}", Self::FOLDER, self.program)
    }

    pub fn flags(&self) -> Vec<FlagEdit> {
        let paths =
            [FlagEdit::set(Self::CONFIG_FLAG, Self::CONFIG_PATH), FlagEdit::set(Self::FOLDER_FLAG, Self::FOLDER)];
        paths
            .into_iter()
            .chain(self.obsolete_flag.map(FlagEdit::remove))
            .chain(self.gate.map(|gate| FlagEdit::gates_on([gate])))
            .collect()
    }
}
