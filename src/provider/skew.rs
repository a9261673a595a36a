//! How far a CCM's release is from the cluster's.

use super::{Design, Provider};
use crate::model::{Finding, Minor, Severity, Version};

/// From a tag such as `v1.28.2`, or `v28.2.1`, whose other numbers are no patch of Kubernetes.
fn version_of(image: &str) -> Option<Version> {
    let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    let major = || tag.strip_prefix('v')?.split_once('.')?.0.parse().ok().filter(|major| *major >= 13);
    tag.parse().ok().or_else(|| major().map(|major| Minor(major).into()))
}

/// The release of the image that ccmctl names for a minor.
pub(super) fn default_release(provider: &dyn Provider, minor: Minor) -> Version {
    let release = provider.image(minor).and_then(|image| version_of(&image));
    release.filter(|release| release.minor == minor).unwrap_or(minor.into())
}

impl Design<'_> {
    /// A warning, if this image is more than one minor from the cluster.
    pub fn version_skew(&self, subject: impl ToString, image: &str) -> Option<Finding> {
        let (minor, own) = (self.snapshot.minor()?, self.minor_of_image(image)?);
        let fitting = self.provider.image(minor).unwrap_or_else(|| format!("its release for {minor}"));
        let message = format!("is the release for {own}, on a cluster of {minor}");
        (own.0.abs_diff(minor.0) > 1).then(|| {
            Finding::new("ccm-version", Severity::Warning, subject, message).fix(format!("move it to {fitting}"))
        })
    }

    /// The same for `--image`.
    pub fn chosen_image_skew(&self) -> Option<Finding> {
        let image = self.options.image.as_ref()?;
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
