//! Kubelets that the operator edits: on Windows, and on the Nodes of `--manual-nodes`.

use crate::flags::{self, HOSTNAME_OVERRIDE};
use crate::model::{AWAITS_PROOF, Change, FlagEdit, Gate, Kind, Node, ShownEdit, Task};

pub fn task(nodes: &[(&Node, Vec<FlagEdit>)]) -> Task {
    let shown = |(node, edits): &(&Node, Vec<FlagEdit>)| {
        let args = node.kubelet_args.value().map_or(&[][..], Vec::as_slice);
        ShownEdit::of_args(format!("the kubelet's flags on {}", node.name), args, &flags::edited(args, edits))
    };
    let pins = nodes.iter().flat_map(|(_, edits)| edits).any(|edit| edit.name() == HOSTNAME_OVERRIDE);
    let caution =
        "Make a node's whole edit before its restart: an external kubelet under another name kills every container.";
    let reports =
        nodes.iter().map(|(node, edits)| Gate::KubeletReports { node: node.name.clone(), edits: edits.clone() });
    Task {
        what: "On each of these nodes, one at a time, edit the kubelet's flags where they are written, and restart it"
            .into(),
        edits: nodes.iter().map(shown).collect(),
        cautions: pins.then(|| caution.into()).into_iter().collect(),
        done_when: reports.collect(),
        ..Task::default()
    }
}

/// A kubelet that has taken another name still answers, and leaves this Node's Lease alone.
pub fn is_alive(node: &Node) -> [Gate; 2] {
    [
        Gate::LeaseRenewing { lease: Kind::Lease.within("kube-node-lease", &node.name) },
        Gate::NodeReady { node: node.name.clone() },
    ]
}

pub fn mark(node: &Node, is_set: bool) -> Change {
    let value = |is_there: bool| is_there.then(|| "true".into());
    let object = Kind::Node.named(&node.name);
    Change::Annotate { object, key: AWAITS_PROOF.into(), before: value(!is_set), value: value(is_set) }
}
