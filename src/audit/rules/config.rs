//! Rules whose findings each provider makes while it converts the cloud config.

use super::{Check, Rule};

const fn of_conversion(id: &'static str, reason: &'static str) -> Rule {
    Rule { id, waivable: true, reason, check: Check::Cluster(|_, _| {}) }
}

pub const CREDENTIALS: Rule = of_conversion(
    "config-credentials",
    "A CCM reads credentials only from its own config and from the files that are mounted for it. \
     It does not follow the in-tree provider's references.",
);

pub const TRUNCATED_VALUE: Rule = of_conversion(
    "config-truncated-value",
    "In a cloud.conf only double quotes quote. Outside them, # and ; end the value, even in the middle of a password.",
);

pub const CHANGED_DEFAULT: Rule = of_conversion(
    "config-changed-default",
    "Some keys mean something else to the CCM, by their presence or by their absence.",
);

pub const UNKNOWN_KEY: Rule = of_conversion(
    "config-unknown-key",
    "Some releases of a CCM refuse to start with a key that they do not know, and others ignore it in silence.",
);
