use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{CCM_LOCK, Flags};
use crate::model::{Ccm, Component, Kind, Minor, Permission, RuleId, SYSTEM_NAMESPACE, Severity};
use crate::provider::CcmSpec;
use crate::release::LEASE_LOCKS;

pub const RULE: Rule = Rule {
    id: RuleId::Permissions,
    waivable: true,
    consequence: "The CCM looks healthy, and Nodes stay tainted or Services get no address.",
    reason: "kube-controller-manager's roles come with the cluster, and a CCM's do not. With \
             --use-service-account-credentials it acts as other accounts too. Its cloud calls differ as well, \
             which cannot be seen from the cluster.",
    procedure: Procedure {
        finds: "What a CCM's accounts may not do, by their roles; cloud permissions that the CCM or a CSI driver \
            needs, and the in-tree provider did not.",
        see: &[
            r#"kubectl auth can-i --list --as "system:serviceaccount:kube-system:$ACCOUNT""#,
            "ccmctl generate permissions",
        ],
        fix: "Add the verbs that the finding lists to the CCM's role. In the cloud, grant what `ccmctl generate \
            permissions` writes.",
        waiver: "If the account has those rights from another authorizer than RBAC, or the cloud's policy has them \
            already.",
    },
    check: Check::Cluster(check),
};

const OTHER_ACCOUNTS: &str = "use-service-account-credentials";

fn check(context: &Context, findings: &mut Findings) {
    let Some(ccm_spec) = &context.ccm_spec else { return };
    let Some(ccm) = context.snapshot.ccm() else {
        let mut managers = context.all().filter(|instance| instance.component == Component::ControllerManager);
        let manager =
            managers.find(|manager| manager.flags.is_in_tree() && manager.flags.switch(OTHER_ACCOUNTS) == Some(true));
        if let Some((manager, account)) = manager.zip(ccm_spec.provider.info().second_account) {
            let message =
                format!("with --{OTHER_ACCOUNTS}, a CCM would act as a second account, {SYSTEM_NAMESPACE}/{account}");
            findings.add(
                Severity::Info,
                manager.subject(),
                message,
                "the generated manifests leave that flag out; with others, let that account patch services/status",
            );
            findings.at(context.locate(manager, OTHER_ACCOUNTS));
        }
        return;
    };
    for (account, needs) in needs(ccm_spec, ccm) {
        let Some(grants) = context.snapshot.grants.get(&account) else { continue };
        let missing = needs.iter().filter(|need| !grants.iter().any(|grant| grant.allows(need)));
        let missing: Vec<_> = missing.map(ToString::to_string).collect();
        if !missing.is_empty() {
            let severity = if context.migrating { Severity::Blocker } else { Severity::Warning };
            findings.add(
                severity,
                &ccm.workload,
                format!("its account {account} may not {}", missing.join(", ")),
                "add that to its role",
            );
        }
    }
}

/// By account. Only what every build of a CCM needs counts: others' manifests differ in the rest.
fn needs(ccm_spec: &CcmSpec, ccm: &Ccm) -> Vec<(String, Vec<Permission>)> {
    let flags = Flags::of(&ccm.args);
    let Some(placement) = ccm.placement.as_ref().filter(|_| !flags.has("kubeconfig")) else { return Vec::new() };
    let below = |verb, kind, part: &str| Permission {
        resource: format!("{}/{part}", Kind::resource(kind).1),
        ..Permission::on(verb, kind, None)
    };
    let lease = flags.lease(CCM_LOCK);
    let mut own = ccm_spec.permissions();
    own.retain(|need| {
        ["nodes", "nodes/status", "services", "services/status"].contains(&need.resource.as_str())
            && need.verb != "update"
    });
    let mut all = Vec::new();
    if flags.switch(OTHER_ACCOUNTS) == Some(true) {
        own.retain(|need| ["list", "watch"].contains(&need.verb.as_str()));
        own.push(Permission {
            namespace: Some(SYSTEM_NAMESPACE.into()),
            // A role may list the accounts. This one is the node controllers'.
            name: Some("node-controller".into()),
            ..below("create", Kind::ServiceAccount, "token")
        });
        own.retain(|need| ccm_spec.minor >= TOKENS || need.verb != "create");
        let second = ccm_spec.provider.info().second_account.map(|name| format!("{SYSTEM_NAMESPACE}/{name}"));
        all.extend(second.map(|account| (account, vec![below("patch", Kind::Service, "status")])));
    }
    if flags.switch("leader-elect") != Some(false) && ccm_spec.minor >= LEASE_LOCKS {
        own.extend(["get", "update"].map(|verb| Permission {
            name: Some(lease.name.clone()),
            ..Permission::on(verb, Kind::Lease, lease.namespace.as_deref())
        }));
    }
    all.insert(0, (placement.account.clone(), own));
    all
}

/// From here on the libraries ask for a token, where they had read one from a Secret.
const TOKENS: Minor = Minor(21);
