//! Machines that die or are replaced. Only a running `cloud-node-lifecycle` deletes a dead machine's Node.

use serde_json::json;

use super::World;
use super::clouds::with_condition;
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS};
use super::kubelets::pod_on;
use crate::installer::kubeadm;
use crate::model::{Component, Controller, Kind};

/// `--node-monitor-grace-period`.
const SILENCE: u64 = 40;

impl World {
    pub fn is_dead(&self, name: &str) -> bool {
        self.dead_since.borrow().contains_key(name)
    }

    pub fn terminate(&self, name: &str) {
        self.dead_since.borrow_mut().entry(name.into()).or_insert(self.now());
        self.cluster.paths.borrow_mut().retain(|path, _| !path.contains(name));
        let mut host = self.hosts.host(name);
        (host.processes, host.revert_at) = (Vec::new(), None);
    }

    pub(super) fn run_node_lifecycle(&self) {
        for (name, _) in self.dead_since.borrow().iter().filter(|(_, since)| self.now() >= *since + SILENCE) {
            let object = Kind::Node.named(name);
            let Some(node) = self.cluster.peek(&object) else { continue };
            let conditions = with_condition(&node, json!({"type": "Ready", "status": "Unknown"}));
            self.cluster.put(&object, &json!({"status": {"conditions": conditions}}));
            if self.now().is_multiple_of(5) && self.owner(Controller::CloudNodeLifecycle).is_some() {
                [object, pod_on(name), Kind::Lease.within("kube-node-lease", name)]
                    .iter()
                    .for_each(|one| self.cluster.remove(one));
            }
        }
    }

    /// A new machine joins in the place of the second, from configs that say `external`. It has no backups.
    pub async fn replace_control_plane_node(&self) {
        let name = CONTROL_PLANE[1];
        self.cluster.remove(&Kind::Node.named(name));
        self.cluster.remove(&pod_on(name));
        Component::CONTROL_PLANE
            .iter()
            .for_each(|one| self.cluster.remove(&Kind::Pod.in_system(&format!("{one}-{name}"))));
        let old = self.hosts.host(name).processes.clone();
        self.add_node(name, 2);
        {
            let mut host = self.hosts.host(name);
            host.processes = old.into_iter().filter(|process| process.program == super::behaviour::CCM).collect();
            for (path, from, to) in [
                (KUBELET_FLAGS.into(), "=aws", format!("=external --hostname-override={name}")),
                (kubeadm::usual_path(Component::ControllerManager), "=aws", "=external".into()),
                (kubeadm::usual_path(Component::ApiServer), "    - --cloud-provider=aws\n", String::new()),
            ] {
                let text = host.files[&path].replace(from, &to).replace("    - --cloud-config=/etc/cloud.conf\n", "");
                host.files.insert(path, text);
            }
        }
        self.idle(20).await;
    }
}
