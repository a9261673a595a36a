//! Rules whose findings are made while a file is read or converted.

use super::{Check, Rule};
use crate::model::RuleId;

const fn of_conversion(id: RuleId, consequence: &'static str, reason: &'static str) -> Rule {
    Rule { id, consequence, waivable: true, reason, check: Check::Cluster(|_, _| {}) }
}

pub const CREDENTIALS: Rule = of_conversion(
    RuleId::ConfigCredentials,
    "The CCM may not log in, or may give its login away.",
    "A CCM reads credentials only from its own config and from the files that are mounted for it. \
     It does not follow the in-tree provider's references.",
);

pub const TRUNCATED_VALUE: Rule = of_conversion(
    RuleId::ConfigTruncatedValue,
    "The login fails, and retries can lock the account.",
    "In a cloud.conf only double quotes quote. Outside them, # and ; end the value, even in the middle of a password.",
);

pub const CHANGED_DEFAULT: Rule = of_conversion(
    RuleId::ConfigChangedDefault,
    "The same config behaves in another way.",
    "Some keys mean something else to the CCM, by their presence or by their absence.",
);

pub const UNKNOWN_KEY: Rule = of_conversion(
    RuleId::ConfigUnknownKey,
    "The setting has no effect, or stops the CCM.",
    "Some releases of a CCM refuse to start with a key that they do not know, and others ignore it in silence.",
);
pub const FILE_ENCODING: Rule = of_conversion(
    RuleId::FileEncoding,
    "The real component refuses the file, or misses that setting.",
    "Editors and PowerShell add a byte order mark or save UTF-16, and people change letter case. ccmctl reads what was \
     meant. The in-tree providers, systemd and kubeadm do not.",
);
