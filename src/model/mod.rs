//! The vocabulary that every other module speaks. All of it can be saved, except [`Secrets`].

mod balancer;
mod change;
mod component;
mod event;
mod fact;
mod failure;
mod finding;
mod format;
mod gate;
mod host;
mod migration;
mod node;
mod object;
mod plan;
#[cfg(test)]
pub mod recorded;
mod secrets;
mod snapshot;
mod status;
mod version;

pub use balancer::*;
pub use change::*;
pub use component::*;
pub use event::*;
pub use fact::*;
pub use failure::*;
pub use finding::*;
pub use format::*;
pub use gate::*;
pub use host::*;
pub use migration::*;
pub use node::*;
pub use object::*;
pub use plan::*;
pub use secrets::*;
pub use snapshot::*;
pub use status::*;
pub use version::*;
