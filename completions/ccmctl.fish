# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ccmctl_global_optspecs
    string join \n kubeconfig= context= as= request-timeout= host-access= host-image= ssh-config= ssh-user= ssh-address= installer= control-plane-host= allow= state-dir= color= v/verbose h/help V/version
end

function __fish_ccmctl_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ccmctl_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ccmctl_using_subcommand
    set -l cmd (__fish_ccmctl_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ccmctl -n "__fish_ccmctl_needs_command" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_needs_command" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_needs_command" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -s V -l version -d 'Print version'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "audit" -d 'Show who runs an in-tree provider, and what stands in the way of a migration. Changes nothing'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "snapshot" -d 'Save all that an audit and a plan need, with no secret in it. Changes nothing'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "generate" -d 'Write the CCM\'s config or manifests, a CSI driver, cloud permissions, Helm values, or what an installer needs. Changes nothing in the cluster'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "migrate" -d 'Move the cluster to an external CCM, step by step, proving each. It plans only what is left, so it also resumes'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "status" -d 'Show the migration\'s step, its Nodes, who holds the lock, and what to run next. Changes nothing'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "verify" -d 'Check that the cluster is migrated, its CCM works, and its Nodes and load balancers are those it had. Without a probe it changes nothing'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "report" -d 'Write the record of the latest migration and the upgrades since, for a change ticket, as Markdown: who, when, each step\'s time, the diffs, before and after'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "rollback" -d 'Take a migration back, finished or not, step by step, proving each. Run it again to resume it'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "cleanup" -d 'Remove the backups from the hosts, and the migration\'s record from the cluster. There is no rollback after it'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "upgrade" -d 'Take the CCM and the CSI driver through an upgrade of Kubernetes, or give them a new image, setting or credential. It plans only what is left, so it also resumes'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "eject" -d 'Hand the CCM to upstream\'s Helm chart: print the Helm command, wait, prove the chart\'s CCM, and remove ccmctl\'s own'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "taint" -d 'Mark Nodes uninitialized, and wait for the CCM to initialise them. No running pod is disturbed'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "untaint" -d 'Remove the uninitialized taint, and leave every other one'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "explain" -d 'Say what an audit rule means, how to see and fix its findings, and when a waiver is safe'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "completions" -d 'Write a shell\'s completion script'
complete -c ccmctl -n "__fish_ccmctl_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l target-version -d 'Count whatever is fatal in this Kubernetes release as a blocker. With a patch, its known faults count too' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l fail-on -d 'Exit 3 on a finding of this severity or worse' -r -f -a "blocker\t'The operator must act; `migrate` refuses'
action\t'`migrate` will do it'
warning\t''
info\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -s o -l output -d 'The report\'s format' -r -f -a "table\t''
json\t''
yaml\t''
markdown\t''
sarif\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l handover -d 'How load balancers and routes pass to the CCM [default: direct]' -r -f -a "direct\t'Every kube-controller-manager stops its cloud controllers, and then the CCM starts them'
leader-migration\t'The two share a Lease, which passes to the CCM as the leader is switched'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l manual-nodes -d 'Nodes whose kubelet you edit yourself, as on Windows' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l existing-secret -d 'Have the CCM use this Secret in kube-system, and create none' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l csi-image -d 'The image of one container of the CSI driver, such as csi-provisioner; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l credential-plugin -d 'The cloud\'s registry credential plugin, to install with each kubelet\'s edit; one for each architecture' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l credential-plugin-api -d 'The API version that the credential plugin speaks [default: v1 from Kubernetes 1.26, else v1alpha1]' -r -f -a "v1alpha1\t''
v1beta1\t''
v1\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l print-rbac -d 'Print the least ClusterRole that an audit needs, and do nothing else'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l gitops -d 'Wait for the CCM\'s objects to be committed and synced, instead of applying them'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l install-csi-driver -d 'Install the CSI driver that in-tree volumes need, unless it is there, and prove it before any Node is drained'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l keep-in-tree-volumes -d 'Stop at the halfway state, in which volumes and kubelets keep the in-tree provider'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l no-scratch-volume -d 'Do not prove the CSI driver and CSI migration with a volume of their own'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l delete-emptydir-data -d 'Let a drain evict pods that have an emptyDir'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -l delete-unmanaged-pods -d 'Let a drain evict pods that no controller would make again'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand audit" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l save -d 'The file to write, or - for standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand snapshot" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "cloud-conf" -d 'Convert the in-tree cloud config, and account for every key. The output holds its secrets'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "manifests" -d 'Write the CCM\'s RBAC, Secret and DaemonSet, fitted to the cluster. The Secret holds real values'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "csi-driver" -d 'Write the CSI driver that takes the in-tree volumes over, fitted to the cluster. Its Secret holds real values'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "permissions" -d 'Write what the CCM and the CSI driver need in the cloud beyond the in-tree provider, as a policy or a role'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "helm-values" -d 'Write the values that express the running CCM or CSI driver in upstream\'s Helm chart. They hold no secret'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "installer" -d 'Rewrite an installer\'s config for an external provider, keeping its comments, anchors and placeholders. With --context or --kubeconfig, new nodes get the gates and the registry plugin of that cluster'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "credential-provider" -d 'Write the CredentialProviderConfig that replaces the kubelet\'s own login to ECR, ACR or GCR'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and not __fish_seen_subcommand_from cloud-conf manifests csi-driver permissions helm-values installer credential-provider help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l kubernetes-version -d 'The release of Kubernetes that the output is for [default: the cluster\'s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l save -d 'Write to this file, with mode 0600, instead of standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -l csi -d 'Write the CSI driver\'s config instead (OpenStack and vSphere)'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from cloud-conf" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l kubernetes-version -d 'The release of Kubernetes that the output is for [default: the cluster\'s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l image -d 'The CCM\'s image [default: the provider\'s newest for the cluster\'s minor]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l image-pull-secret -d 'A Secret in kube-system to pull them with; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l controllers -d 'The CCM\'s controllers [default: those whose work kube-controller-manager does, and cloud-node]' -r -f -a "cloud-node\t''
service\t''
route\t''
nodeipam\t''
cloud-node-lifecycle\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l stage -d 'Write the objects as they stand after this step of a migration [default: the stage that is safe to apply now]' -r -f -a "prepare\t''
start-ccm\t''
prove-nodes\t''
csi-driver\t''
storage\t''
controller-manager\t''
handover\t''
kubelets\t''
apiserver\t''
lifecycle\t''
finish\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l existing-secret -d 'Refer to this Secret in kube-system, and write none' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l save -d 'Write a kustomize folder, a file for each object with mode 0600, instead of standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l image-registry -d 'Pull the default images from this mirror, at the same paths' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from manifests" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l kubernetes-version -d 'The release of Kubernetes that the output is for [default: the cluster\'s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l driver -d 'The CSI driver; may be repeated [default: those that the cluster\'s in-tree volumes and classes need]' -r -f -a "ebs.csi.aws.com\t''
cinder.csi.openstack.org\t''
csi.vsphere.vmware.com\t''
disk.csi.azure.com\t''
file.csi.azure.com\t''
pd.csi.storage.gke.io\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l image-registry -d 'Pull the default images from this mirror, at the same paths' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l image-pull-secret -d 'A Secret in kube-system to pull them with; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l csi-image -d 'The image of one container of the CSI driver, such as csi-provisioner; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l existing-secret -d 'Refer to this Secret in kube-system, and write none' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l save -d 'Write a kustomize folder, a file for each object with mode 0600, instead of standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l image -d 'The driver\'s own image [default: the release for the cluster\'s minor]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -l storage-classes -d 'Write a native StorageClass for each in-tree class instead, with today\'s defaults'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from csi-driver" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l kubernetes-version -d 'The release of Kubernetes that the output is for [default: the cluster\'s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l driver -d 'The CSI driver; may be repeated [default: those that the cluster\'s in-tree volumes and classes need]' -r -f -a "ebs.csi.aws.com\t''
cinder.csi.openstack.org\t''
csi.vsphere.vmware.com\t''
disk.csi.azure.com\t''
file.csi.azure.com\t''
pd.csi.storage.gke.io\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l save -d 'Write to this file instead of standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from permissions" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l driver -d 'This CSI driver\'s, and not the CCM\'s' -r -f -a "ebs.csi.aws.com\t''
cinder.csi.openstack.org\t''
csi.vsphere.vmware.com\t''
disk.csi.azure.com\t''
file.csi.azure.com\t''
pd.csi.storage.gke.io\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l save -d 'Write to this file instead of standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from helm-values" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l from -d 'The config of kubeadm, kOps, Cluster API, Kubespray, KubeOne, RKE1, RKE2, k3s or Talos; user-data; a host\'s own file; or a folder of those' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l stage -d 'For kOps, which deploys the CCM: give that the controllers of this step [default: start-ccm for a new one]' -r -f -a "prepare\t''
start-ccm\t''
prove-nodes\t''
csi-driver\t''
storage\t''
controller-manager\t''
handover\t''
kubelets\t''
apiserver\t''
lifecycle\t''
finish\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l credential-plugin-api -d 'The API version that the credential plugin speaks [default: v1 from Kubernetes 1.26, else v1alpha1]' -r -f -a "v1alpha1\t''
v1beta1\t''
v1\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l node-name -d 'For a kubelet\'s unit or environment file: its Node\'s name, to pin' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l provider -d 'The cloud [default: the one that the file names]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l kubernetes-version -d 'The cluster\'s release [default: the one that the file names]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l write -d 'Change the files, and not only show the diff. Each old file is kept beside the new, as FILE.in-tree'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l csi-migration -d 'Also turn CSI migration on, where the release has it off'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -l credential-provider -d 'Also have the kubelet ask the cloud\'s plugin for registry logins'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from installer" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l kubernetes-version -d 'The release of Kubernetes that the output is for [default: the cluster\'s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l credential-plugin-api -d 'The API version that the credential plugin speaks [default: v1 from Kubernetes 1.26, else v1alpha1]' -r -f -a "v1alpha1\t''
v1beta1\t''
v1\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l save -d 'Write to this file instead of standard output' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from credential-provider" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "cloud-conf" -d 'Convert the in-tree cloud config, and account for every key. The output holds its secrets'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "manifests" -d 'Write the CCM\'s RBAC, Secret and DaemonSet, fitted to the cluster. The Secret holds real values'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "csi-driver" -d 'Write the CSI driver that takes the in-tree volumes over, fitted to the cluster. Its Secret holds real values'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "permissions" -d 'Write what the CCM and the CSI driver need in the cloud beyond the in-tree provider, as a policy or a role'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "helm-values" -d 'Write the values that express the running CCM or CSI driver in upstream\'s Helm chart. They hold no secret'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "installer" -d 'Rewrite an installer\'s config for an external provider, keeping its comments, anchors and placeholders. With --context or --kubeconfig, new nodes get the gates and the registry plugin of that cluster'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "credential-provider" -d 'Write the CredentialProviderConfig that replaces the kubelet\'s own login to ECR, ACR or GCR'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand generate; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l window -d 'Start nothing that could not be finished, or fail and be undone, within this time from now' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l max-unavailable -d 'The most Nodes in one wave' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l gate-timeout -d 'Wait this long at every gate [default: each gate\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l revert-after -d 'How long a host waits for an edit to be confirmed before it reverts it [default: 6m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l drain-timeout -d 'How long one Node\'s drain may take [default: 10m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l api-balancer-delay -d 'How long a balancer in front of the API servers takes to use a restarted server again [default: 150s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l wait -d 'Wait this long for a commit or a manual node, before exiting 6' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -s o -l output -d 'With json: the plan for a dry run, or else one event a line. With markdown: a dry run for a change board' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l provider -d 'The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]' -r -f -a "aws\t''
openstack\t''
vsphere\t''
azure\t''
gce\t''
cloudstack\t''
ibm\t''
alibabacloud\t''
digitalocean\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l cloud-config -d 'Use this copy of the in-tree cloud config instead of the one on the hosts' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l save-plan -d 'Save the dry run\'s plan, for --plan' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l plan -d 'Do what is left of this saved plan, and refuse if anything else would have to be done' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l until -d 'Stop after this step; controller-manager goes on through handover' -r -f -a "prepare\t''
start-ccm\t''
prove-nodes\t''
csi-driver\t''
storage\t''
controller-manager\t''
handover\t''
kubelets\t''
apiserver\t''
lifecycle\t''
finish\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l image -d 'The CCM\'s image [default: the provider\'s newest for the cluster\'s minor]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l image-registry -d 'Pull the default images from this mirror, at the same paths' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l image-pull-secret -d 'A Secret in kube-system to pull them with; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l check-cmd -d 'Your own health check, for `sh -c`. It must succeed before the first change and at every gate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l handover -d 'How load balancers and routes pass to the CCM [default: direct]' -r -f -a "direct\t'Every kube-controller-manager stops its cloud controllers, and then the CCM starts them'
leader-migration\t'The two share a Lease, which passes to the CCM as the leader is switched'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l manual-nodes -d 'Nodes whose kubelet you edit yourself, as on Windows' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l existing-secret -d 'Have the CCM use this Secret in kube-system, and create none' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l csi-image -d 'The image of one container of the CSI driver, such as csi-provisioner; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l credential-plugin -d 'The cloud\'s registry credential plugin, to install with each kubelet\'s edit; one for each architecture' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l credential-plugin-api -d 'The API version that the credential plugin speaks [default: v1 from Kubernetes 1.26, else v1alpha1]' -r -f -a "v1alpha1\t''
v1beta1\t''
v1\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l from -d 'Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l dry-run -d 'Show every step, diff, gate and undo, and change nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l summary -d 'Show only the plan\'s impact and its steps'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -s y -l yes -d 'Do not ask for confirmation; needed without a terminal'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l from-env -d 'Take what the cloud config lacks from the variables that the cloud\'s own tools read, such as OS_PASSWORD'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l gitops -d 'Wait for the CCM\'s objects to be committed and synced, instead of applying them'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l install-csi-driver -d 'Install the CSI driver that in-tree volumes need, unless it is there, and prove it before any Node is drained'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l keep-in-tree-volumes -d 'Stop at the halfway state, in which volumes and kubelets keep the in-tree provider'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l no-scratch-volume -d 'Do not prove the CSI driver and CSI migration with a volume of their own'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l delete-emptydir-data -d 'Let a drain evict pods that have an emptyDir'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -l delete-unmanaged-pods -d 'Let a drain evict pods that no controller would make again'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand migrate" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -s o -l output -d 'The report\'s format' -r -f -a "text\t''
json\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand status" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l gate-timeout -d 'Wait this long for each probe [default: each probe\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -s o -l output -d 'The report\'s format' -r -f -a "text\t''
json\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l no-baseline -d 'Do not compare with the cluster as it was before the migration: for when Nodes have been replaced since'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l probe -d 'Also have the CCM initialise one Node and sync the balancers that have no recent event, and mount a scratch volume'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -l probe-load-balancer -d 'As --probe, and also create a load balancer in the cloud, and delete it again'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand verify" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand report" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l to -d 'Keep this step and those before it [default: take everything back]' -r -f -a "prepare\t''
start-ccm\t''
prove-nodes\t''
csi-driver\t''
storage\t''
controller-manager\t''
handover\t''
kubelets\t''
apiserver\t''
lifecycle\t''
finish\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l window -d 'Start nothing that could not be finished, or fail and be undone, within this time from now' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l max-unavailable -d 'The most Nodes in one wave' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l gate-timeout -d 'Wait this long at every gate [default: each gate\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l revert-after -d 'How long a host waits for an edit to be confirmed before it reverts it [default: 6m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l drain-timeout -d 'How long one Node\'s drain may take [default: 10m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l api-balancer-delay -d 'How long a balancer in front of the API servers takes to use a restarted server again [default: 150s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l wait -d 'Wait this long for a commit or a manual node, before exiting 6' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -s o -l output -d 'With json: the plan for a dry run, or else one event a line. With markdown: a dry run for a change board' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l dry-run -d 'Show every step, diff, gate and undo, and change nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l summary -d 'Show only the plan\'s impact and its steps'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -s y -l yes -d 'Do not ask for confirmation; needed without a terminal'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l gitops -d 'Wait for the CCM\'s objects to be changed at their source, instead of patching them'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l delete-emptydir-data -d 'Let a drain evict pods that have an emptyDir'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -l delete-unmanaged-pods -d 'Let a drain evict pods that no controller would make again'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand rollback" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l window -d 'Start nothing that could not be finished, or fail and be undone, within this time from now' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l max-unavailable -d 'The most Nodes in one wave' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l gate-timeout -d 'Wait this long at every gate [default: each gate\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l revert-after -d 'How long a host waits for an edit to be confirmed before it reverts it [default: 6m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l drain-timeout -d 'How long one Node\'s drain may take [default: 10m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l api-balancer-delay -d 'How long a balancer in front of the API servers takes to use a restarted server again [default: 150s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l wait -d 'Wait this long for a commit or a manual node, before exiting 6' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -s o -l output -d 'With json: the plan for a dry run, or else one event a line. With markdown: a dry run for a change board' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l dry-run -d 'Show every step, diff, gate and undo, and change nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -l summary -d 'Show only the plan\'s impact and its steps'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -s y -l yes -d 'Do not ask for confirmation; needed without a terminal'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand cleanup" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l to -d 'The next minor. Run it before you upgrade Kubernetes to that, and again afterwards' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l window -d 'Start nothing that could not be finished, or fail and be undone, within this time from now' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l max-unavailable -d 'The most Nodes in one wave' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l gate-timeout -d 'Wait this long at every gate [default: each gate\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l revert-after -d 'How long a host waits for an edit to be confirmed before it reverts it [default: 6m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l drain-timeout -d 'How long one Node\'s drain may take [default: 10m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l api-balancer-delay -d 'How long a balancer in front of the API servers takes to use a restarted server again [default: 150s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l wait -d 'Wait this long for a commit or a manual node, before exiting 6' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -s o -l output -d 'With json: the plan for a dry run, or else one event a line. With markdown: a dry run for a change board' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l set -d 'Give a key of the cloud config this value, which may not be a secret; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l image-pull-secret -d 'A Secret in kube-system to pull them with; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l csi-image -d 'The image of one container of the CSI driver, such as csi-provisioner; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l credential-plugin -d 'The cloud\'s registry credential plugin, to install on each node that has none; one for each architecture' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l manual-nodes -d 'Nodes whose kubelet you edit yourself, as on Windows' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l save-plan -d 'Save the dry run\'s plan, for --plan' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l plan -d 'Do what is left of this saved plan, and refuse if anything else would have to be done' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l check-cmd -d 'Your own health check, for `sh -c`. It must succeed before the first change and at every gate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l image -d 'The CCM\'s image [default: with --to the release for that minor, from the same registry; else the one that runs]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l image-registry -d 'Pull the default images from this mirror, at the same paths' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l credential-plugin-api -d 'The API version that the credential plugin speaks [default: v1 from Kubernetes 1.26, else v1alpha1]' -r -f -a "v1alpha1\t''
v1beta1\t''
v1\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l cloud-config -d 'Give the CCM this config, converted for its release. Its variables stay' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l dry-run -d 'Show every step, diff, gate and undo, and change nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l summary -d 'Show only the plan\'s impact and its steps'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -s y -l yes -d 'Do not ask for confirmation; needed without a terminal'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l gitops -d 'Wait for the CCM and the CSI driver to be changed at their source, instead of patching them'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l no-scratch-volume -d 'Do not prove the CSI driver with a volume of its own'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -l from-env -d 'Take the credentials from the variables that the cloud\'s own tools read, such as OS_PASSWORD or AWS_SECRET_ACCESS_KEY'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand upgrade" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l window -d 'Start nothing that could not be finished, or fail and be undone, within this time from now' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l max-unavailable -d 'The most Nodes in one wave' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l gate-timeout -d 'Wait this long at every gate [default: each gate\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l revert-after -d 'How long a host waits for an edit to be confirmed before it reverts it [default: 6m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l drain-timeout -d 'How long one Node\'s drain may take [default: 10m]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l api-balancer-delay -d 'How long a balancer in front of the API servers takes to use a restarted server again [default: 150s]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l wait -d 'Wait this long for a commit or a manual node, before exiting 6' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -s o -l output -d 'With json: the plan for a dry run, or else one event a line. With markdown: a dry run for a change board' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l chart -d 'Your copy of the chart, as `helm install` takes it [default: upstream\'s repository]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l check-cmd -d 'Your own health check, for `sh -c`. It must succeed before the first change and at every gate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l dry-run -d 'Show every step, diff, gate and undo, and change nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -l summary -d 'Show only the plan\'s impact and its steps'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -s y -l yes -d 'Do not ask for confirmation; needed without a terminal'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand eject" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -s l -l selector -d 'Nodes, by label' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l max-unavailable -d 'The most Nodes in one wave' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l gate-timeout -d 'Wait this long at every gate [default: each gate\'s own, 2 to 5 minutes]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l all -d 'Every Node'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l dry-run -d 'Show the change, and make none'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -l force -d 'Taint even if no CCM is running. No new pod lands on the Node until one does'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -s y -l yes -d 'Do not ask for confirmation, as it does on a terminal for more than one Node'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand taint" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -s l -l selector -d 'Nodes, by label' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l all -d 'Every Node'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -l dry-run -d 'Show the change, and make none'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand untaint" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand explain" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l kubeconfig -d 'The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l context -d 'The context in it [default: the current one]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l as -d 'The user to impersonate' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l request-timeout -d 'The longest wait for one API request; 0 for no limit' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l host-access -d 'How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]' -r -f -a "ssh\t''
pod\t''
none\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l host-image -d 'The image of the privileged pods of --host-access pod; it needs sleep and nsenter' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l ssh-config -d 'The file to use instead of ~/.ssh/config' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l ssh-user -d 'The user to log in as; any but root needs sudo without a password' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l ssh-address -d 'Which of a Node\'s addresses to log in to [default: internal-ip]' -r -f -a "internal-ip\t''
external-ip\t''
name\t'The Node\'s name'"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l installer -d 'What installed the cluster [default: detected from the cluster]' -r -f -a "eks\t''
gke\t''
aks\t''
iks\t''
ack\t''
doks\t''
openshift\t''
talos\t''
rke2\t''
k3s\t''
rke1\t''
kops\t''
cluster-api\t''
kubeone\t''
kubespray\t''
kubeadm\t''
systemd\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l control-plane-host -d 'A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers\' addresses]' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l allow -d 'Accept a rule\'s findings, or one subject\'s; may be repeated' -r
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l state-dir -d 'Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]' -r -F
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -s v -l verbose -d 'Show progress as a line for every change and gate'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand completions" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "audit" -d 'Show who runs an in-tree provider, and what stands in the way of a migration. Changes nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "snapshot" -d 'Save all that an audit and a plan need, with no secret in it. Changes nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "generate" -d 'Write the CCM\'s config or manifests, a CSI driver, cloud permissions, Helm values, or what an installer needs. Changes nothing in the cluster'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "migrate" -d 'Move the cluster to an external CCM, step by step, proving each. It plans only what is left, so it also resumes'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "status" -d 'Show the migration\'s step, its Nodes, who holds the lock, and what to run next. Changes nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "verify" -d 'Check that the cluster is migrated, its CCM works, and its Nodes and load balancers are those it had. Without a probe it changes nothing'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "report" -d 'Write the record of the latest migration and the upgrades since, for a change ticket, as Markdown: who, when, each step\'s time, the diffs, before and after'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "rollback" -d 'Take a migration back, finished or not, step by step, proving each. Run it again to resume it'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "cleanup" -d 'Remove the backups from the hosts, and the migration\'s record from the cluster. There is no rollback after it'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "upgrade" -d 'Take the CCM and the CSI driver through an upgrade of Kubernetes, or give them a new image, setting or credential. It plans only what is left, so it also resumes'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "eject" -d 'Hand the CCM to upstream\'s Helm chart: print the Helm command, wait, prove the chart\'s CCM, and remove ccmctl\'s own'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "taint" -d 'Mark Nodes uninitialized, and wait for the CCM to initialise them. No running pod is disturbed'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "untaint" -d 'Remove the uninitialized taint, and leave every other one'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "explain" -d 'Say what an audit rule means, how to see and fix its findings, and when a waiver is safe'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "completions" -d 'Write a shell\'s completion script'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and not __fish_seen_subcommand_from audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "cloud-conf" -d 'Convert the in-tree cloud config, and account for every key. The output holds its secrets'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "manifests" -d 'Write the CCM\'s RBAC, Secret and DaemonSet, fitted to the cluster. The Secret holds real values'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "csi-driver" -d 'Write the CSI driver that takes the in-tree volumes over, fitted to the cluster. Its Secret holds real values'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "permissions" -d 'Write what the CCM and the CSI driver need in the cloud beyond the in-tree provider, as a policy or a role'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "helm-values" -d 'Write the values that express the running CCM or CSI driver in upstream\'s Helm chart. They hold no secret'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "installer" -d 'Rewrite an installer\'s config for an external provider, keeping its comments, anchors and placeholders. With --context or --kubeconfig, new nodes get the gates and the registry plugin of that cluster'
complete -c ccmctl -n "__fish_ccmctl_using_subcommand help; and __fish_seen_subcommand_from generate" -f -a "credential-provider" -d 'Write the CredentialProviderConfig that replaces the kubelet\'s own login to ECR, ACR or GCR'
