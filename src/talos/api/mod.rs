//! The gRPC API of a Talos node.

mod address;
mod client;
mod devices;
mod failure;
mod kubernetes;
mod logs;
mod messages;
mod power;
mod probe;
mod programs;
mod repair;
mod resources;
mod tls;
mod transport;

pub use address::Address;
pub use client::{ApplyMode, Client};
pub use devices::{Disk, Link, Partition, Volume};
pub use failure::{Cause, Failure, Reply};
pub use kubernetes::{ImageStore, Manifest};
pub use logs::Log;
pub use messages::{EtcdMember, Service};
pub use probe::{Maintenance, NodeState, is_configured, probe};
pub use programs::{ContainerStatus, KubeletService, PodStatus, ProgramSpec};
pub use resources::Extensions;
pub use tls::{Fingerprint, Identity};
pub use tonic::Code;
