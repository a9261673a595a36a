//! Which IP families a CCM reports.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Families {
    /// Those that the in-tree provider reported, in the same order.
    Any,
    Only {
        is_v6: bool,
    },
    Both {
        is_v6_first: bool,
    },
}

impl Families {
    pub const IPV4: Self = Self::Only { is_v6: false };

    /// From a config's list of `ipv4` and `ipv6`, whose default is IPv4.
    pub fn listed(list: &str) -> Self {
        match (list.find("ipv4"), list.find("ipv6")) {
            (Some(v4), Some(v6)) => Self::Both { is_v6_first: v6 < v4 },
            (_, v6) => Self::Only { is_v6: v6.is_some() },
        }
    }

    pub fn lacks(self, is_v6: bool) -> bool {
        self == Self::Only { is_v6: !is_v6 }
    }
}
