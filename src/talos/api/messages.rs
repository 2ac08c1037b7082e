//! The protobuf messages that rplay uses, with only the fields that it reads or sets.

use prost::Message;

/// Wraps the unary replies of the machine service: one encoded item for each node that was asked.
#[derive(Message)]
pub struct Envelope {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub items: Vec<Vec<u8>>,
}

/// The start of every item, and of every piece of a file.
#[derive(Message)]
pub struct Item {
    #[prost(message, optional, tag = "1")]
    pub metadata: Option<Metadata>,
}

#[derive(Message)]
pub struct Metadata {
    /// Set by a proxying node, on a call whose own status is OK.
    #[prost(string, tag = "2")]
    pub error: String,
}

#[derive(Message)]
pub struct Data {
    #[prost(message, optional, tag = "1")]
    pub metadata: Option<Metadata>,
    #[prost(bytes = "vec", tag = "2")]
    pub bytes: Vec<u8>,
}

/// Any message whose only field of interest is a string at 1: a path, an image, a version's tag.
#[derive(Message)]
pub struct Name {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Message)]
pub struct VersionReply {
    #[prost(message, optional, tag = "2")]
    pub version: Option<Name>,
}

#[derive(Message)]
pub struct ApplyRequest {
    #[prost(bytes = "vec", tag = "1")]
    pub data: Vec<u8>,
    /// Zero means "with a reboot".
    #[prost(int32, tag = "4")]
    pub mode: i32,
    #[prost(bool, tag = "5")]
    pub dry_run: bool,
    #[prost(message, optional, tag = "6")]
    pub try_timeout: Option<Time>,
}

#[derive(Message)]
pub struct ApplyReply {
    #[prost(string, repeated, tag = "2")]
    pub warnings: Vec<String>,
    #[prost(int32, tag = "3")]
    pub mode: i32,
    /// Can hold secrets.
    #[prost(string, tag = "4")]
    pub mode_details: String,
}

#[derive(Message)]
pub struct FileInfo {
    #[prost(string, tag = "7")]
    pub error: String,
    #[prost(string, tag = "9")]
    pub relative_name: String,
}

#[derive(Message)]
pub struct EtcdMembersRequest {
    #[prost(bool, tag = "1")]
    pub query_local: bool,
}

#[derive(Message)]
pub struct EtcdMembersReply {
    #[prost(message, repeated, tag = "3")]
    pub members: Vec<EtcdMember>,
}

#[derive(Clone, Message)]
pub struct EtcdMember {
    #[prost(uint64, tag = "2")]
    pub id: u64,
    #[prost(string, tag = "3")]
    pub hostname: String,
    #[prost(string, repeated, tag = "4")]
    pub peer_urls: Vec<String>,
    #[prost(bool, tag = "6")]
    pub is_learner: bool,
}

#[derive(Message)]
pub struct EtcdStatusReply {
    #[prost(message, optional, tag = "2")]
    pub status: Option<EtcdMemberStatus>,
}

#[derive(Message)]
pub struct EtcdMemberStatus {
    #[prost(int64, tag = "2")]
    pub db_size: i64,
    #[prost(int64, tag = "3")]
    pub db_size_in_use: i64,
    #[prost(uint64, tag = "4")]
    pub leader: u64,
    #[prost(string, repeated, tag = "8")]
    pub errors: Vec<String>,
    #[prost(uint64, tag = "10")]
    pub member_id: u64,
}

#[derive(Message)]
pub struct ServicesReply {
    #[prost(message, repeated, tag = "2")]
    pub services: Vec<Service>,
}

#[derive(Message)]
pub struct Service {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub state: String,
    #[prost(message, optional, tag = "3")]
    pub events: Option<ServiceEvents>,
    #[prost(message, optional, tag = "4")]
    pub health: Option<ServiceHealth>,
}

#[derive(Message)]
pub struct ServiceEvents {
    /// Oldest first.
    #[prost(message, repeated, tag = "1")]
    pub events: Vec<Name>,
}

#[derive(Message)]
pub struct ServiceHealth {
    #[prost(bool, tag = "1")]
    pub unknown: bool,
    #[prost(bool, tag = "2")]
    pub healthy: bool,
}

impl Service {
    /// A service without a health check counts as healthy while it runs.
    pub fn is_healthy(&self) -> bool {
        self.state == "Running" && self.health.as_ref().is_none_or(|health| health.healthy || health.unknown)
    }

