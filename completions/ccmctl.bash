_ccmctl() {
    local i cur prev opts cmd
    COMPREPLY=()
    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
        cur="$2"
    else
        cur="${COMP_WORDS[COMP_CWORD]}"
    fi
    prev="$3"
    cmd=""
    opts=""

    for i in "${COMP_WORDS[@]:0:COMP_CWORD}"
    do
        case "${cmd},${i}" in
            ",$1")
                cmd="ccmctl"
                ;;
            ccmctl,audit)
                cmd="ccmctl__subcmd__audit"
                ;;
            ccmctl,cleanup)
                cmd="ccmctl__subcmd__cleanup"
                ;;
            ccmctl,completions)
                cmd="ccmctl__subcmd__completions"
                ;;
            ccmctl,eject)
                cmd="ccmctl__subcmd__eject"
                ;;
            ccmctl,explain)
                cmd="ccmctl__subcmd__explain"
                ;;
            ccmctl,generate)
                cmd="ccmctl__subcmd__generate"
                ;;
            ccmctl,help)
                cmd="ccmctl__subcmd__help"
                ;;
            ccmctl,migrate)
                cmd="ccmctl__subcmd__migrate"
                ;;
            ccmctl,report)
                cmd="ccmctl__subcmd__report"
                ;;
            ccmctl,rollback)
                cmd="ccmctl__subcmd__rollback"
                ;;
            ccmctl,snapshot)
                cmd="ccmctl__subcmd__snapshot"
                ;;
            ccmctl,status)
                cmd="ccmctl__subcmd__status"
                ;;
            ccmctl,taint)
                cmd="ccmctl__subcmd__taint"
                ;;
            ccmctl,untaint)
                cmd="ccmctl__subcmd__untaint"
                ;;
            ccmctl,upgrade)
                cmd="ccmctl__subcmd__upgrade"
                ;;
            ccmctl,verify)
                cmd="ccmctl__subcmd__verify"
                ;;
            ccmctl__subcmd__generate,cloud-conf)
                cmd="ccmctl__subcmd__generate__subcmd__cloud__subcmd__conf"
                ;;
            ccmctl__subcmd__generate,credential-provider)
                cmd="ccmctl__subcmd__generate__subcmd__credential__subcmd__provider"
                ;;
            ccmctl__subcmd__generate,csi-driver)
                cmd="ccmctl__subcmd__generate__subcmd__csi__subcmd__driver"
                ;;
            ccmctl__subcmd__generate,helm-values)
                cmd="ccmctl__subcmd__generate__subcmd__helm__subcmd__values"
                ;;
            ccmctl__subcmd__generate,help)
                cmd="ccmctl__subcmd__generate__subcmd__help"
                ;;
            ccmctl__subcmd__generate,installer)
                cmd="ccmctl__subcmd__generate__subcmd__installer"
                ;;
            ccmctl__subcmd__generate,manifests)
                cmd="ccmctl__subcmd__generate__subcmd__manifests"
                ;;
            ccmctl__subcmd__generate,permissions)
                cmd="ccmctl__subcmd__generate__subcmd__permissions"
                ;;
            ccmctl__subcmd__generate__subcmd__help,cloud-conf)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__cloud__subcmd__conf"
                ;;
            ccmctl__subcmd__generate__subcmd__help,credential-provider)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__credential__subcmd__provider"
                ;;
            ccmctl__subcmd__generate__subcmd__help,csi-driver)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__csi__subcmd__driver"
                ;;
            ccmctl__subcmd__generate__subcmd__help,helm-values)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__helm__subcmd__values"
                ;;
            ccmctl__subcmd__generate__subcmd__help,help)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__help"
                ;;
            ccmctl__subcmd__generate__subcmd__help,installer)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__installer"
                ;;
            ccmctl__subcmd__generate__subcmd__help,manifests)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__manifests"
                ;;
            ccmctl__subcmd__generate__subcmd__help,permissions)
                cmd="ccmctl__subcmd__generate__subcmd__help__subcmd__permissions"
                ;;
            ccmctl__subcmd__help,audit)
                cmd="ccmctl__subcmd__help__subcmd__audit"
                ;;
            ccmctl__subcmd__help,cleanup)
                cmd="ccmctl__subcmd__help__subcmd__cleanup"
                ;;
            ccmctl__subcmd__help,completions)
                cmd="ccmctl__subcmd__help__subcmd__completions"
                ;;
            ccmctl__subcmd__help,eject)
                cmd="ccmctl__subcmd__help__subcmd__eject"
                ;;
            ccmctl__subcmd__help,explain)
                cmd="ccmctl__subcmd__help__subcmd__explain"
                ;;
            ccmctl__subcmd__help,generate)
                cmd="ccmctl__subcmd__help__subcmd__generate"
                ;;
            ccmctl__subcmd__help,help)
                cmd="ccmctl__subcmd__help__subcmd__help"
                ;;
            ccmctl__subcmd__help,migrate)
                cmd="ccmctl__subcmd__help__subcmd__migrate"
                ;;
            ccmctl__subcmd__help,report)
                cmd="ccmctl__subcmd__help__subcmd__report"
                ;;
            ccmctl__subcmd__help,rollback)
                cmd="ccmctl__subcmd__help__subcmd__rollback"
                ;;
            ccmctl__subcmd__help,snapshot)
                cmd="ccmctl__subcmd__help__subcmd__snapshot"
                ;;
            ccmctl__subcmd__help,status)
                cmd="ccmctl__subcmd__help__subcmd__status"
                ;;
            ccmctl__subcmd__help,taint)
                cmd="ccmctl__subcmd__help__subcmd__taint"
                ;;
            ccmctl__subcmd__help,untaint)
                cmd="ccmctl__subcmd__help__subcmd__untaint"
                ;;
            ccmctl__subcmd__help,upgrade)
                cmd="ccmctl__subcmd__help__subcmd__upgrade"
                ;;
            ccmctl__subcmd__help,verify)
                cmd="ccmctl__subcmd__help__subcmd__verify"
                ;;
            ccmctl__subcmd__help__subcmd__generate,cloud-conf)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__cloud__subcmd__conf"
                ;;
            ccmctl__subcmd__help__subcmd__generate,credential-provider)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__credential__subcmd__provider"
                ;;
            ccmctl__subcmd__help__subcmd__generate,csi-driver)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__csi__subcmd__driver"
                ;;
            ccmctl__subcmd__help__subcmd__generate,helm-values)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__helm__subcmd__values"
                ;;
            ccmctl__subcmd__help__subcmd__generate,installer)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__installer"
                ;;
            ccmctl__subcmd__help__subcmd__generate,manifests)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__manifests"
                ;;
            ccmctl__subcmd__help__subcmd__generate,permissions)
                cmd="ccmctl__subcmd__help__subcmd__generate__subcmd__permissions"
                ;;
            *)
                ;;
        esac
    done

    case "${cmd}" in
        ccmctl)
            opts="-v -h -V --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help --version audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 1 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__audit)
            opts="-o -v -h --from --provider --cloud-config --set --from-env --target-version --fail-on --output --print-rbac --handover --manual-nodes --gitops --existing-secret --install-csi-driver --csi-image --keep-in-tree-volumes --no-scratch-volume --delete-emptydir-data --delete-unmanaged-pods --credential-plugin --credential-plugin-api --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --target-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --fail-on)
                    COMPREPLY=($(compgen -W "blocker action warning info" -- "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "table json yaml markdown sarif" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "table json yaml markdown sarif" -- "${cur}"))
                    return 0
                    ;;
                --handover)
                    COMPREPLY=($(compgen -W "direct leader-migration" -- "${cur}"))
                    return 0
                    ;;
                --manual-nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --existing-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --csi-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin-api)
                    COMPREPLY=($(compgen -W "v1alpha1 v1beta1 v1" -- "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__cleanup)
            opts="-y -o -v -h --dry-run --summary --window --max-unavailable --gate-timeout --revert-after --drain-timeout --api-balancer-delay --wait --yes --output --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --window)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --max-unavailable)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --revert-after)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --drain-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --api-balancer-delay)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --wait)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__completions)
            opts="-v -h --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help bash elvish fish powershell zsh"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__eject)
            opts="-y -o -v -h --dry-run --summary --window --max-unavailable --gate-timeout --revert-after --drain-timeout --api-balancer-delay --wait --yes --output --chart --check-cmd --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --window)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --max-unavailable)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --revert-after)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --drain-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --api-balancer-delay)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --wait)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                --chart)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --check-cmd)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__explain)
            opts="-v -h --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help autoscaler backup-missing ccm-placement ccm-version config-changed-default config-credentials config-scope config-truncated-value config-unknown-key controller-missing csi-driver-missing csi-migration drain fatal-flag file-changed file-encoding host-not-ready in-tree-provider installer-config installer-drift known-fault kube-proxy-name kubelet-certificates leader-migration load-balancer made-after-switch mixed-state node-addresses node-deletion node-labels node-not-ready node-rename owned-object permissions pod-admission pod-devices provider-id provider-unproven registry-credentials rollback-unavailable routes shadowed-flags stray-manifest unconfirmed-edit unlisted-standby unsupported"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate)
            opts="-v -h --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help cloud-conf manifests csi-driver permissions helm-values installer credential-provider help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__cloud__subcmd__conf)
            opts="-v -h --from --provider --cloud-config --set --from-env --kubernetes-version --csi --save --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubernetes-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__credential__subcmd__provider)
            opts="-v -h --from --provider --cloud-config --set --from-env --kubernetes-version --credential-plugin-api --save --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubernetes-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin-api)
                    COMPREPLY=($(compgen -W "v1alpha1 v1beta1 v1" -- "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__csi__subcmd__driver)
            opts="-v -h --from --provider --cloud-config --set --from-env --kubernetes-version --driver --image-registry --image-pull-secret --csi-image --existing-secret --storage-classes --save --image --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubernetes-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --driver)
                    COMPREPLY=($(compgen -W "ebs.csi.aws.com cinder.csi.openstack.org csi.vsphere.vmware.com disk.csi.azure.com file.csi.azure.com pd.csi.storage.gke.io" -- "${cur}"))
                    return 0
                    ;;
                --image-registry)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-pull-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --csi-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --existing-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__helm__subcmd__values)
            opts="-v -h --driver --save --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --driver)
                    COMPREPLY=($(compgen -W "ebs.csi.aws.com cinder.csi.openstack.org csi.vsphere.vmware.com disk.csi.azure.com file.csi.azure.com pd.csi.storage.gke.io" -- "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help)
            opts="cloud-conf manifests csi-driver permissions helm-values installer credential-provider help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__cloud__subcmd__conf)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__credential__subcmd__provider)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__csi__subcmd__driver)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__helm__subcmd__values)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__help)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__installer)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__manifests)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__help__subcmd__permissions)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__installer)
            opts="-v -h --from --write --stage --csi-migration --credential-provider --credential-plugin-api --node-name --provider --kubernetes-version --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --stage)
                    COMPREPLY=($(compgen -W "prepare start-ccm prove-nodes csi-driver storage controller-manager handover kubelets apiserver lifecycle finish" -- "${cur}"))
                    return 0
                    ;;
                --credential-plugin-api)
                    COMPREPLY=($(compgen -W "v1alpha1 v1beta1 v1" -- "${cur}"))
                    return 0
                    ;;
                --node-name)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --kubernetes-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__manifests)
            opts="-v -h --from --provider --cloud-config --set --from-env --kubernetes-version --image --image-pull-secret --controllers --stage --existing-secret --save --image-registry --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubernetes-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-pull-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --controllers)
                    COMPREPLY=($(compgen -W "cloud-node service route nodeipam cloud-node-lifecycle" -- "${cur}"))
                    return 0
                    ;;
                --stage)
                    COMPREPLY=($(compgen -W "prepare start-ccm prove-nodes csi-driver storage controller-manager handover kubelets apiserver lifecycle finish" -- "${cur}"))
                    return 0
                    ;;
                --existing-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-registry)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__generate__subcmd__permissions)
            opts="-v -h --from --provider --cloud-config --set --from-env --kubernetes-version --driver --save --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubernetes-version)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --driver)
                    COMPREPLY=($(compgen -W "ebs.csi.aws.com cinder.csi.openstack.org csi.vsphere.vmware.com disk.csi.azure.com file.csi.azure.com pd.csi.storage.gke.io" -- "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help)
            opts="audit snapshot generate migrate status verify report rollback cleanup upgrade eject taint untaint explain completions help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__audit)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__cleanup)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__completions)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__eject)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__explain)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate)
            opts="cloud-conf manifests csi-driver permissions helm-values installer credential-provider"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__cloud__subcmd__conf)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__credential__subcmd__provider)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__csi__subcmd__driver)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__helm__subcmd__values)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__installer)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__manifests)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__generate__subcmd__permissions)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 4 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__help)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__migrate)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__report)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__rollback)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__snapshot)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__status)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__taint)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__untaint)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__upgrade)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__help__subcmd__verify)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__migrate)
            opts="-y -o -v -h --dry-run --summary --window --max-unavailable --gate-timeout --revert-after --drain-timeout --api-balancer-delay --wait --yes --output --provider --cloud-config --set --from-env --save-plan --plan --until --image --image-registry --image-pull-secret --check-cmd --handover --manual-nodes --gitops --existing-secret --install-csi-driver --csi-image --keep-in-tree-volumes --no-scratch-volume --delete-emptydir-data --delete-unmanaged-pods --credential-plugin --credential-plugin-api --from --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --window)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --max-unavailable)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --revert-after)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --drain-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --api-balancer-delay)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --wait)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save-plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --until)
                    COMPREPLY=($(compgen -W "prepare start-ccm prove-nodes csi-driver storage controller-manager handover kubelets apiserver lifecycle finish" -- "${cur}"))
                    return 0
                    ;;
                --image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-registry)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-pull-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --check-cmd)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --handover)
                    COMPREPLY=($(compgen -W "direct leader-migration" -- "${cur}"))
                    return 0
                    ;;
                --manual-nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --existing-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --csi-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin-api)
                    COMPREPLY=($(compgen -W "v1alpha1 v1beta1 v1" -- "${cur}"))
                    return 0
                    ;;
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__report)
            opts="-v -h --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__rollback)
            opts="-y -o -v -h --to --dry-run --summary --window --max-unavailable --gate-timeout --revert-after --drain-timeout --api-balancer-delay --wait --yes --output --gitops --delete-emptydir-data --delete-unmanaged-pods --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --to)
                    COMPREPLY=($(compgen -W "prepare start-ccm prove-nodes csi-driver storage controller-manager handover kubelets apiserver lifecycle finish" -- "${cur}"))
                    return 0
                    ;;
                --window)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --max-unavailable)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --revert-after)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --drain-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --api-balancer-delay)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --wait)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__snapshot)
            opts="-v -h --save --from --provider --cloud-config --set --from-env --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --from)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --provider)
                    COMPREPLY=($(compgen -W "aws openstack vsphere azure gce cloudstack ibm alibabacloud digitalocean" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__status)
            opts="-o -v -h --output --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --output)
                    COMPREPLY=($(compgen -W "text json" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json" -- "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__taint)
            opts="-l -y -v -h --selector --all --dry-run --force --yes --max-unavailable --gate-timeout --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --selector)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -l)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --max-unavailable)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__untaint)
            opts="-l -v -h --selector --all --dry-run --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --selector)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -l)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__upgrade)
            opts="-y -o -v -h --to --dry-run --summary --window --max-unavailable --gate-timeout --revert-after --drain-timeout --api-balancer-delay --wait --yes --output --set --image-pull-secret --csi-image --credential-plugin --manual-nodes --gitops --no-scratch-volume --save-plan --plan --check-cmd --image --image-registry --credential-plugin-api --cloud-config --from-env --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --to)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --window)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --max-unavailable)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --revert-after)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --drain-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --api-balancer-delay)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --wait)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json markdown" -- "${cur}"))
                    return 0
                    ;;
                --set)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-pull-secret)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --csi-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --manual-nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save-plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --check-cmd)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image-registry)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --credential-plugin-api)
                    COMPREPLY=($(compgen -W "v1alpha1 v1beta1 v1" -- "${cur}"))
                    return 0
                    ;;
                --cloud-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        ccmctl__subcmd__verify)
            opts="-o -v -h --no-baseline --probe --probe-load-balancer --gate-timeout --output --kubeconfig --context --as --request-timeout --host-access --host-image --ssh-config --ssh-user --ssh-address --installer --control-plane-host --allow --state-dir --color --verbose --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --gate-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -W "text json" -- "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -W "text json" -- "${cur}"))
                    return 0
                    ;;
                --kubeconfig)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --context)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --as)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --request-timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --host-access)
                    COMPREPLY=($(compgen -W "ssh pod none" -- "${cur}"))
                    return 0
                    ;;
                --host-image)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-user)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ssh-address)
                    COMPREPLY=($(compgen -W "internal-ip external-ip name" -- "${cur}"))
                    return 0
                    ;;
                --installer)
                    COMPREPLY=($(compgen -W "eks gke aks iks ack doks openshift talos rke2 k3s rke1 kops cluster-api kubeone kubespray kubeadm systemd" -- "${cur}"))
                    return 0
                    ;;
                --control-plane-host)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --state-dir)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --color)
                    COMPREPLY=($(compgen -W "auto always never" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
    esac
}

if [[ "${BASH_VERSINFO[0]}" -eq 4 && "${BASH_VERSINFO[1]}" -ge 4 || "${BASH_VERSINFO[0]}" -gt 4 ]]; then
    complete -F _ccmctl -o nosort -o bashdefault -o default ccmctl
else
    complete -F _ccmctl -o bashdefault -o default ccmctl
fi
