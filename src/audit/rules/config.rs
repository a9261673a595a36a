//! Rules whose findings are made while a file is read or converted.

use super::{Check, Procedure, Rule};
use crate::model::RuleId;

const fn of_conversion(id: RuleId, consequence: &'static str, reason: &'static str, procedure: Procedure) -> Rule {
    Rule { id, consequence, waivable: true, reason, procedure, check: Check::Cluster(|_, _| {}) }
}

pub const CREDENTIALS: Rule = of_conversion(
    RuleId::ConfigCredentials,
    "The CCM may not log in, or may give its login away.",
    "A CCM reads credentials only from its own config and from the files that are mounted for it. \
     It does not follow the in-tree provider's references.",
    Procedure {
        finds: "Credentials that are missing or held by reference; files that need a mount.",
        see: &[Procedure::CONVERSION, "kubectl -n kube-system get secrets"],
        fix: "Give the missing login with --from-env, or in a file with --cloud-config. Where the config names a \
            Secret, let your account read that Secret.",
        waiver: "If the CCM gets its login in another way, such as from its machine's identity. prove-nodes tries \
            it before any host is touched.",
    },
);

pub const TRUNCATED_VALUE: Rule = of_conversion(
    RuleId::ConfigTruncatedValue,
    "The login fails, and retries can lock the account.",
    "In a cloud.conf only double quotes quote. Outside them, # and ; end the value, even in the middle of a password.",
    Procedure {
        finds: "A value cut at `#` or `;`, or in quotes that do not quote.",
        see: &[Procedure::CONVERSION],
        fix: "Put the value in double quotes, with a backslash before each \" and \\ in it. Pass that copy with \
            --cloud-config.",
        waiver: "If what follows the # or ; really is a comment.",
    },
);

pub const CHANGED_DEFAULT: Rule = of_conversion(
    RuleId::ConfigChangedDefault,
    "The same config behaves in another way.",
    "Some keys mean something else to the CCM, by their presence or by their absence.",
    Procedure {
        finds: "A key that means something else to the CCM.",
        see: &[Procedure::CONVERSION],
        fix: "Read what the key means to the CCM in the finding. Set the value that you want with --set.",
        waiver: "If you want what the CCM does. For a key about load balancers, check first that none would be \
            built anew.",
    },
);

pub const UNKNOWN_KEY: Rule = of_conversion(
    RuleId::ConfigUnknownKey,
    "The setting has no effect, or stops the CCM.",
    "Some releases of a CCM refuse to start with a key that they do not know, and others ignore it in silence.",
    Procedure {
        finds: "A key that the provider does not have.",
        see: &[Procedure::CONVERSION],
        fix: "Correct the key's spelling, or remove it, in a copy that you pass with --cloud-config.",
        waiver: "If you can do without the setting: ccmctl leaves the key out of the CCM's config.",
    },
);
pub const FILE_ENCODING: Rule = of_conversion(
    RuleId::FileEncoding,
    "The real component refuses the file, or misses that setting.",
    "Editors and PowerShell add a byte order mark or save UTF-16, and people change letter case. ccmctl reads what was \
     meant. The in-tree providers, systemd and kubeadm do not.",
    Procedure {
        finds: "A file that ccmctl could read and its real reader could not: a byte order mark, UTF-16, a no-break \
            space, `export`, a key in another letter case.",
        see: &[r#"head -c 3 "$FILE" | od -c"#],
        fix: "Save the file as UTF-8 with no byte order mark, with plain spaces, and with its keys in the \
            documented letter case.",
        waiver: "If this copy of the file never reaches a host as it is.",
    },
);
