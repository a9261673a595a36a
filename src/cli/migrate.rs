use std::path::PathBuf;

use anyhow::Result;

use super::interrupt::Interrupts;
use super::job::{Dialogue, RunArgs};
use super::migration_args::MigrationArgs;
use super::options::{Global, Images, Inputs};
use super::saved_plan;
use crate::model::{Exit, Failure, Purpose, StepName};
use crate::workflow::Sources;
use crate::workflow::migrate::{self, Request};

/// Move the cluster to an external CCM, step by step, proving each. It plans only what is left, so it also resumes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccmctl migrate --dry-run --host-access ssh --save-plan prod.plan
  ccmctl migrate --plan prod.plan --window 90m --ssh-user ubuntu")]
#[command(mut_arg("from", |from| from.requires("dry_run")))]
pub struct Args {
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    inputs: Inputs,
    /// Save the dry run's plan, for --plan
    #[arg(long, value_name = "FILE", requires = "dry_run", conflicts_with = "plan")]
    save_plan: Option<PathBuf>,
    /// Do what is left of this saved plan, and refuse if anything else would have to be done
    #[arg(long, value_name = "FILE", conflicts_with_all = ["image", "image_registry", "image_pull_secret", "handover", "manual_nodes", "gitops", "install_csi_driver", "csi_image", "existing_secret", "keep_in_tree_volumes", "no_scratch_volume", "delete_emptydir_data", "delete_unmanaged_pods", "credential_plugin_api"])]
    plan: Option<PathBuf>,
    /// Stop after this step; controller-manager goes on through handover
    #[arg(long, value_name = "STEP")]
    until: Option<StepName>,
    #[command(flatten)]
    images: Images,
    /// Your own health check, for `sh -c`. It must succeed before the first change and at every gate
    #[arg(long, value_name = "COMMAND")]
    check_cmd: Option<String>,
    #[command(flatten)]
    migration: MigrationArgs,
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let access = global.access(!args.run.dry_run || args.plan.is_some());
    let Sources { files, overrides, access, mut spec } =
        args.inputs.sources(access, args.images.add_to(global.spec()))?;
    let programs = args.migration.add_to(&mut spec)?;
    if spec.image.is_some() && spec.image_registry.is_some() && !spec.choices.lasting.install_csi_driver {
        let failure =
            Failure::usage("--image-registry would have no effect beside --image, as there is no --install-csi-driver");
        return Err(failure.hint("name the mirror in --image").into());
    }

    let mut request = Request { until: args.until, overrides, saved: None };
    if let Some(path) = &args.plan {
        let (saved, name) = saved_plan::read(path, Purpose::Migrate, &spec)?;

        request = request.following(saved, &name, &mut spec)?;
    }
    let (run, check) = (&args.run, args.check_cmd.as_deref());
    let dialogue = Dialogue { purpose: Purpose::Migrate, run, global, interrupts, access, spec, check };
    let (exit, plan) = if files.is_empty() {
        dialogue.carry_out(programs, async |context| migrate::live(context, &request).await).await?
    } else {
        let job = dialogue.show(migrate::from_files(&files, &request, &dialogue.spec)?)?;
        (if job.is_incomplete { Exit::Unknown } else { Exit::Done }, job.plan)
    };
    args.save_plan.iter().try_for_each(|path| saved_plan::write(path, &plan, args.inputs.paths()))?;
    Ok(exit)
}
