//! Makes each change. All can be made twice without harm.

mod csi_driver;
pub mod drain;
pub mod fast_path;
pub mod hosts;
pub mod objects;
mod template;

use super::context::{ChangeError, Context};
use crate::host::Write;
use crate::model::{Change, Component, EditPhase};

pub async fn apply(context: &Context<'_>, change: &Change, forward: bool) -> Result<(), ChangeError> {
    match change {
        Change::PutObject { manifest, .. } => objects::put_object(context, manifest).await,
        Change::DeleteObject { object } => objects::delete_object(context.cluster, object).await,
        Change::EditArgs { workload, container, edits, before, after } => {
            objects::edit_args(context, workload, container, edits, [before, after], forward).await
        }
        Change::Disown { object } => objects::disown(context.cluster, object).await,
        Change::RollOut { workload, before, after, balancers } => {
            template::roll_out(context.cluster, workload, [before, after], balancers).await
        }
        Change::SaveTemplate { workload, before, after } => {
            template::save(context.cluster, workload, [before, after]).await
        }
        Change::RestoreTemplate { workload } => template::restore(context.cluster, workload).await,
        Change::RestartPods { workload } => objects::restart_pods(context.cluster, workload).await,
        Change::ReplacePods { workload } => fast_path::replace_pods(context.cluster, workload).await,
        Change::ReleaseLease { lease, .. } => fast_path::release_lease(context, lease).await,
        Change::PromptKubelet { host, component, mirror, args } => {
            fast_path::prompt_kubelet(context.cluster, context.hosts, host, *component, mirror, args).await
        }
        Change::EditConfigMap { object, key, rewrite } => {
            objects::edit_config_map(context.cluster, object, key, rewrite, true).await
        }
        Change::RestoreConfigMap { object, key, rewrite } => {
            objects::edit_config_map(context.cluster, object, key, rewrite, false).await
        }
        Change::EditFile { host, path, phase, component, rewrite } => {
            hosts::edit_file(context, host, path, *phase, *component, rewrite).await
        }
        Change::Confirm { host, paths, phase } => hosts::write(context, host, *phase, Write::Confirm { paths }).await,
        Change::RestoreFile { host, path, phase, rewrite, overwrite } => {
            hosts::restore_file(context, host, path, *phase, rewrite, *overwrite).await
        }
        Change::RedoFile { host, path, phase } => hosts::write(context, host, *phase, Write::Redo { path }).await,
        Change::Disarm { host } => {
            hosts::write(context, host, EditPhase::Provider, Write::Confirm { paths: &[] }).await
        }
        Change::RemoveBackups { host } => hosts::write(context, host, EditPhase::Provider, Write::RemoveBackups).await,
        Change::InstallPlugin { host, program, build, config } => {
            hosts::install_plugin(context, host, program, build, config).await
        }
        Change::RemovePlugin { host } => hosts::write(context, host, EditPhase::Provider, Write::RemovePlugin).await,
        Change::EditUnseenFile { .. } => {
            Err(ChangeError::Refused("the plan was made without access to this host".into()))
        }
        Change::RestartKubelet { host } => hosts::restart(context, host, Component::Kubelet).await,
        Change::RestartService { host, component } => hosts::restart(context, host, *component).await,
        Change::DeregisterDriver { driver } => csi_driver::deregister(context.cluster, driver).await,
        Change::Cordon { node } => drain::set_cordon(context.cluster, node, true).await,
        Change::Uncordon { node } => drain::set_cordon(context.cluster, node, false).await,
        Change::Drain { node, losses } => drain::drain(context, node, *losses).await,
        Change::Taint { node } => objects::set_taint(context.cluster, node, true).await,
        Change::Untaint { node } => objects::set_taint(context.cluster, node, false).await,
        Change::SetLabels { node, labels, .. } => objects::set_labels(context.cluster, node, labels).await,
        Change::Annotate { object, key, value, .. } => {
            objects::annotate(context.cluster, object, key, value.as_deref()).await
        }
        Change::RemoveFinalizer { object, name } => objects::remove_finalizer(context.cluster, object, name).await,
        Change::ResyncBalancer { service } => objects::resync_balancer(context.cluster, service).await,
        Change::PinAddress { service, address } => objects::pin_address(context.cluster, service, address).await,
        Change::RestoreNetwork { node } => objects::restore_network(context.cluster, node).await,
        Change::MarkProven { node, ccm } => objects::mark_proven(context.cluster, node, Some(ccm)).await,
        Change::UnmarkProven { node } => objects::mark_proven(context.cluster, node, None).await,
    }
}
