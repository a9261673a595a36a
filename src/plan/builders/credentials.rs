//! The plugin that replaces a kubelet's own login to its cloud's registry.

use crate::flags::Instance;
use crate::model::{Change, Failure, Gate, Node, Stage};
use crate::plan::planner::Planner;
use crate::syntax::yaml;

/// It comes before the kubelet's edit: with its flags and without its files, a kubelet does not start.
pub fn installation(planner: &Planner, node: &Node, kubelet: &Instance) -> Result<Option<Stage>, Failure> {
    let build = planner.spec.choices.plugin_for(&node.architecture);
    let Some((setup, build)) = planner.strategy.credentials(kubelet).transpose()?.zip(build) else { return Ok(None) };
    let (host, program, plugin) = (planner.host(&node.name), setup.program_path(), &setup.config["providers"][0]);
    let config = yaml::write(&setup.config).map_err(|error| Failure::new(error.to_string()))?;
    let mut uses = planner.snapshot.image_uses.value().into_iter().flatten();
    let served = uses.find(|found| planner.strategy.login.is_some_and(|login| login.serves(&found.image)));
    let args = plugin["args"].as_array().into_iter().flatten();
    let answers = served.map(|found| Gate::PluginAnswers {
        host: host.clone(),
        program: program.clone(),
        args: args.filter_map(|arg| Some(arg.as_str()?.into())).collect(),
        api_version: plugin["apiVersion"].as_str().unwrap_or_default().into(),
        image: found.image.clone(),
    });
    Ok(Some(Stage::new([Change::InstallPlugin { host, program, build: build.clone(), config }], answers)))
}
