//! How far a CCM's release is from the cluster's.

use super::CcmSpec;
use super::names::version_of;
use crate::model::{Finding, Minor, RuleId, Severity, Subject, Version};

impl CcmSpec<'_> {
    /// A warning, if this image is more than one minor from the cluster.
    pub fn version_skew(&self, subject: impl Into<Subject>, image: &str) -> Option<Finding> {
        let (minor, own) = (self.snapshot.minor()?, self.minor_of_image(image)?);
        let fitting = self.provider.image(minor).unwrap_or_else(|| format!("its release for {minor}"));
        let message = format!("is the release for {own}, on a cluster of {minor}");
        (own.0.abs_diff(minor.0) > 1).then(|| {
            Finding::new(RuleId::CcmVersion, Severity::Warning, subject, message).fix(format!("move it to {fitting}"))
        })
    }

    /// The same for `--image`.
    pub fn chosen_image_skew(&self) -> Option<Finding> {
        let image = self.spec.image.as_ref()?;
        self.version_skew(format!("--image {image}"), image)
    }

    pub fn minor_of_image(&self, image: &str) -> Option<Minor> {
        self.version_of_image(image).map(|version| version.minor)
    }

    /// Some CCMs have version numbers of their own, which say nothing of Kubernetes.
    pub fn version_of_image(&self, image: &str) -> Option<Version> {
        let follows = |minor: Minor| {
            let usual = self.provider.image(minor).and_then(|usual| version_of(&usual));
            usual.is_some_and(|usual| usual.minor.0.abs_diff(minor.0) <= 1)
        };
        let is_numbered_alike = || (13..=crate::release::LAST_KNOWN[0].0).rev().map(Minor).any(follows);
        version_of(image).filter(|version| version.minor >= Minor(13) && is_numbered_alike())
    }
}
