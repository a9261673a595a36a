use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{self, CLOUD_PROVIDER, Flags, Instance};
use crate::model::{Component, Controller, Minor, Mode, RuleId, Severity};
use crate::release::{
    DISABLE_LOGINS_GATE, DISABLE_PROVIDERS_GATE, DUAL_STACK_NODE_IPS, PROVIDERS_OFF_BY_DEFAULT, Setting, SettingKind,
    UMBRELLA_GATE,
};

pub const RULE: Rule = Rule {
    id: RuleId::FatalFlag,
    waivable: true,
    consequence: "The component exits as it starts.",
    reason: "A component exits at start on a flag, feature gate or admission plugin that its release has \
             dropped, whatever the value, and on a locked gate that is set the other way.",
    procedure: Procedure {
        finds: "A flag, feature gate or admission plugin that a later release refuses, or one in the wrong letter \
            case; a `--node-ip` of two IP families that an external kubelet refuses; `CloudAllocator`, which \
            blocks unless the CCM can take it over.",
        see: &[
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -E '^    name: |--feature-gates|--enable-admission'",
            Procedure::KUBELET_FLAGS,
        ],
        fix: "If the setting is about clouds, `ccmctl migrate` or `ccmctl upgrade --to MINOR` removes it, as the \
            finding says. Remove any other yourself, on each host and in the installer's config, before the \
            upgrade.",
        waiver: "If your installer drops the setting as it upgrades, and you have seen that on a test cluster. \
            Never for --node-ip or CloudAllocator, which stop the component during the migration itself.",
    },
    check: Check::Cluster(check),
};

/// A setting that a component has, and that the release table knows.
pub struct Use {
    kind: SettingKind,
    name: String,
    pub value: Option<bool>,
    pub setting: &'static Setting,
}

impl Use {
    pub fn describe(&self) -> String {
        let is_locked = self.setting.fatal_from(self.value) != self.setting.fatal_from(None);
        match (self.kind, self.value) {
            (SettingKind::Gate, Some(value)) if is_locked => format!("the feature gate {}={value}", self.name),
            (SettingKind::Gate, _) => format!("the feature gate {}", self.name),
            (SettingKind::Plugin, _) => format!("the admission plugin {}", self.name),
            _ => format!("--{}", self.name),
        }
    }

    fn is_in(&self, flags: &Flags) -> bool {
        flags::origins::names(flags).contains(&self.name)
    }
}

pub fn uses(context: &Context, instance: &Instance) -> Vec<Use> {
    let flags = instance.flags.names().into_iter().map(|name| (SettingKind::Flag, name.to_string(), None));
    let gates = context.feature_gates(instance).into_iter().map(|(name, value)| (SettingKind::Gate, name, Some(value)));
    let plugins = flags::ADMISSION_PLUGINS.into_iter().flat_map(|name| instance.flags.list(name));
    let all = flags.chain(gates).chain(plugins.map(|name| (SettingKind::Plugin, name.to_string(), None)));
    all.filter_map(|(kind, name, value)| {
        Some(Use { setting: Setting::find(kind, instance.component, &name)?, kind, name, value })
    })
    .collect()
}

fn check(context: &Context, findings: &mut Findings) {
    for instance in context.all() {
        uses(context, instance).iter().for_each(|found| check_use(context, instance, found, findings));
        cloud_allocator(context, instance, findings);
        wrong_today(context, instance, findings);
        dual_stack_node_ip(context, instance, findings);
    }
}

/// What has nothing to do with clouds is reported only on the way to a target.
fn check_use(context: &Context, instance: &Instance, found: &Use, findings: &mut Findings) {
    let (target, setting) = (context.spec.target_minor(), found.setting);
    if target.is_some_and(|target| target < setting.since) {
        findings.block(
            instance.subject(),
            format!("{} is fatal before {}", found.describe(), setting.since),
            "remove it",
        );
        return findings.at(context.locate(instance, &found.name));
    }
    let Some(when) = setting.fatal_from(found.value) else { return };
    let reaches = |minor| target.is_some_and(|target| target >= minor);
    if !setting.is_about_clouds && !reaches(when.earliest) {
        return;
    }
    let is_declared = instance.declaration.is_some();
    let migrated = flags::edited(instance.args, &flags::switchover(instance.component, instance.args, instance.node));
    let goes_with_provider = found.is_in(&instance.flags)
        && !found.is_in(&Flags::of(&migrated))
        && (context.migrating || is_declared)
        && context.spec.upgrade.is_none();
    let is_fatal_already = setting.is_about_clouds && context.written_for(instance) >= Some(when.certain);
    let is_removed = context.strategy.removes(found.kind, instance, &found.name, found.value);
    let by_upgrade = format!("`ccmctl upgrade --to {}` removes it", when.certain);
    let is_for_upgrade = setting.is_about_clouds
        && !is_declared
        && !context.is_from_file(instance)
        && context.spec.upgrade < Some(when.certain);
    // A gate of CSI migration that is off cannot just go.
    let later = if is_for_upgrade && !(found.value == Some(false) && found.name.starts_with(UMBRELLA_GATE)) {
        &by_upgrade
    } else {
        "remove it before that upgrade"
    };
    let (severity, fix) = match () {
        () if is_removed => (Severity::Action, by_upgrade.as_str()),
        () if is_fatal_already => (Severity::Blocker, "remove it: this file is for such a release"),
        () if is_kubeadms_own(context, instance, found) => (Severity::Info, "`kubeadm upgrade` drops it by itself"),
        () if reaches(when.certain) && goes_with_provider => (Severity::Blocker, "the migration removes it"),
        () if reaches(when.certain) => (Severity::Blocker, later),
        // `in-tree-provider` has said it all, but for what is easily missed in an edit by hand.
        () if goes_with_provider && found.kind == SettingKind::Flag => return,
        () if goes_with_provider => (Severity::Action, "the migration removes it"),
        () => (Severity::Warning, later),
    };
    findings.add(severity, instance.subject(), format!("{} is fatal from {when}", found.describe()), fix);
    findings.at(context.locate(instance, &found.name));
}

