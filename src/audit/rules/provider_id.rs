use std::collections::BTreeMap;

use regex::Regex;

use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Component, RuleId};
use crate::syntax::redact::{MASK, pattern};

pub const RULE: Rule = Rule {
    id: RuleId::ProviderId,
    waivable: true,
    consequence: "The Node is bound to another machine, is never initialised, or is deleted.",
    reason: "A CCM finds a Node's machine by its providerID, which can be set once and never changed. With a \
        wrong one the Node is bound to another machine, or deleted as soon as it is not Ready.",
    procedure: Procedure {
        finds: "A providerID that is malformed, shared or missing, on a Node or in a kubelet's config. On vSphere \
            a missing one blocks, as the CCM would bind the Node for good to the first machine of that name, \
            and so does one that is not the machine's UUID.",
        see: &[
            "kubectl get nodes -o 'custom-columns=NAME:.metadata.name,ID:.spec.providerID,UUID:.status.nodeInfo.systemUUID'",
        ],
        fix: "Set a missing providerID with kubectl patch, after you have checked it in the cloud: it can be set \
            only once. For a wrong ID, drain the node, correct any ID in the kubelet's flags or config, delete \
            its Node and restart the kubelet. Of two Nodes with one ID, delete the stale Node.",
        waiver: "Only if the CCM is known to find that machine. Otherwise it deletes the Node as soon as that is \
            not Ready.",
    },
    check: Check::Cluster(check),
};

const REGISTER_AGAIN: &str = "drain the node, delete its Node, and restart the kubelet, so that it registers again";

fn check(context: &Context, findings: &mut Findings) {
    let format = context.provider().map(|provider| pattern(provider.info().id_pattern));
    check_flags(context, format.as_ref(), findings);
    let Some((ccm_spec, format)) = context.ccm_spec.as_ref().zip(format) else { return };
    let is_migrated = !context.migrating && context.snapshot.ccm().is_some();
    let migrated = context.snapshot.nodes.items().iter().filter(|_| is_migrated);
    for node in migrated.clone() {
        if let Some(id) = node.provider_id.as_ref().filter(|id| !format.is_match(id)) {
            let message = format!("the CCM cannot read its providerID {id}");
            findings.warn(node.subject(), message, REGISTER_AGAIN);
        }
    }
    let mut owners = BTreeMap::new();
    for node in migrated.filter(|node| node.provider_id.is_none() && !node.is_uninitialized()) {
        findings.warn(
            node.subject(),
            "has no providerID and no taint, so the CCM passes over it",
            format!("`ccmctl taint {}` has the CCM initialise it", node.name),
        );
    }
    for node in context.nodes_at_stake() {
        match &node.provider_id {
            Some(id) if !format.is_match(id) => {
                findings.block(node.subject(), format!("the CCM cannot read its providerID {id}"), REGISTER_AGAIN)
            }
            Some(id) => {
                if let Some(other) =
                    ccm_spec.provider.machine(id).and_then(|machine| owners.insert(machine, &node.name))
                {
                    findings.block(
                        node.subject(),
                        format!("its providerID names the same machine as that of {other}"),
                        "delete the Node that is stale",
                    );
                }
            }
            None if ccm_spec.provider.finds_by_name(node, ccm_spec.minor) => {
                findings.action(
                    node.subject(),
                    "has no providerID",
                    "`ccmctl migrate` has the CCM set it, which cannot be undone",
                );
            }
            None => findings.block(
                node.subject(),
                "has no providerID, and the CCM cannot find its machine by its name",
                format!(
                    "set spec.providerID, which can be done only once, in the form {}",
                    ccm_spec.provider.info().id_pattern
                ),
            ),
        }
    }
}

/// What a config gives the kubelets of new machines. They write it to their Nodes for good.
fn check_flags(context: &Context, format: Option<&Regex>, findings: &mut Findings) {
    for kubelet in context.declared.iter().filter(|one| one.component == Component::Kubelet) {
        let is_literal = |id: &&str| !id.contains(['$', '{', '%', '`', '<']) && !id.contains(MASK);
        let Some(id) = kubelet.flags.get("provider-id").filter(is_literal) else { continue };
        // A bare word is most often the cloud's name, or stands for what a script puts there.
        let is_bare = id.chars().all(|c| c.is_ascii_lowercase());
        if is_bare || format.is_some_and(|format| id.contains("://") && !format.is_match(id) && id == id.to_lowercase())
        {
            findings.block(
                kubelet.subject(),
                format!("its providerID {id} is no machine's ID, and every Node from this config would get it"),
                "remove it, so that the CCM sets the ID",
            );
            findings.at(context.locate(kubelet, "provider-id"));
        }
    }
}
