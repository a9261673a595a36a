mod autoscaler;
mod backup_missing;
mod ccm_placement;
mod ccm_version;
mod config;
mod config_scope;
mod controller_missing;
mod csi_driver_missing;
mod csi_migration;
mod drain;
pub(super) mod fatal_flag;
mod file_changed;
mod host_not_ready;
pub(super) mod in_tree_provider;
mod installer_config;
mod installer_drift;
mod known_fault;
mod kube_proxy_name;
mod kubelet_certificates;
mod leader_migration;
mod load_balancer;
mod made_after_switch;
mod mixed_state;
mod node_addresses;
mod node_deletion;
mod node_labels;
mod node_not_ready;
mod node_rename;
mod owned_object;
mod permissions;
mod pod_admission;
mod procedure;
mod provider_id;
mod provider_unproven;
pub(super) mod registry_credentials;
mod rollback_unavailable;
mod routes;
mod shadowed_flags;
mod stray_manifest;
mod unconfirmed_edit;
mod unlisted_standby;
mod unsupported;

pub use self::procedure::Procedure;
use super::Context;
use crate::model::{Finding, Location, RuleId, Severity, Subject};
use crate::strategy::Rollback;

pub const RULES: &[Rule] = &[
    in_tree_provider::RULE,
    fatal_flag::RULE,
    unsupported::RULE,
    provider_unproven::RULE,
    mixed_state::RULE,
    controller_missing::RULE,
    leader_migration::RULE,
    unlisted_standby::RULE,
    node_rename::RULE,
    kube_proxy_name::RULE,
    node_not_ready::RULE,
    node_deletion::RULE,
    autoscaler::RULE,
    provider_id::RULE,
    node_addresses::RULE,
    node_labels::RULE,
    pod_admission::RULE,
    pod_admission::DEVICES,
    config_scope::RULE,
    config::CREDENTIALS,
    config::TRUNCATED_VALUE,
    config::CHANGED_DEFAULT,
    config::UNKNOWN_KEY,
    config::FILE_ENCODING,
    load_balancer::RULE,
    routes::RULE,
    csi_driver_missing::RULE,
    csi_migration::RULE,
    drain::RULE,
    registry_credentials::RULE,
    ccm_placement::RULE,
    ccm_version::RULE,
    known_fault::RULE,
    permissions::RULE,
    kubelet_certificates::RULE,
    shadowed_flags::RULE,
    stray_manifest::RULE,
    installer_drift::RULE,
    installer_config::RULE,
    owned_object::RULE,
    host_not_ready::RULE,
    unconfirmed_edit::RULE,
    rollback_unavailable::RULE,
    backup_missing::RULE,
    file_changed::RULE,
    made_after_switch::RULE,
];

pub struct Rule {
    pub id: RuleId,
    /// False where no operator could make going ahead safe.
    pub waivable: bool,
    /// What follows from a finding that is left as it is.
    pub consequence: &'static str,
    pub reason: &'static str,
    pub procedure: Procedure,
    check: Check,
}

enum Check {
    Cluster(fn(&Context, &mut Findings)),
    /// Only `ccmctl rollback` asks.
    Rollback(fn(&Rollback, &mut Findings)),
    Both(fn(&Context, &mut Findings), fn(&Rollback, &mut Findings)),
}

impl Rule {
    /// Whether `ccmctl audit` checks it, and whether `ccmctl rollback` does.
    pub fn is_checked_by(&self) -> (bool, bool) {
        (!matches!(self.check, Check::Rollback(_)), !matches!(self.check, Check::Cluster(_)))
    }

    /// Its own findings, and those that the provider made under its ID.
    pub(super) fn findings(&self, context: &Context) -> Vec<Finding> {
        let of_provider = context.of_provider.iter().filter(|finding| finding.rule == self.id);
        let mut findings = Findings { rule: self.id, list: of_provider.cloned().collect() };
        if let Check::Cluster(check) | Check::Both(check, _) = self.check {
            check(context, &mut findings);
        }
        self.explained(findings)
    }

    fn explained(&self, findings: Findings) -> Vec<Finding> {
        findings.list.into_iter().map(|finding| Finding { consequence: self.consequence.into(), ..finding }).collect()
    }

    pub(super) fn rollback_findings(&self, rollback: &Rollback) -> Vec<Finding> {
        let mut findings = Findings { rule: self.id, list: Vec::new() };
        if let Check::Rollback(check) | Check::Both(_, check) = self.check {
            check(rollback, &mut findings);
        }
        self.explained(findings)
    }
}

struct Findings {
    rule: RuleId,
    list: Vec<Finding>,
}

impl Findings {
    fn add(
        &mut self,
        severity: Severity,
        subject: impl Into<Subject>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.list.push(Finding::new(self.rule, severity, subject, message).fix(fix));
    }

    /// Says where the finding that was added last is written.
    fn at(&mut self, location: Option<Location>) {
        self.list.last_mut().into_iter().for_each(|finding| finding.location = location.clone());
    }

    fn warn(&mut self, subject: impl Into<Subject>, message: impl Into<String>, fix: impl Into<String>) {
        self.add(Severity::Warning, subject, message, fix);
    }

    fn action(&mut self, subject: impl Into<Subject>, message: impl Into<String>, fix: impl Into<String>) {
        self.add(Severity::Action, subject, message, fix);
    }

    fn block(&mut self, subject: impl Into<Subject>, message: impl Into<String>, fix: impl Into<String>) {
        self.add(Severity::Blocker, subject, message, fix);
    }
}
