//! The image that follows the one that runs, from the same registry.

use super::CcmSpec;
use crate::model::{Failure, MigrationSpec, Minor};

/// The repository, and the tag.
fn parts(image: &str) -> (&str, &str) {
    let name = image.split('@').next().unwrap_or_default();
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, ""))
}

/// Those of a tag such as `v1.28.2-eks-1`.
fn numbers(image: &str) -> Option<Vec<u64>> {
    parts(image)
        .1
        .trim_start_matches('v')
        .split(['-', '_'])
        .next()?
        .split('.')
        .map(|number| number.parse().ok())
        .collect()
}

/// `running`, unless `wanted` is newer. `known` has upstream's earlier images: a mirror of one serves `wanted` too.
/// `None` if `running` is no such image, or its tag says nothing.
pub fn successor(running: &str, wanted: &str, known: &[String], spec: &MigrationSpec) -> Option<String> {
    if numbers(running)? >= numbers(wanted)? {
        return Some(running.into());
    } else if spec.image_registry.is_some() {
        return Some(spec.mirrored(wanted));
    }
    let (own, path) = (parts(running).0, wanted.split_once('/')?.1);
    let mut upstream = known.iter().map(String::as_str).chain([wanted]).map(|image| parts(image).0);
    if upstream.clone().any(|repository| repository == own) {
        return Some(wanted.into());
    }
    let registry =
        upstream.find_map(|repository| own.strip_suffix(repository.split_once('/')?.1)?.strip_suffix('/'))?;
    Some(format!("{registry}/{path}"))
}

impl CcmSpec<'_> {
    /// The image for a cluster of this minor. Any patch of that minor's own release stays: the operator has chosen it.
    pub fn image_for(&self, minor: Minor, running: &str) -> Result<String, Failure> {
        if self.minor_of_image(running).is_some_and(|own| own >= minor) {
            return Ok(running.into());
        }
        let known: Vec<_> = (0..minor.0).filter_map(|earlier| self.provider.image(Minor(earlier))).collect();
        let (problem, hint) = match self.provider.image(minor) {
            None => {
                (format!("ccmctl knows no {} CCM image for Kubernetes {minor}", self.provider.name()), String::new())
            }
            Some(wanted) => match successor(running, &wanted, &known, self.spec) {
                Some(image) => return Ok(image),
                None => (
                    format!("cannot tell which image follows {running} for {minor}"),
                    format!("; upstream's is {wanted}"),
                ),
            },
        };
        Err(Failure::blocked(format!("nothing was changed: {problem}"))
            .hint(format!("name the image with --image{hint}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_keeps_its_mirror_and_never_goes_back() {
        let next = |running| {
            successor(
                running,
                "new.example/os/ccm:v1.25.10",
                &["old.example/k8s/ccm:v1.24.6".into()],
                &MigrationSpec::default(),
            )
        };
        for (running, wanted) in [
            ("old.example/k8s/ccm:v1.24.6", Some("new.example/os/ccm:v1.25.10")),
            ("mirror:5000/a/k8s/ccm:v1.25.9@sha256:00", Some("mirror:5000/a/os/ccm:v1.25.10")),
            ("mirror/os/ccm:v1.26.0-1", Some("mirror/os/ccm:v1.26.0-1")),
            ("mirror/patched-os/ccm:v1.24.6", None),
            ("mirror:5000/os/ccm", None),
            ("new.example/os/ccm:latest", None),
        ] {
            assert_eq!(next(running).as_deref(), wanted, "{running}");
        }
    }
}
