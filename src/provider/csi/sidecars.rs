//! The containers of kubernetes-csi that stand between Kubernetes and any driver.

use crate::model::Minor;

#[derive(Clone, Copy, PartialEq)]
pub enum Sidecar {
    Provisioner,
    Attacher,
    Resizer,
    Registrar,
}

impl Sidecar {
    pub fn name(self) -> &'static str {
        match self {
            Self::Provisioner => "csi-provisioner",
            Self::Attacher => "csi-attacher",
            Self::Resizer => "csi-resizer",
            Self::Registrar => "csi-node-driver-registrar",
        }
    }

    /// Sets that KubeOne has shipped for these minors. The provisioner needs 1.20 from v3.
    pub fn tag(self, minor: Minor) -> &'static str {
        let tags = match minor.0 {
            ..=19 => ["v2.2.2", "v3.3.0", "v1.3.0", "v2.4.0"],
            20..=26 => ["v3.1.0", "v3.4.0", "v1.4.0", "v2.5.1"],
            27..=30 => ["v4.0.1", "v4.5.1", "v1.10.1", "v2.10.1"],
            31.. => ["v5.2.0", "v4.8.1", "v1.13.2", "v2.13.0"],
        };
        tags[self as usize]
    }

    pub fn default_image(self, minor: Minor, provisioner_tag: Option<&str>) -> String {
        let tag = provisioner_tag.filter(|_| self == Self::Provisioner).unwrap_or(self.tag(minor));
        format!("registry.k8s.io/sig-storage/{}:{tag}", self.name())
    }
}
