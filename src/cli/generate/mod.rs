mod folder;
mod installer;

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::{Global, Images, Inputs, PluginApi};
use super::values::object_name;
use super::{output, save};
use crate::model::{Controller, Exit, Failure, MigrationSpec, Minor, StepName};
use crate::report;
use crate::syntax::yaml;
use crate::workflow::generate::{self, Generated};

/// Write the CCM's config or manifests, or what an installer needs. Changes nothing in the cluster
#[derive(clap::Subcommand)]
pub enum Command {
    /// Convert the in-tree cloud config, and account for every key. The output holds its secrets
    #[command(after_help = "Example:\n  ccmctl generate cloud-conf --from /etc/kubernetes/cloud.conf --save ccm.conf")]
    CloudConf {
        #[command(flatten)]
        common: Common,
        /// Write the CSI driver's config instead (OpenStack and vSphere)
        #[arg(long)]
        csi: bool,
        /// Write to this file, with mode 0600, instead of standard output
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
    },
    /// Write the CCM's RBAC, Secret and DaemonSet, fitted to the cluster. The Secret holds real values
    #[command(after_help = "Example:\n  ccmctl generate manifests --host-access ssh --stage start-ccm --save ccm/")]
    Manifests {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        images: Images,
        /// The CCM's controllers [default: those whose work kube-controller-manager does, and cloud-node]
        #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = controllers())]
        controllers: Option<Vec<Controller>>,
        /// Write the objects as they stand after this step of a migration [default: the stage that is safe to apply now]
        #[arg(long, value_name = "STEP")]
        stage: Option<StepName>,
        /// Refer to this Secret in kube-system, and write none
        #[arg(long, value_name = "NAME", value_parser = object_name)]
        existing_secret: Option<String>,
        /// Write a kustomize folder, a file for each object with mode 0600, instead of standard output
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
    },
    Installer(installer::Args),
    /// Write the CredentialProviderConfig that replaces the kubelet's own login to ECR, ACR or GCR
    #[command(after_help = "Example:\n  ccmctl generate credential-provider --provider gce --kubernetes-version 1.28")]
    CredentialProvider {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        plugin: PluginApi,
        /// Write to this file instead of standard output
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    inputs: Inputs,

    /// The release that the CCM is for [default: the cluster's]
    #[arg(long, value_name = "X.Y")]
    kubernetes_version: Option<Minor>,
}

fn controllers() -> impl TypedValueParser<Value = Controller> {
    PossibleValuesParser::new(Controller::ALL.map(Controller::name)).try_map(|name| {
        Controller::ALL.into_iter().find(|controller| controller.name() == name).ok_or("no such controller")
    })
}

pub async fn run(command: &Command, global: &Global) -> Result<Exit> {
    let sources = |common: &Common, spec| {
        let spec = MigrationSpec { kubernetes_version: common.kubernetes_version, ..spec };
        common.inputs.sources(global.access(false), spec)
    };
    match command {
        Command::Installer(args) => return installer::run(args, global),
        Command::CredentialProvider { common, plugin, save } => {
            let api = plugin.credential_plugin_api.as_deref();
            let (collected, _) = sources(common, global.spec())?.collect_for_generate().await?;
            let config = product(crate::workflow::credential_provider::config(collected, api)?)?;
            save.as_ref()
                .map_or_else(|| output::emit(&config), |file| save::file(file, &config, common.inputs.paths()))?;
        }
        Command::CloudConf { common, csi, save } => {
            let (collected, _) = sources(common, global.spec())?.collect_for_ccm().await?;
            let config = product(generate::cloud_conf(collected, *csi)?)?;
            save.as_ref()
                .map_or_else(|| output::emit(&config), |file| save::file(file, &config, common.inputs.paths()))?;
        }
        Command::Manifests { common, images, controllers, stage, existing_secret, save } => {
            let mut sources = sources(common, images.add_to(global.spec()))?;
            sources.spec.choices.lasting.existing_secret = existing_secret.clone();
            sources.spec.controllers = controllers.as_ref().map(|chosen| chosen.iter().copied().collect());

            let manifests = product(generate::manifests(&sources, *stage).await?)?;
            match save {
                Some(folder) => folder::save(&manifests, folder, &common.inputs)?,
                None => manifests
                    .iter()
                    .try_for_each(|manifest| output::emit(&format!("---\n{}", yaml::write(&manifest.content)?)))?,
            }
        }
    }
    Ok(Exit::Done)
}

fn product<T>(generated: Generated<T>) -> Result<T, Failure> {
    output::note(&report::outcome::conversion(&generated.keys, &generated.findings, &generated.notes));
    let blocked = || {
        Failure::blocked("nothing was written, because of the blocker above")
            .hint("clear it, or accept it with --allow RULE")
    };
    generated.product.ok_or_else(blocked)
}
