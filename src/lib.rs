//! Moves a live Kubernetes cluster from an in-tree cloud provider to an external cloud-controller-manager.
//!
//! The interface is the command line, so [`main`] is the only public item. `docs/architecture.md` maps the modules.

mod audit;
mod cli;
mod cluster;
mod collect;
mod execute;
mod flags;
mod host;
mod installer;
mod model;
mod plan;
mod provider;
mod release;
mod report;
#[cfg(test)]
mod sim;
mod state;
mod strategy;
mod syntax;
mod workflow;
mod workload;

pub use cli::main;

/// A plan for thousands of Nodes is millions of short strings. The system's allocator took a third of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
