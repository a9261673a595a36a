//! Which program a word names.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::Component;
use crate::syntax::redact::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Component(Component),
    /// A CCM, an autoscaler or a test runner. They name their cloud with the same flag.
    Other,
}

/// Of a key, a variable or a file.
pub(super) fn named_by(name: &str) -> Option<Program> {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(?:^|[^a-z])c(?:cm|si)(?:[^a-z]|$)|autoscaler|cloud[-_]?controller|cloud[-_]?node[-_]?manager")
    });
    // `kubelet_csi_args` are the kubelet's, and `cloud_controller_manager` is not the controller manager.
    let others = run_by(name).filter(|program| *program == Program::Other);
    others.or_else(|| component_in(name).map(Program::Component)).or(OTHER.is_match(name).then_some(Program::Other))
}

/// Of a path or an image. A label or a condition can have `ccm` or `autoscaler` in it too, so here only the whole
/// name of another program counts.
fn run_by(word: &str) -> Option<Program> {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?xi)cloud[-_]?controller | cloud-node-manager | ^(?:[\w.]+-)*(?:ccm|autoscaler|karpenter|csi-driver|csi-plugin)(?:[:@.]|$)
            | ^(?:kubetest|ginkgo|e2e\.test|machine-controller|external-dns|velero)",
        )
    });
    let name = word.rsplit('/').next().unwrap_or_default();
    OTHER.is_match(name).then_some(Program::Other).or_else(|| component_in(word).map(Program::Component))
}

/// The last one counts.
fn component_in(word: &str) -> Option<Component> {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?xi) (controller[-_]?manager | kube[-_]?(?:kubeadm[-_])?controller | (?-u:\b)kcm(?:[^a-z]|$))
            | (api[-_]?server | kube[-_]?api(?:[^a-z]|$))
            | (kubelet | DAEMON_ARGS | settings\.kubernetes)",
        )
    });
    const BY_GROUP: [Component; 3] = [Component::ControllerManager, Component::ApiServer, Component::Kubelet];
    let found = NAMES.captures_iter(word).last()?;
    BY_GROUP.into_iter().zip(1..).find(|(_, group)| found.get(*group).is_some()).map(|(component, _)| component)
}

/// Of names that are parted by spaces or slashes, the last that names a program.
pub fn in_context(context: &str) -> Option<Program> {
    context.rsplit([' ', '/']).find_map(|name| if name.contains(['=', '"']) { run_by(name) } else { named_by(name) })
}

/// The programs that a line names, by offset. `--kubelet-client-key=/pki/apiserver.key` names neither of its two.
pub(super) fn in_line(line: &str) -> impl Iterator<Item = (usize, Program)> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[^\s"',\[\]{}()=;\\]+"#));
    static HOLDS_FLAGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)-(?:args?|flags|opts|options)$"));
    static DATA_FILE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?:\.(?:crt|key|pem|log|sock)|kubeconfig|kubelet\.conf)$|/var/lib/kubelet/?(?::|$)")
    });
    let (mut flag, mut end) = ("", 0);
    WORD.find_iter(line).filter_map(move |found| {
        let (word, gap) = (found.as_str(), &line[end..found.start()]);
        // A flag's value goes on to the next space. One of labels or taints may also follow a space.
        let is_list = flag.ends_with("labels") || flag.ends_with("taints");
        let goes_on = !gap.contains(char::is_whitespace) || (is_list && line[..end].ends_with(flag));
        let continued = if goes_on { flag } else { "" };
        flag = if word.starts_with("--") { word } else { continued };
        end = found.end();
        let is_name =
            word.ends_with(':') || line[end..].trim_start_matches(['"', '\'', ' ', '+']).starts_with(['=', ':']);
        let may_name_one = ["", "--name", "--entrypoint", "--exec", "--set", "--"].contains(&flag);
        match () {
            () if word.starts_with('-') => HOLDS_FLAGS.is_match(word).then(|| named_by(word))?,
            () if !may_name_one || DATA_FILE.is_match(word) => None,
            () if is_name && !word.starts_with('$') && !word.contains('/') => named_by(word),
            () => run_by(word),
        }
        .map(|program| (found.start(), program))
    })
}
