//! What leader migration covers with this CCM.

use std::collections::BTreeSet;

use super::CcmSpec;
use crate::flags::{Flags, leader_migration};
use crate::model::Controller;

impl CcmSpec<'_> {
    /// The controllers that the Lease keeps to one of the two.
    pub fn under_migration_lease(&self, manager: &Flags, ccm: &Flags) -> BTreeSet<Controller> {
        if !self.profile.has_leader_migration {
            return BTreeSet::new();
        }
        let of_images = self.snapshot.ccms.items().iter().filter_map(|ccm| self.minor_of_image(&ccm.image));
        leader_migration::controllers(manager, ccm, of_images.chain([self.minor]).max())
    }
}
