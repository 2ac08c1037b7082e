//! The ends of a node's logs.

use std::fmt;

use prost::Message;

use super::{Client, Reply};

#[derive(Clone, PartialEq)]
pub enum Log {
    /// One of Talos's own services, or the kubelet.
    Service(String),
    /// `pod` is `NAMESPACE/POD`. Without `id`, Talos takes any of the container's runs.
    Container { pod: String, name: String, id: String },
}

#[derive(Message)]
struct LogsRequest {
    #[prost(string, tag = "1")]
    namespace: String,
    #[prost(string, tag = "2")]
    id: String,
    /// 0 is containerd, and 1 the CRI.
    #[prost(int32, tag = "3")]
    driver: i32,
    #[prost(int32, tag = "5")]
    tail_lines: i32,
}

impl Log {
    pub fn of(service: &str) -> Self {
        Self::Service(service.to_owned())
    }
}

impl fmt::Display for Log {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Service(name) | Self::Container { name, .. }) = self;
        formatter.write_str(name)
    }
}

impl Client {
    /// Fails for a service that has never started.
    pub async fn last_lines(&self, log: &Log, count: u16) -> Reply<String> {
        let (namespace, id, driver) = match log {
            Log::Service(name) => ("system", name.clone(), 0),
            Log::Container { pod, name, id } => ("k8s.io", format!("{pod}:{name}:{id}"), 1),
        };
        let request = LogsRequest { namespace: namespace.to_owned(), id, driver, tail_lines: count.into() };
        let text = self.download("/machine.MachineService/Logs", request).await?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}
