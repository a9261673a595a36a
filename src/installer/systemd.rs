//! Units that someone wrote by hand. It is what is left when no other installer has left a mark.

use super::{Handling, Installer};
use crate::model::Fact;

pub const SYSTEMD: Installer = Installer {
    id: "systemd",
    name: "plain systemd",
    handling: Handling::HostEdits,
    upgrade: &[
        "systemctl restart kube-apiserver kube-controller-manager kube-scheduler    # on each control-plane host in turn, with the binaries of that release",
        "systemctl restart kubelet    # on each node in turn, drained, with the binary of that release",
    ],
    recognises: |snapshot| snapshot.kubeadm_config == Fact::Absent && snapshot.nodes.value().is_some(),
    rewrites: |_, _| Ok(false),
};
