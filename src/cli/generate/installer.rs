use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::options::{Global, PluginApi, providers};
use crate::cli::values::object_name;
use crate::cli::{output, save};
use crate::installer::Goal;
use crate::model::{Exit, Failure, Minor, StepName};
use crate::report;
use crate::workflow::installer::{self, RewriteOptions};
use crate::workflow::{Session, joining};

/// Rewrite an installer's config for an external provider, keeping its comments, anchors and placeholders. With --context or --kubeconfig, new nodes get the gates and the registry plugin of that cluster
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl generate installer --context prod --from kubeadm-join.yaml --write")]
pub struct Args {
    /// The config of kubeadm, kOps, Cluster API, Kubespray, KubeOne, RKE1, RKE2, k3s or Talos; user-data; a host's own file; or a folder of those
    #[arg(long, value_name = "PATH")]
    from: PathBuf,
    /// Change the files, and not only show the diff. Each old file is kept beside the new, as FILE.in-tree
    #[arg(long)]
    write: bool,
    /// For kOps, which deploys the CCM: give that the controllers of this step [default: start-ccm for a new one]
    #[arg(long, value_name = "STEP")]
    stage: Option<StepName>,
    /// Also turn CSI migration on, where the release has it off
    #[arg(long)]
    csi_migration: bool,
    /// Also have the kubelet ask the cloud's plugin for registry logins
    #[arg(long)]
    credential_provider: bool,
    #[command(flatten)]
    plugin: PluginApi,
    /// For a kubelet's unit or environment file: its Node's name, to pin
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    node_name: Option<String>,
    /// The cloud [default: the one that the file names]
    #[arg(long, value_name = "NAME", value_parser = providers())]
    provider: Option<String>,
    /// The cluster's release [default: the one that the file names]
    #[arg(long, value_name = "X.Y")]
    kubernetes_version: Option<Minor>,
}

pub async fn run(args: &Args, global: &Global) -> Result<Exit> {
    if args.write && args.from == Path::new("-") {
        return Err(Failure::usage("--write needs a file to write to").hint("name a file with --from").into());
    }
    let goal = Goal {
        installer: global.installer.as_deref().and_then(crate::installer::named).map(|installer| installer.id),
        minor: args.kubernetes_version,
        cloud: args.provider.as_deref().and_then(crate::provider::named).map(|provider| provider.name().into()),
        csi_migration: args.csi_migration,
        is_staged: args.stage.is_some(),
        node_name: args.node_name.clone(),
        ..Goal::default()
    };
    let mut options = RewriteOptions {
        goal,
        stage: args.stage.unwrap_or(StepName::StartCcm),
        with_credentials: args.credential_provider,
        plugin_api: args.plugin.credential_plugin_api.clone(),
    };
    // The current context may be any cluster's, so it is read only when it is named.
    let source = match global.names_cluster() {
        true => {
            let collected = Session::open(&global.access(false), &global.spec()).await?.collect(None).await?;
            let note = joining::follow_cluster(&collected, &mut options)?;
            installer::require_same_cloud(&args.from, &options)?;
            Some(note)
        }
        false => None,
    };
    let mut rewritten = installer::rewrite(&args.from, &options)?;
    rewritten.notes.extend(source);
    for change in &rewritten.changes {
        output::show(&report::config_diff::text(&change.old.name, &change.old.text, &change.new))?;
        for [old, new] in &change.decoded {
            let name = format!("a file that is encoded in {}", change.old.name);
            output::show(&report::config_diff::text(&name, old, new))?;
        }
    }
    output::note(&report::outcome::conversion(&[], &[], &Vec::from_iter(rewritten.notes)));
    rewritten.refusal.map_or(Ok(()), Err)?;
    let installers = Vec::from_iter(rewritten.installers).join(", ");
    let installers = if installers.is_empty() { installers } else { format!(" ({installers})") };
    let what = format!("{}{installers}", args.from.display());
    let ending = match (rewritten.changes.is_empty(), args.write) {
        (true, _) => format!("Nothing to change in {what}."),
        (false, false) => "Values that could be secret are masked here. --write makes the change.".into(),
        (false, true) => {
            let copies: Vec<_> = save::all(&rewritten.changes)?.iter().map(|copy| copy.display().to_string()).collect();
            format!("Rewrote {what}. Kept as before: {}.", report::some_of(&copies))
        }
    };
    output::note(&report::paragraph(&ending));
    Ok(Exit::Done)
}
