//! Switches a node off.

use prost::Message;

use super::client::{CALL_DEADLINE, pass_gate};
use super::{Client, Reply};

#[derive(Message)]
struct ShutdownRequest {
    #[prost(bool, tag = "1")]
    force: bool,
}

impl Client {
    /// Replies before acting. Pods and services still stop in order: force only leaves out Talos's own drain,
    /// which would wait for disruption budgets.
    pub async fn shut_down(&self) -> Reply<()> {
        pass_gate()?;
        self.call("/machine.MachineService/Shutdown", ShutdownRequest { force: true }, CALL_DEADLINE).await
    }
}
