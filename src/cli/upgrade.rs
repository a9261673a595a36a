use std::path::PathBuf;

use anyhow::Result;

use super::interrupt::Interrupts;
use super::job::{Dialogue, RunArgs};
use super::migration_args::read_plugins;
use super::options::{ConfigArgs, CsiImages, Global, Images, PluginApi};
use super::saved_plan;
use super::values::target_version;
use crate::model::{Exit, Failure, Purpose, Selector, Version};
use crate::workflow::upgrade::{self, Request};

/// Take the CCM and the CSI driver through an upgrade of Kubernetes, or give them a new image, setting or credential. It plans only what is left, so it also resumes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccmctl upgrade --to 1.27 --dry-run --host-access ssh
  ccmctl upgrade --to 1.27 --credential-plugin ./ecr-credential-provider
  ccmctl upgrade --from-env")]
#[command(mut_arg("image", |arg| arg.help("The CCM's image [default: with --to the release for that minor, from the same registry; else the one that runs]")))]
#[command(mut_arg("image_registry", |arg| arg.requires("to")))]
#[command(mut_arg("credential_plugin_api", |arg| arg.requires("credential_plugin")))]
#[command(mut_arg("cloud_config", |arg| arg.help("Give the CCM this config, converted for its release. Its variables stay")))]
#[command(mut_arg("from_env", |arg| arg.help("Take the credentials from the variables that the cloud's own tools read, such as OS_PASSWORD or AWS_SECRET_ACCESS_KEY")))]
pub struct Args {
    /// The next minor. Run it before you upgrade Kubernetes to that, and again afterwards
    #[arg(long, value_name = "X.Y", value_parser = target_version)]
    to: Option<Version>,
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    images: Images,
    #[command(flatten)]
    csi_images: CsiImages,
    /// The cloud's registry credential plugin, to install on each node that has none; one for each architecture
    #[arg(long, value_name = "FILE")]
    credential_plugin: Vec<PathBuf>,
    #[command(flatten)]
    plugin: PluginApi,
    /// Nodes whose kubelet you edit yourself, as on Windows
    #[arg(long, value_name = "SELECTOR", requires = "to")]
    manual_nodes: Option<Selector>,
    /// Wait for the CCM and the CSI driver to be changed at their source, instead of patching them
    #[arg(long)]
    gitops: bool,
    /// Do not prove the CSI driver with a volume of its own
    #[arg(long)]
    no_scratch_volume: bool,
    /// Save the dry run's plan, for --plan
    #[arg(long, value_name = "FILE", requires = "dry_run", conflicts_with = "plan")]
    save_plan: Option<PathBuf>,
    /// Do what is left of this saved plan, and refuse if anything else would have to be done
    #[arg(long, value_name = "FILE", conflicts_with_all = ["to", "image", "image_registry", "image_pull_secret", "csi_image", "manual_nodes", "gitops", "no_scratch_volume", "credential_plugin_api"])]
    plan: Option<PathBuf>,
    /// Your own health check, for `sh -c`. It must succeed before the first change and at every gate
    #[arg(long, value_name = "COMMAND")]
    check_cmd: Option<String>,
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    if let Some(version) = args.to.filter(|version| version.patch.is_some()) {
        return Err(Failure::usage(format!("--to takes a minor, such as {}", version.minor))
            .hint(format!("`ccmctl audit --target-version {version}` checks that patch for known faults"))
            .into());
    }
    let mut spec = args.images.add_to(global.spec());
    (spec.upgrade, spec.csi_images) = (args.to.map(|version| version.minor), args.csi_images.by_container());
    let choices = &mut spec.choices;
    (choices.lasting.gitops, choices.lasting.manual_nodes) = (args.gitops, args.manual_nodes.clone());
    (choices.no_scratch_volume, choices.credential_plugin_api) =
        (args.no_scratch_volume, args.plugin.credential_plugin_api.clone());
    let programs = read_plugins(&args.credential_plugin, choices)?;
    let saved = args.plan.as_deref().map(|path| saved_plan::read(path, Purpose::Upgrade, &spec)).transpose()?;
    if let Some((saved, name)) = &saved {
        saved.require_exact(name)?;
        spec = saved.spec.clone();
    } else if spec.upgrade.is_none() && !programs.is_empty() {
        return Err(Failure::usage("--credential-plugin needs --to")
            .hint("name the next minor, or the cluster's own to install the plugin now")
            .into());
    }
    let request = Request {
        minor: spec.upgrade.take(),
        overrides: args.config.overrides()?,
        saved: saved.map(|(saved, _)| saved),
    };
    let access = global.access(request.minor.is_some() && (!args.run.dry_run || args.plan.is_some()));
    let (run, check) = (&args.run, args.check_cmd.as_deref());
    let dialogue = Dialogue { purpose: Purpose::Upgrade, run, global, interrupts, access, spec, check };
    let (exit, plan) = dialogue.carry_out(programs, async |context| upgrade::propose(context, &request).await).await?;
    args.save_plan.iter().try_for_each(|path| saved_plan::write(path, &plan, args.config.path()))?;
    Ok(exit)
}
