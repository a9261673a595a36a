use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::Instance;
use crate::model::{Component, Creator, DriverObject, Fact, Kind, RuleId, SYSTEM_NAMESPACE};
use crate::provider::{self, CsiDriver, DriverSpec, OLDEST_FOR_DRIVERS};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};
use crate::strategy::{DriverWork, has_driver};

pub const RULE: Rule = Rule {
    id: RuleId::CsiDriverMissing,
    waivable: true,
    consequence: "Volumes fail when a pod next moves.",
    reason: "A CCM has no volume code. In-tree volumes work afterwards only through a CSI driver. Mounted volumes \
             keep working without it, so the fault shows only when a pod moves.",
    procedure: Procedure {
        finds: "An in-tree volume or StorageClass without its CSI driver, in the cluster or on a Node, or a \
            warning where files do not show the driver; a driver whose own migration switch is off; a disk or \
            a parameter that the driver refuses. With `--install-csi-driver`, what would keep ccmctl from \
            installing it.",
        see: &["kubectl get storageclasses,csidrivers,csinodes", "kubectl get persistentvolumes -o wide"],
        fix: "Grant what `ccmctl generate permissions` writes, and pass --install-csi-driver to `ccmctl \
            migrate`. Or install the driver yourself. Delete classes that nothing uses, and replace volumes \
            that the driver refuses.",
        waiver: "For a class or a volume that no pod will use again, or for a Node on which no such volume can ever \
            be.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    for plugin in
        VOLUME_PLUGINS.iter().filter(|_| snapshot.csi_drivers.value().is_some() || snapshot.cluster.server.is_none())
    {
        let mut managers = context.of(Component::ControllerManager);
        let stays_in_tree = strategy.is_managed()
            || (strategy.is_halfway && managers.all(|manager| !strategy.gates_for(plugin, manager).is_empty()));
        let is_asked_for = strategy.drivers.iter().any(|driver| driver.name == plugin.csi_driver);
        if (is_asked_for || !stays_in_tree) && snapshot.uses_plugin(plugin.name) {
            check_plugin(context, plugin, findings);
        }
    }
}

fn check_plugin(context: &Context, plugin: &VolumePlugin, findings: &mut Findings) {
    let (snapshot, name) = (context.snapshot, plugin.csi_driver);
    let is_installed = has_driver(snapshot, plugin);
    let work = context.strategy.driver_work().into_iter().find(|(driver, _)| driver.name == name);
    for volume in snapshot.volume_uses().filter(|volume| volume.plugin == plugin.name) {
        if let Some(refusal) = plugin.refusal(&volume.settings) {
            findings.block(&volume.subject, refusal, "replace it with a volume or class that the driver takes");
        } else if is_installed || work.is_some() {
            continue;
        } else if snapshot.csi_drivers.value().is_none() {
            let message =
                format!("uses {}, and the files do not show whether its CSI driver {name} is installed", plugin.name);
            findings.warn(
                &volume.subject,
                message,
                format!("audit the live cluster, or {}", how_to_install(context, plugin)),
            );
        } else {
            let message = format!("uses {}, and the CSI driver {name} is not installed", plugin.name);
            findings.block(&volume.subject, message, how_to_install(context, plugin));
        }
    }
    match work {
        Some((_, DriverWork::Prove)) => {
            findings.action(plugin.driver(), "is not proven", "`ccmctl migrate` proves it, and leaves it as it is")
        }
        Some((driver, work)) => return check_installation(context, driver, work, findings),
        None if !is_installed => return,
        None => {}
    }
    if let Some(Fact::Known { value: false, origin }) = snapshot.csi_switches.get(plugin.name) {
        let fix = format!(
            "set csi-migration to \"true\" in the ConfigMap {origin}, give the driver the output of `ccmctl generate \
             cloud-conf --csi`, and restart it"
        );
        findings.block(plugin.driver(), "has its own migration switch off, and refuses in-tree volumes", fix);
    }
    // The step waits for a driver that has just been committed.
    let is_awaited = work.is_some() && snapshot.creator_of(&plugin.driver()) == Some(Creator::Generate);
    for node in context.nodes_at_stake().filter(|_| snapshot.csi_nodes.value().is_some() && !is_awaited) {
        if !snapshot.lists_driver(&node.name, name) {
            let fix = "let the driver's DaemonSet run here, or waive this if no such volume can";
            findings.block(node.subject(), format!("the CSI driver {name} does not run here"), fix);
        }
    }
}

/// An installer that brings its own CCM brings the driver with it.
fn installer_of_driver(context: &Context) -> Option<&'static str> {
    let brings_it = context.strategy.rollout.is_some_and(|rollout| rollout.own_ccm.is_some());
    context.strategy.installer.filter(|_| brings_it).map(|installer| installer.name)
}

