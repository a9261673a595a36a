//! Who installed the cluster, and so whether an edit on a host lasts.

pub mod kubeadm;
mod others;

use crate::model::{Fact, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling {
    /// `migrate` edits the hosts.
    HostEdits,
    /// An edit on a host would be undone. The change belongs in this place.
    OwnConfig(&'static str),
    /// The vendor owns the control plane.
    Managed,
}

pub struct Installer {
    pub name: &'static str,
    pub handling: Handling,
    recognises: fn(&Snapshot) -> bool,
}

/// kubeadm comes last: several other installers use it, and look like it too.
pub fn recognise(snapshot: &Snapshot) -> Fact<&'static Installer> {
    let found = others::INSTALLERS.iter().chain([&kubeadm::KUBEADM]).find(|installer| (installer.recognises)(snapshot));
    match (found, snapshot.kubeadm_config.unknown_reason()) {
        (Some(installer), _) => Fact::known(installer, "its marks on the cluster"),
        (None, Some(reason)) => Fact::unknown(reason),
        (None, None) => Fact::Absent,
    }
}
