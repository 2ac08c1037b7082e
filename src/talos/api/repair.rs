//! The calls that mend etcd: its members, and its data.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use prost::Message;
use tonic::Code;

use super::client::{CALL_DEADLINE, ETCD_DEADLINE, check, pass_gate};
use super::messages::{Data, EtcdMember, EtcdMembersReply, EtcdMembersRequest, Name};
use super::{Cause, Client, Reply};

const PIECE_BYTES: usize = 256 << 10;

#[derive(Message)]
struct BootstrapRequest {
    #[prost(bool, tag = "1")]
    recover_etcd: bool,
}

#[derive(Message)]
struct RemoveMemberRequest {
    #[prost(uint64, tag = "1")]
    member_id: u64,
}

impl Client {
    /// The members of any etcd with a leader that the node can reach, whether or not its own runs.
    pub async fn etcd_members_in_reach(&self) -> Reply<Vec<EtcdMember>> {
        let request = EtcdMembersRequest { query_local: false };
        let reply: EtcdMembersReply =
            self.call("/machine.MachineService/EtcdMemberList", request, ETCD_DEADLINE).await?;
        Ok(reply.members)
    }

    /// Succeeds if there is no such member.
    pub async fn remove_etcd_member(&self, member_id: u64) -> Reply<()> {
        pass_gate()?;
        let request = RemoveMemberRequest { member_id };
        match self.call("/machine.MachineService/EtcdRemoveMemberByID", request, CALL_DEADLINE).await {
            Err(failure) if failure.cause == Cause::Refused(Code::NotFound) => Ok(()),
            other => other,
        }
    }

    /// etcd's database as it lies on the disk, which takes no running etcd. None if there is none.
    pub async fn etcd_database(&self, limit: Duration) -> Reply<Option<Vec<u8>>> {
        let read = async {
            let request = Name { name: "/var/lib/etcd/member/snap/db".to_owned() };
            let mut pieces =
                self.transport.stream::<Data>("/machine.MachineService/Read", request, limit).await?;
            let mut content = Vec::new();
            while let Some(piece) = pieces.next().await? {
                check(piece.metadata)?;
                content.extend(piece.bytes);
            }
            Reply::Ok(content)
        };
        match read.await {
            Err(failure) if failure.cause == Cause::Refused(Code::NotFound) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Leaves a snapshot on the node for [`Self::bootstrap_from_snapshot`].
    pub async fn upload_snapshot(&self, snapshot: Bytes, limit: Duration) -> Reply<()> {
        pass_gate()?;
        let pieces = (0..snapshot.len()).step_by(PIECE_BYTES).map(move |start| Data {
            metadata: None,
            bytes: snapshot[start..snapshot.len().min(start + PIECE_BYTES)].to_vec(),
        });
        self.transport.upload("/machine.MachineService/EtcdRecover", stream::iter(pieces), limit).await
    }

    /// Replies before the node has looked at the snapshot.
    pub async fn bootstrap_from_snapshot(&self) -> Reply<()> {
        pass_gate()?;
        let request = BootstrapRequest { recover_etcd: true };
        self.call("/machine.MachineService/Bootstrap", request, CALL_DEADLINE).await
    }

    /// Pods keep running.
    pub async fn restart_kubelet(&self, limit: Duration) -> Reply<()> {
        pass_gate()?;
        self.call("/machine.MachineService/ServiceRestart", Name { name: "kubelet".to_owned() }, limit).await
    }
}