fn how_to_install(context: &Context, plugin: &VolumePlugin) -> String {
    let (name, minor) = (plugin.csi_driver, context.snapshot.minor());
    let driver =
        provider::csi_driver(name).filter(|_| context.cloud.as_ref().is_none_or(|cloud| cloud == plugin.cloud));
    match (driver.map(|driver| minor.map(|minor| driver.release(minor))), installer_of_driver(context)) {
        (None, _) => format!("delete it, as it is for another cloud; or install {name} yourself"),
        (_, Some(installer)) => format!("have {installer} install {name}"),
        (Some(Some(None)), _) => format!(
            "install {name} yourself, or first upgrade to {OLDEST_FOR_DRIVERS}, where --install-csi-driver does it"
        ),
        (Some(version), _) => {
            let version = version.flatten().map(|release| format!(" {}", release.tag)).unwrap_or_default();
            format!("pass --install-csi-driver to `ccmctl migrate`, which installs and proves {name}{version}")
        }
    }
}

/// What would keep the driver that ccmctl generates from working.
fn check_installation(context: &Context, driver: &'static CsiDriver, work: DriverWork, findings: &mut Findings) {
    let (snapshot, subject) = (context.snapshot, driver.plugin.driver());
    if let Some(installer) = installer_of_driver(context) {
        let fix = format!("have {installer} install it, and ccmctl then proves it");
        return findings.block(subject, format!("{installer} would install a second one with its CCM"), fix);
    }
    let driver_spec = match DriverSpec::new(driver, snapshot, context.spec) {
        Ok(driver_spec) => driver_spec,
        Err(failure) => return findings.block(subject, failure.message, failure.hints.join("; ")),
    };
    let state = if has_driver(snapshot, driver.plugin) { "is not proven" } else { "is not installed" };
    findings.action(&subject, state, format!("`ccmctl migrate` installs and proves {}", driver_spec.version()));
    findings.list.extend(driver_spec.findings());
    if let Err(failure) = driver_spec.manifests() {
        findings.warn(&subject, failure.message, failure.hints.join("; "));
    }
    let is_taken = |found: &&DriverObject| {
        let is_created = work == DriverWork::Install || found.object.kind == Kind::Secret;
        found.driver == driver.name && found.creator == Creator::Other && is_created
    };
    for found in snapshot.csi_objects.iter().filter(is_taken) {
        let message = format!("has a name that {} needs, and ccmctl did not create it", driver.name);
        findings.block(&found.object, message, "delete it, if nothing uses it; or install the driver yourself");
    }
    for node in snapshot.nodes.items().iter().filter(|node| node.os != "windows" && context.strategy.is_excused(node)) {
        let message = format!("need not run {}, so such a volume may not mount here", driver.name);
        findings.block(node.subject(), message, "waive this only if no such volume can be here");
    }
    for node in snapshot.nodes.items().iter().filter(|node| node.os == "windows") {
        let message = format!("runs Windows, and ccmctl installs {} only on Linux", driver.name);
        findings.block(
            node.subject(),
            message,
            "install the driver yourself, or waive this if no such volume can be here",
        );
    }
    let is_enforced = snapshot.pod_security.as_ref().is_some_and(|level| level != "privileged");
    let has_policies = |server: &Instance| server.flags.list("enable-admission-plugins").contains(&"PodSecurityPolicy");
    if is_enforced || context.of(Component::ApiServer).any(has_policies) {
        let message = format!("pod admission may refuse the pods of {}, which are privileged", driver.name);
        let fix = format!("allow that to the ServiceAccounts {}", driver.accounts().join(" and "));
        findings.warn(Kind::Namespace.named(SYSTEM_NAMESPACE), message, fix);
    }
}
