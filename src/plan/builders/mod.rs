//! Operations, stages and gates that several steps are made of.

pub mod ccm;
pub mod component;
pub mod credentials;
pub mod delegation;
pub mod drain;
pub mod fast_path;
pub mod gain;
pub mod gates;
pub mod installer;
pub mod kubelet;
pub mod manual;
pub mod metadata;
pub mod restore;
pub mod roles;
pub mod scratch;
pub mod template;
