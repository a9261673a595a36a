//! What the operator reads. Each function returns styled text; only progress is drawn here directly.

pub mod audit;
pub mod command;
pub mod config_diff;
mod dedup;
mod diff;
mod findings;
pub mod impact;
mod inert;
pub mod markdown;
pub mod outcome;
mod page;
pub mod plan;
pub mod progress;
pub mod record;
pub mod rules;
pub mod sarif;
pub mod status;
mod task;

pub use findings::{findings, unknowns};
pub use page::{Page, paragraph, some_of};
