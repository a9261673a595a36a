//! The login to a cloud's image registry that kubelets once had built in, and the plugin that replaces it.

use serde_json::json;

use super::PROVIDERS;
use crate::flags::{CLOUD_CONFIG, Flags};
use crate::model::{CredentialSetup, Failure, Minor};
use crate::release::{CREDENTIAL_PLUGINS, PLUGINS_GATE};

const API_GROUP: &str = "credentialprovider.kubelet.k8s.io";

/// Where Kubernetes and its neighbours publish. These need no login.
const PUBLIC: [&str; 8] = [
    "k8s.gcr.io/",
    "gke.gcr.io/",
    "gcr.io/google-containers/",
    "gcr.io/google_containers/",
    "gcr.io/k8s-",
    "gcr.io/kubebuilder/",
    "gcr.io/distroless/",
    "gcr.io/knative-releases/",
];

pub struct RegistryLogin {
    pub registry: &'static str,
    pub program: &'static str,
    /// A `*` stands for one label of a host's name.
    pub hosts: &'static [&'static str],
    pub args: &'static [&'static str],
    /// For a plugin that reads the in-tree config: the kubelet's own flag for that file, and its usual path.
    pub config_file: Option<(&'static str, &'static str)>,
    pub cache: &'static str,
    /// The first minor whose kubelet does not log in by itself.
    pub ends_in: Minor,
    /// The plugin's first release that speaks `v1`. Older ones speak only `v1alpha1`.
    pub speaks_v1_from: &'static str,
}

impl RegistryLogin {
    pub fn serves(&self, image: &str) -> bool {
        let host = image.split_once('/').map_or("", |(host, _)| host.split(':').next().unwrap_or(host));
        let fits = |pattern: &&str| {
            pattern.split('.').count() == host.split('.').count()
                && pattern.split('.').zip(host.split('.')).all(|(wanted, label)| wanted == "*" || wanted == label)
        };
        self.hosts.iter().any(fits) && !PUBLIC.iter().any(|start| image.starts_with(start))
    }

    /// Which builds of the plugin a kubelet can talk to by default.
    pub fn builds_for(&self, minor: Minor) -> String {
        let side = if minor >= Minor(26) { "from" } else { "older than" };
        format!("{} {side} {}", self.program, self.speaks_v1_from)
    }

    /// `api` is the version that the plugin speaks, where that is not the usual one for this kubelet.
    pub fn setup(&self, minor: Minor, kubelet: &Flags, api: Option<&str>) -> Result<CredentialSetup, Failure> {
        let known: &[&str] = match minor.0 {
            _ if minor < CREDENTIAL_PLUGINS => &[],
            ..24 => &["v1alpha1"],
            24..26 => &["v1alpha1", "v1beta1"],
            26.. => &["v1alpha1", "v1beta1", "v1"],
        };
        let api = api.unwrap_or(if known.contains(&"v1") { "v1" } else { "v1alpha1" });
        let Some(newest) = known.last().filter(|_| known.contains(&api)) else {
            let failure =
                Failure::new(format!("a kubelet of {minor} cannot ask a credential plugin that speaks {api}"));
            return Err(failure.hint(format!(
                "plugins need {CREDENTIAL_PLUGINS}, and v1 needs 1.26; the built-in login lasts until {}",
                self.ends_in
            )));
        };
        let file =
            self.config_file.map(|(flag, usual)| kubelet.get(flag).or(kubelet.get(CLOUD_CONFIG)).unwrap_or(usual));
        let args: Vec<_> = self.args.iter().copied().chain(file).collect();
        let mut plugin = json!({
            "name": self.program,
            "apiVersion": format!("{API_GROUP}/{api}"),
            "matchImages": self.hosts,
            "defaultCacheDuration": self.cache,
        });
        json_patch::merge(&mut plugin, &json!({"args": (!args.is_empty()).then_some(args)}));
        Ok(CredentialSetup {
            program: self.program,
            config: json!({"apiVersion": format!("kubelet.config.k8s.io/{newest}"), "kind": "CredentialProviderConfig", "providers": [plugin]}),
            gate: (minor < Minor(24)).then_some(PLUGINS_GATE),
            obsolete_flag: self.config_file.map(|(flag, _)| flag),
        })
    }
}

/// Whether the kubelet of some cloud logs in to this image's registry by itself.
pub fn is_cloud_image(image: &str) -> bool {
    PROVIDERS.into_iter().filter_map(|provider| provider.info().registry_login).any(|login| login.serves(image))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provider::named;

    fn setup(cloud: &str, minor: u16, flags: &str, api: Option<&str>) -> Result<CredentialSetup, Failure> {
        let args = crate::model::recorded::words(flags);
        let flags = Flags::of(&args);
        named(cloud).unwrap().info().registry_login.unwrap().setup(Minor(minor), &flags, api)
    }

    #[test]
    fn a_star_covers_one_label() {
        for image in
            ["1.dkr.ecr.eu-west-1.amazonaws.com/a:1", "a.azurecr.io:443/b", "gcr.io/a/b", "eu-docker.pkg.dev/a/b"]
        {
            assert!(is_cloud_image(image), "{image}");
        }
        for image in ["public.ecr.aws/a", "a.b.azurecr.io/c", "gcr.io", "example.com/gcr.io/a", "gcr.io.example.com/a"]
        {
            assert!(!is_cloud_image(image), "{image}");
        }
    }

    #[test]
    fn each_release_gets_the_versions_that_it_knows() {
        for (minor, config, plugin, has_gate) in
            [(20, "v1alpha1", "v1alpha1", true), (24, "v1beta1", "v1alpha1", false), (26, "v1", "v1", false)]
        {
            let setup = setup("aws", minor, "", None).unwrap();
            assert_eq!(setup.config["apiVersion"], format!("kubelet.config.k8s.io/{config}"));
            assert_eq!(setup.config["providers"][0]["apiVersion"], format!("{API_GROUP}/{plugin}"));
            assert_eq!(setup.gate.is_some(), has_gate);
        }
        assert!(setup("aws", 19, "", None).is_err() && setup("aws", 25, "", Some("v1")).is_err());
    }

    #[test]
    fn azure_s_plugin_reads_the_file_that_the_kubelet_read() {
        let setup =
            setup("azure", 26, "--azure-container-registry-config=/acr.json --cloud-config=/a.json", None).unwrap();
        assert_eq!(setup.config["providers"][0]["args"], json!(["/acr.json"]));
    }
}