/// An upgrade writes a static pod anew from `kubeadm-config`, and takes one flag out of the kubelet's.
fn is_kubeadms_own(context: &Context, instance: &Instance, found: &Use) -> bool {
    let is_eligible = !found.setting.is_about_clouds && instance.declaration.is_none();
    let config = context.snapshot.kubeadm_config.value().filter(|_| is_eligible);
    config.is_some_and(|config| match instance.component {
        Component::Kubelet => found.name == "container-runtime",
        component => !found.is_in(&Flags::of(&flags::kubeadm::args(config, component).unwrap_or_default())),
    })
}

/// What no release takes, or none that checks it.
fn wrong_today(context: &Context, instance: &Instance, findings: &mut Findings) {
    let flags = &instance.flags;
    let odd_flag =
        flags.names().into_iter().find(|name| name.chars().any(char::is_uppercase)).map(|name| format!("--{name}"));
    let odd_name =
        flags.get(CLOUD_PROVIDER).filter(|name| name.chars().any(char::is_uppercase) && !name.contains(['$', '{']));
    if let Some(word) = odd_flag.or(odd_name.map(String::from)) {
        findings.block(
            instance.subject(),
            format!("{word} is fatal in every release: letter case counts"),
            "write it in lower case",
        );
        findings.at(context.locate(instance, &word));
    }
    let is_checked =
        context.spec.target_minor().is_some_and(|target| (PROVIDERS_OFF_BY_DEFAULT..Minor(31)).contains(&target));
    let has_gate_off = [DISABLE_PROVIDERS_GATE, DISABLE_LOGINS_GATE]
        .iter()
        .any(|gate| flags.feature_gates().get(*gate) == Some(&false));
    if is_checked && has_gate_off && instance.component == Component::ApiServer && flags.mode() == Mode::External {
        findings.block(
            instance.subject(),
            "with DisableCloudProviders or DisableKubeletCloudCredentialProviders set to false, 1.29 and 1.30 exit on --cloud-provider=external",
            "remove its cloud flags",
        );
    }
}

fn cloud_allocator(context: &Context, instance: &Instance, findings: &mut Findings) {
    let flags = &instance.flags;
    if instance.component == Component::ControllerManager
        && flags.allocates_from_cloud()
        && flags.selects(Controller::NodeIpam)
    {
        let can_move =
            flags.is_in_tree() && context.ccm_spec.as_ref().is_some_and(|ccm_spec| ccm_spec.gets(Controller::NodeIpam));
        let (severity, fix) = match can_move {
            true => (Severity::Action, "`ccmctl migrate` moves node IPAM to the CCM"),
            false => (Severity::Blocker, "move node IPAM to a CCM that has it"),
        };
        findings.add(
            severity,
            instance.subject(),
            "--cidr-allocator-type=CloudAllocator is fatal once the provider is external",
            fix,
        );
        findings.at(context.locate(instance, "cidr-allocator-type"));
    }
}

/// A kubelet with no provider takes two addresses, so this is met in an adoption (cloud-provider-openstack#2322).
fn dual_stack_node_ip(context: &Context, kubelet: &Instance, findings: &mut Findings) {
    let (gate, [alpha, beta]) = DUAL_STACK_NODE_IPS;
    let has_two =
        kubelet.component == Component::Kubelet && kubelet.flags.get("node-ip").is_some_and(|ip| ip.contains(','));
    let is_external = kubelet.flags.mode() == Mode::External
        || (context.migrating && !context.strategy.is_halfway && kubelet.declaration.is_none());
    let Some(minor) = (has_two && is_external).then(|| context.minor_of(kubelet)).flatten() else { return };
    if minor < alpha || !context.feature_gates(kubelet).get(gate).copied().unwrap_or(minor >= beta) {
        let fix = match minor < alpha {
            true => format!("give it one address, or upgrade to {beta} first"),
            false => format!("turn on the feature gate {gate} in the kubelet and the CCM, or give it one address"),
        };
        let message = format!("in {minor}, an external kubelet exits on a --node-ip of two IP families");
        findings.block(kubelet.subject(), message, fix);
        findings.at(context.locate(kubelet, "node-ip"));
    }
}