    pub fn is_ailing(&self) -> bool {
        !self.is_healthy() && !["Finished", "Skipped"].contains(&self.state.as_str())
    }

    /// Such as `etcd is Waiting (Waiting for time sync)`.
    pub fn summary(&self) -> String {
        let last_event = self.events.as_ref().and_then(|events| events.events.last());
        let reason = last_event.map(|event| format!(" ({})", event.name)).unwrap_or_default();
        let state = if self.state == "Running" && !self.is_healthy() { "unhealthy" } else { &self.state };
        format!("{} is {state}{reason}", self.id)
    }
}

#[derive(Message)]
pub struct RebootRequest {
    /// 0 may use kexec; 1 goes through the firmware.
    #[prost(int32, tag = "1")]
    pub mode: i32,
}

#[derive(Message)]
pub struct UpgradeRequest {
    #[prost(string, tag = "1")]
    pub image: String,
    #[prost(bool, tag = "2")]
    pub preserve: bool,
    #[prost(int32, tag = "5")]
    pub reboot_mode: i32,
}

/// Left empty, this would wipe the whole system disk and power the machine off.
#[derive(Message)]
pub struct ResetRequest {
    #[prost(bool, tag = "1")]
    pub graceful: bool,
    #[prost(bool, tag = "2")]
    pub reboot: bool,
    #[prost(message, repeated, tag = "3")]
    pub partitions: Vec<Partition>,
    /// 1 spares every disk but the system's.
    #[prost(int32, tag = "5")]
    pub mode: i32,
}

#[derive(Message)]
pub struct Partition {
    #[prost(string, tag = "1")]
    pub label: String,
    #[prost(bool, tag = "2")]
    pub wipe: bool,
}

#[derive(Message)]
pub struct Containerd {
    #[prost(int32, tag = "1")]
    pub driver: i32,
    #[prost(int32, tag = "2")]
    pub namespace: i32,
}

impl Containerd {
    /// The CRI's containerd, in its system namespace.
    pub const FOR_INSTALLERS: Self = Self { driver: 1, namespace: 1 };
}

#[derive(Message)]
pub struct PullRequest {
    #[prost(message, optional, tag = "1")]
    pub containerd: Option<Containerd>,
    #[prost(string, tag = "3")]
    pub image: String,
}

#[derive(Message)]
pub struct InstallRequest {
    #[prost(message, optional, tag = "1")]
    pub containerd: Option<Containerd>,
    #[prost(message, optional, tag = "2")]
    pub source: Option<Name>,
}

#[derive(Message)]
pub struct InstallReply {
    #[prost(message, optional, tag = "1")]
    pub progress: Option<InstallProgress>,
}

#[derive(Message)]
pub struct InstallProgress {
    #[prost(string, optional, tag = "1")]
    pub message: Option<String>,
    #[prost(int32, optional, tag = "2")]
    pub exit_code: Option<i32>,
}

#[derive(Message)]
pub struct ResourceRequest {
    #[prost(string, tag = "1")]
    pub namespace: String,
    #[prost(string, tag = "2")]
    pub kind: String,
    /// In a listing this field holds the options, which are as empty as this is then.
    #[prost(string, optional, tag = "3")]
    pub id: Option<String>,
    #[prost(message, optional, tag = "4")]
    pub options: Option<()>,
}

#[derive(Message)]
pub struct ResourceReply {
    #[prost(message, optional, tag = "1")]
    pub resource: Option<Resource>,
}

#[derive(Message)]
pub struct Resource {
    #[prost(message, optional, tag = "1")]
    pub metadata: Option<ResourceMetadata>,
    #[prost(message, optional, tag = "2")]
    pub spec: Option<ResourceSpec>,
}

#[derive(Message)]
pub struct ResourceMetadata {
    #[prost(string, tag = "3")]
    pub id: String,
    /// Counts the resource's changes, from 1.
    #[prost(string, tag = "4")]
    pub version: String,
    #[prost(message, optional, tag = "7")]
    pub created: Option<Time>,
    #[prost(message, optional, tag = "8")]
    pub updated: Option<Time>,
}

/// A moment by the node's clock, or a length of time.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Time {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
    #[prost(int32, tag = "2")]
    pub nanos: i32,
}

#[derive(Message)]
pub struct ResourceSpec {
    #[prost(bytes = "vec", tag = "1")]
    pub proto: Vec<u8>,
    #[prost(string, tag = "2")]
    pub yaml: String,
}
