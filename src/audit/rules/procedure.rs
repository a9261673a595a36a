/// What an operator does about a rule's findings. `ccmctl explain` and docs/rules.md are made from it.
pub struct Procedure {
    pub finds: &'static str,
    /// Shell commands that change nothing. Their variables are those of [`Self::VARIABLES`].
    pub see: &'static [&'static str],
    pub fix: &'static str,
    /// When a waiver is safe, or why there is none.
    pub waiver: &'static str,
}

impl Procedure {
    pub const VARIABLES: [(&str, &str); 7] = [
        ("NODE", "the Node's name"),
        ("NAMESPACE", "the subject's namespace"),
        ("POD", "the pod's name"),
        ("SERVICE", "the Service's name"),
        ("CCM", "the CCM's workload, as in daemonset/NAME"),
        ("ACCOUNT", "the name of the CCM's ServiceAccount"),
        ("FILE", "the file's path"),
    ];
    pub(super) const KUBELET_FLAGS: &str =
        r#"kubectl get --raw "/api/v1/nodes/$NODE/proxy/debug/pprof/cmdline" | tr '\0' '\n'"#;
    pub(super) const CCM_FLAGS: &str = r#"kubectl -n kube-system get "$CCM" -o jsonpath='{.spec.template.spec.containers[0].command} {.spec.template.spec.containers[0].args}'"#;
    pub(super) const CONVERSION: &str = "ccmctl generate cloud-conf --host-access ssh >/dev/null";
    pub(super) const BACKUPS: &str = r#"ssh "$NODE" sudo ls -l /var/lib/ccmctl/index"#;
}
