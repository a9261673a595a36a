use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use super::options::{Global, Inputs};
use super::output;
use crate::audit::Options;
use crate::model::{Exit, Failure, Minor, StepName};
use crate::provider::{self, DesignOptions};
use crate::report;
use crate::syntax::yaml;
use crate::workflow::generate::{self, Generated, Request};

/// Write the CCM's config or manifests. Changes nothing in the cluster
#[derive(clap::Subcommand)]
pub enum Command {
    /// Convert the in-tree cloud config, and account for every key. The output holds its secrets
    #[command(after_help = "Example:\n  ccmctl generate cloud-conf --from /etc/kubernetes/cloud.conf --save ccm.conf")]
    CloudConf {
        #[command(flatten)]
        common: Common,
        /// Write to this file, with mode 0600, instead of standard output
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
    },
    /// Write the CCM's RBAC, Secret and DaemonSet, fitted to the cluster. The Secret holds real values
    #[command(after_help = "Example:\n  ccmctl generate manifests --host-access ssh --stage start-ccm --save ccm/")]
    Manifests {
        #[command(flatten)]
        common: Common,
        /// The CCM's image [default: the provider's newest for the cluster's minor]
        #[arg(long, value_name = "REF")]
        image: Option<String>,
        /// Write the objects as they stand after this step of a migration
        #[arg(long, value_name = "STEP", default_value = "finish")]
        stage: StepName,
        /// Refer to this Secret in kube-system, and write none
        #[arg(long, value_name = "NAME")]
        existing_secret: Option<String>,
        /// Write a file for each object into this folder, with mode 0600, instead of standard output
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    inputs: Inputs,
    /// The cloud [default: told from the cluster or the config]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(provider::names()))]
    provider: Option<String>,
    /// The release that the CCM is for [default: the cluster's]
    #[arg(long, value_name = "X.Y")]
    kubernetes_version: Option<Minor>,
}

impl Common {
    fn request(&self, global: &Global, design: DesignOptions) -> Request {
        Request {
            provider: self.provider.clone(),
            minor: self.kubernetes_version,
            options: Options { design, ..global.audit_options() },
        }
    }
}

pub async fn run(command: &Command, global: &Global) -> Result<Exit> {
    let (Command::CloudConf { common, .. } | Command::Manifests { common, .. }) = command;
    let sources = common.inputs.sources(global.access(false));
    let (collected, _) = sources.collect().await?;
    match command {
        Command::CloudConf { save, .. } => {
            let config = product(generate::cloud_conf(collected, &common.request(global, DesignOptions::default()))?)?;
            save.as_ref().map_or_else(|| output::emit(&config), |file| output::save(file, &config, sources.paths()))?;
        }
        Command::Manifests { image, stage, existing_secret, save, .. } => {
            let request = common
                .request(global, DesignOptions { image: image.clone(), existing_secret: existing_secret.clone() });
            for (index, manifest) in product(generate::manifests(collected, &request, *stage)?)?.iter().enumerate() {
                let text = yaml::write(&manifest.content)?;
                let Some(folder) = save else {
                    output::emit(&format!("---\n{text}"))?;
                    continue;
                };
                std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
                // Numbered, so that `kubectl apply -f DIR` takes them in order.
                let name = format!("{}-{:?}.yaml", index + 1, manifest.object.kind).to_lowercase();
                output::save(&folder.join(name), &text, sources.paths())?;
            }
        }
    }
    Ok(Exit::Done)
}

fn product<T>(generated: Generated<T>) -> Result<T, Failure> {
    output::note(&report::outcome::conversion(&generated.keys, &generated.findings, &generated.notes));
    let blocked = || {
        Failure::new("nothing was written, because of the blocker above")
            .exit(Exit::Blocked)
            .hint("clear it, or accept it with --allow RULE")
    };
    generated.product.ok_or_else(blocked)
}
