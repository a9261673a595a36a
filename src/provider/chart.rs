//! Upstream's Helm charts, and what all of them need to know of a running workload.

use serde_json::{Value, json};

use crate::flags::pod::items;
use crate::flags::template::{self, HIDDEN_FIELDS};
use crate::model::{FlagEdit, Kind, Minor, ObjectRef, Workload};
use crate::syntax::redact::MASK;

/// The name of the Helm release, and of its DaemonSet and account. ccmctl's own DaemonSet has the charts' default
/// name. A release that had taken it over and failed would delete it when it is uninstalled.
pub const RELEASE: &str = "cloud-controller-manager";
/// The chart's pods start beside ccmctl's, on the same hosts' network.
const CHART_PORT: &str = "10268";

pub struct Chart<F> {
    pub name: &'static str,
    pub repository: &'static str,
    /// The one whose templates `values` follows.
    pub version: &'static str,
    /// Fails with what the chart cannot express.
    pub values: F,
    /// What differs from the running workload.
    pub notes: &'static [&'static str],
}

/// With the node selector that stands for the CCM's affinity.
pub type CcmChart = Chart<fn(&Pod, &Value) -> Result<Value, String>>;
/// From the controller's pod and the nodes' pod.
pub type DriverChart = Chart<fn(&Pod, &Pod) -> Result<Value, String>>;

pub fn chart_workload() -> ObjectRef {
    Kind::DaemonSet.in_system(RELEASE)
}

/// A masked pod template in which nothing is hidden, with its main container.
pub struct Pod<'a> {
    pub spec: &'a Value,
    pub container: &'a Value,
}

impl<'a> Pod<'a> {
    /// `others` are the containers that the chart has too.
    pub fn of(workload: &'a Workload, container: &str, others: &[&str]) -> Result<Self, String> {
        let template = &workload.template;
        if !workload.additions.is_empty() {
            return Err(format!("it has {}, which ccmctl does not carry over", workload.additions.join(", ")));
        }
        let (spec, own) = (&template["spec"], template::container(template, container));
        let mut names = template::images(template).into_keys();
        if let Some(name) = names.find(|name| name != container && !others.contains(&name.as_str())) {
            return Err(format!("it has a further container, {name}"));
        }
        let fields = HIDDEN_FIELDS.iter().map(|name| (name, spec)).chain([(&"envFrom", own)]);
        if let Some((name, _)) = fields.into_iter().find(|(name, holder)| !holder[**name].is_null()) {
            return Err(format!("it has {name}, which ccmctl does not carry over"));
        }
        let lists = [("the flag", &own["args"]), ("the variable", &own["env"]), ("the volume", &spec["volumes"])];
        for (what, item) in lists.into_iter().flat_map(|(what, list)| items(list).iter().map(move |item| (what, item)))
        {
            if item.to_string().contains(MASK) {
                let name =
                    item["name"].as_str().or(item.as_str().and_then(|flag| flag.split('=').next())).unwrap_or_default();
                return Err(format!(
                    "{what} {name} has a value that may be a secret, and values hold none; move it to a Secret"
                ));
            }
        }
        Ok(Self { spec, container: own })
    }

    /// The charts write them into YAML unquoted, and one runs them as a template.
    pub fn args(&self) -> Result<Vec<String>, String> {
        let args: Vec<_> =
            items(&self.container["args"]).iter().filter_map(|arg| arg.as_str().map(String::from)).collect();
        match args.iter().find(|arg| !arg.starts_with("--") || [": ", " #", "{{"].iter().any(|mark| arg.contains(mark)))
        {
            Some(arg) => Err(format!("its argument {arg} is no plain --NAME=VALUE")),
            None => Ok(args),
        }
    }

    /// They keep a second CCM off the ports of the first. From 1.27 to 1.31 a CCM listens for webhooks with none on.
    pub fn port_edits(&self) -> Vec<FlagEdit> {
        let minor = self.image().ok().and_then(|image| image["tag"].as_str()?.parse().ok());
        let has_webhook_port = minor.is_some_and(|minor| (Minor(27)..=Minor(31)).contains(&minor));
        let webhook = has_webhook_port.then(|| FlagEdit::set("webhook-secure-port", "0"));
        [FlagEdit::set("secure-port", CHART_PORT)].into_iter().chain(webhook).collect()
    }

    /// The charts join the two with a colon.
    pub fn image(&self) -> Result<Value, String> {
        let image = self.container["image"].as_str().unwrap_or_default();
        let (repository, tag) =
            image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).ok_or("its image has no tag")?;
        Ok(json!({"repository": repository, "tag": tag}))
    }

    /// A list of the container's, or else of the pod's. An empty list replaces the chart's default, and null would not.
    pub fn list(&self, name: &str) -> Vec<Value> {
        items(self.container.get(name).unwrap_or(&self.spec[name])).to_vec()
    }

    /// The same without the items whose names the chart sets itself.
    pub fn list_without(&self, name: &str, own: &[&str]) -> Vec<Value> {
        self.list(name).into_iter().filter(|item| own.iter().all(|name| item["name"] != *name)).collect()
    }

    /// The item of this name in one of those lists.
    pub fn find(&self, list: &str, name: &str) -> Value {
        self.list(list).into_iter().find(|item| item["name"] == name).unwrap_or_default()
    }
}
