mod folder;
mod installer;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::{CsiImages, Global, Images, Inputs, PluginApi};
use super::values::object_name;
use super::{output, save};
use crate::model::{Controller, Exit, Failure, Manifest, MigrationSpec, Minor, StepName};
use crate::provider::{self, CsiDriver};
use crate::report;
use crate::syntax::yaml;
use crate::workflow::generate::{self, Generated};
use crate::workflow::{Session, generate_driver, helm};

/// Write the CCM's config or manifests, a CSI driver, cloud permissions, Helm values, or what an installer needs. Changes nothing in the cluster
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
    #[command(mut_arg("image_registry", |arg| arg.conflicts_with("image")))]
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
    /// Write the CSI driver that takes the in-tree volumes over, fitted to the cluster. Its Secret holds real values
    #[command(after_help = "Example:\n  ccmctl generate csi-driver --host-access ssh --save csi/")]
    #[command(mut_arg("image", |arg| arg.help("The driver's own image [default: the release for the cluster's minor]")))]
    CsiDriver {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        drivers: Drivers,
        #[command(flatten)]
        images: Images,
        #[command(flatten)]
        csi_images: CsiImages,
        /// Refer to this Secret in kube-system, and write none
        #[arg(long, value_name = "NAME", value_parser = object_name)]
        existing_secret: Option<String>,
        /// Write a native StorageClass for each in-tree class instead, with today's defaults
        #[arg(long, conflicts_with_all = ["image", "image_registry", "image_pull_secret", "csi_image", "existing_secret"])]
        storage_classes: bool,
        /// Write a kustomize folder, a file for each object with mode 0600, instead of standard output
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
    },
    /// Write what the CCM and the CSI driver need in the cloud beyond the in-tree provider, as a policy or a role
    #[command(after_help = "Example:\n  ccmctl generate permissions --save policy.json")]
    Permissions {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        drivers: Drivers,
        /// Write to this file instead of standard output
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
    },
    /// Write the values that express the running CCM or CSI driver in upstream's Helm chart. They hold no secret
    #[command(after_help = "Example:\n  ccmctl generate helm-values --save ccm-values.yaml")]
    HelmValues {
        /// This CSI driver's, and not the CCM's
        #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(provider::csi_drivers().map(|driver| driver.name)))]
        driver: Option<String>,
        /// Write to this file instead of standard output
        #[arg(long, value_name = "FILE")]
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

    /// The release of Kubernetes that the output is for [default: the cluster's]
    #[arg(long, value_name = "X.Y")]
    kubernetes_version: Option<Minor>,
}

#[derive(clap::Args)]
pub struct Drivers {
    /// The CSI driver; may be repeated [default: those that the cluster's in-tree volumes and classes need]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(provider::csi_drivers().map(|driver| driver.name)))]
    driver: Vec<String>,
}

impl Drivers {
    fn named(&self) -> Vec<&'static CsiDriver> {
        self.driver.iter().filter_map(|name| provider::csi_driver(name)).collect()
    }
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
        Command::Installer(args) => return installer::run(args, global).await,
        Command::HelmValues { driver, save } => {
            let session = Session::open(&global.access(false), &global.spec()).await?;
            let values = product(helm::values(&session, driver.as_deref().and_then(provider::csi_driver)).await?)?;
            save.as_ref().map_or_else(|| output::emit(&values), |file| save::file(file, &save::sealed(&values), []))?;
        }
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

            write(&product(generate::manifests(&sources, *stage).await?)?, save.as_deref(), common)?;
        }
        Command::CsiDriver { common, drivers, images, csi_images, existing_secret, storage_classes, save } => {
            let (csi_images, csi_secret) = (csi_images.by_container(), existing_secret.clone());
            let sources = sources(common, MigrationSpec { csi_images, csi_secret, ..images.add_to(global.spec()) })?;
            let generated = match storage_classes {
                true => generate_driver::storage_classes(sources.collect_for_generate().await?.0, &drivers.named())?,
                false => generate_driver::manifests(sources.collect_for_ccm().await?.0, &drivers.named())?,
            };
            write(&product(generated)?, save.as_deref(), common)?;
        }
        Command::Permissions { common, drivers, save } => {
            let (collected, _) = sources(common, global.spec())?.collect_for_generate().await?;
            let document = product(generate_driver::permissions(collected, &drivers.named())?)?;
            match save {
                _ if document.is_empty() => output::note("Nothing was written.\n"),
                Some(file) => save::file(file, &document, common.inputs.paths())?,
                None => output::emit(&document)?,
            }
        }
    }
    Ok(Exit::Done)
}

fn write(manifests: &[Manifest], folder: Option<&Path>, common: &Common) -> Result<()> {
    match folder {
        Some(folder) => folder::save(manifests, folder, &common.inputs),
        None => {
            manifests.iter().try_for_each(|manifest| output::emit(&format!("---\n{}", yaml::write(&manifest.content)?)))
        }
    }
}

fn product<T>(generated: Generated<T>) -> Result<T, Failure> {
    output::note(&report::outcome::conversion(&generated.keys, &generated.findings, &generated.notes));
    let blocked = || {
        Failure::blocked("nothing was written, because of the blocker above")
            .hint("clear it, or accept it with --allow RULE")
    };
    generated.product.ok_or_else(blocked)
}
