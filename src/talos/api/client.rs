//! The calls that rplay makes. Each goes to one node.

use std::io::{Read, Write};
use std::time::Duration;

use prost::Message;
use tonic::Code;

use super::messages::*;
use super::transport::Transport;
use super::{Address, Cause, Failure, Fingerprint, Identity, Reply, tls};

pub(super) const CALL_DEADLINE: Duration = Duration::from_secs(30);
/// Without a quorum, etcd calls hang instead of failing.
pub(super) const ETCD_DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_KUBECONFIG: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApplyMode {
    Reboot = 0,
    Auto = 1,
    NoReboot = 2,
    /// For the next boot.
    Staged = 3,
    /// Not saved, and taken back after a while unless another config follows.
    Try = 4,
}

pub struct Applied {
    pub reboots: bool,
    /// Only a dry run can tell that nothing differs.
    pub differs: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct Client {
    pub(super) transport: Transport,
}

impl Client {
    /// Connects to a node of the cluster that `identity` belongs to. Both sides are verified.
    pub async fn connect(address: &Address, identity: &Identity) -> Reply<Self> {
        Ok(Self { transport: Transport::open(address, identity.tls.clone()).await? })
    }

    pub(super) async fn connect_pinned(address: &Address, fingerprint: Fingerprint) -> Reply<Self> {
        Ok(Self { transport: Transport::open(address, tls::pinned(fingerprint)?).await? })
    }

    /// A client whose calls this node, a control plane, passes on. None for a port that it would not dial.
    pub fn passing_on_to(&self, node: &Address) -> Option<Self> {
        Some(Self { transport: self.transport.passing_on_to(node)? })
    }

    /// Where the node that answers was reached.
    pub fn address(&self) -> &Address {
        &self.transport.node
    }

    pub fn is_relayed(&self) -> bool {
        self.transport.relay.is_some()
    }

    pub(super) async fn call<R: Message + Default>(
        &self,
        method: &'static str,
        request: impl Message + 'static,
        limit: Duration,
    ) -> Reply<R> {
        let envelope: Envelope = self.transport.unary(method, request, limit).await?;
        let [item] = envelope.items.as_slice() else {
            return Err(Failure::garbled(format_args!("{method} did not answer for one node")));
        };
        check(Item::decode(item.as_slice()).map_err(Failure::garbled)?.metadata)?;
        R::decode(item.as_slice()).map_err(Failure::garbled)
    }

    pub(super) async fn download(
        &self,
        method: &'static str,
        request: impl Message + 'static,
    ) -> Reply<Vec<u8>> {
        let mut content = Vec::new();
        for piece in self.transport.stream::<Data>(method, request, CALL_DEADLINE).await?.all().await? {
            check(piece.metadata)?;
            content.extend(piece.bytes);
        }
        Ok(content)
    }

    /// Such as `v1.12.6`.
    pub async fn version(&self) -> Reply<String> {
        let reply: VersionReply = self.call("/machine.MachineService/Version", (), CALL_DEADLINE).await?;
        reply.version.map(|version| version.name).ok_or_else(|| Failure::garbled("it holds no version"))
    }

    pub async fn apply(&self, config: &str, mode: ApplyMode) -> Reply<Applied> {
        self.send_config(ApplyRequest { data: config.into(), mode: mode as i32, ..ApplyRequest::default() })
            .await
    }

    /// Talos goes back to whatever runs now, so a second try would make the first one last.
    pub async fn try_config(&self, config: &str, length: Duration) -> Reply<Applied> {
        let try_timeout = Some(Time { seconds: length.as_secs() as i64, nanos: 0 });
        let mode = ApplyMode::Try as i32;
        self.send_config(ApplyRequest { data: config.into(), mode, dry_run: false, try_timeout }).await
    }

    /// Asks what applying would do. This cancels the revert of a config that is being tried.
    pub async fn rehearse(&self, config: &str) -> Reply<Applied> {
        let mode = ApplyMode::Auto as i32;
        self.send_config(ApplyRequest { data: config.into(), mode, dry_run: true, try_timeout: None }).await
    }

    async fn send_config(&self, request: ApplyRequest) -> Reply<Applied> {
        if !request.dry_run {
            pass_gate()?;
        }
        let reply: ApplyReply =
            self.call("/machine.MachineService/ApplyConfiguration", request, CALL_DEADLINE).await?;
        Ok(Applied {
            reboots: reply.mode == ApplyMode::Reboot as i32,
            differs: !reply.mode_details.trim_end().ends_with("Config diff:\n\nNo changes."),
            warnings: reply.warnings,
        })
    }

    /// Starts a new etcd cluster on this node, whatever the other control planes hold.
    pub async fn bootstrap(&self) -> Reply<()> {
        pass_gate()?;
        self.call("/machine.MachineService/Bootstrap", (), CALL_DEADLINE).await
    }

    /// A newly issued admin kubeconfig.
    pub async fn kubeconfig(&self) -> Reply<String> {
        let archive = self.download("/machine.MachineService/Kubeconfig", ()).await?;
        unpack_kubeconfig(&archive).map_err(|error| Failure::garbled(format_args!("the kubeconfig: {error}")))
    }

    /// Changes with every boot.
    pub async fn boot_id(&self) -> Reply<Vec<u8>> {
        let request = Name { name: "/proc/sys/kernel/random/boot_id".to_owned() };
        self.download("/machine.MachineService/Read", request).await
    }

    pub async fn services(&self) -> Reply<Vec<Service>> {
        let reply: ServicesReply =
            self.call("/machine.MachineService/ServiceList", (), CALL_DEADLINE).await?;
        Ok(reply.services)
    }

    /// Meaningful only once the etcd service has left `Waiting`: before that, its folder is not mounted.
    pub async fn has_etcd_data(&self) -> Reply<bool> {
        let request = Name { name: "/var/lib/etcd".to_owned() };
        let listing =
            self.transport.stream::<FileInfo>("/machine.MachineService/List", request, CALL_DEADLINE);
        let entries = match async { listing.await?.all().await }.await {
            Err(failure) if failure.to_string().ends_with("no such file or directory") => return Ok(false),
            other => other?,
        };
        match entries.iter().find(|entry| !entry.error.is_empty()) {
            Some(entry) => Err(Failure::new(Cause::Refused(Code::Unknown), &entry.error)),
            None => Ok(entries.iter().any(|entry| entry.relative_name != ".")),
        }
    }

    /// The members as this node's own etcd knows them.
    pub async fn etcd_members(&self) -> Reply<Vec<EtcdMember>> {
        let request = EtcdMembersRequest { query_local: true };
        let reply: EtcdMembersReply =
            self.call("/machine.MachineService/EtcdMemberList", request, ETCD_DEADLINE).await?;
        Ok(reply.members)
    }

    pub async fn etcd_status(&self) -> Reply<EtcdMemberStatus> {
        let reply: EtcdStatusReply =
            self.call("/machine.MachineService/EtcdStatus", (), ETCD_DEADLINE).await?;
        reply.status.ok_or_else(|| Failure::garbled("it holds no etcd status"))
    }

    pub async fn etcd_snapshot(
        &self,
        output: &mut (impl Write + Send),
        limit: Duration,
    ) -> crate::error::Result<()> {
        use crate::error::Context;
        let mut pieces =
            self.transport.stream::<Data>("/machine.MachineService/EtcdSnapshot", (), limit).await?;
        while let Some(piece) = pieces.next().await? {
            check(piece.metadata)?;
            output.write_all(&piece.bytes).context("cannot write the snapshot")?;
        }
        Ok(())
    }

    /// Replies before acting, as do `upgrade` and `reset`.
    pub async fn reboot(&self, power_cycle: bool) -> Reply<()> {
        pass_gate()?;
        let request = RebootRequest { mode: power_cycle.into() };
        self.call("/machine.MachineService/Reboot", request, CALL_DEADLINE).await
    }

    /// The upgrade of Talos 1.12 and older: pulls the image, replies, installs it and reboots.
    pub async fn upgrade(&self, image: &str, power_cycle: bool, limit: Duration) -> Reply<()> {
        pass_gate()?;
        // From 1.8 on, data is always kept, and `preserve` only switches off the node's etcd checks.
        let request =
            UpgradeRequest { image: image.to_owned(), preserve: false, reboot_mode: power_cycle.into() };
        self.call("/machine.MachineService/Upgrade", request, limit).await
    }

    /// The upgrade of Talos 1.13 and newer: pulls and installs the image, for the next boot to run.
    pub async fn install(&self, image: &str, limit: Duration) -> Reply<()> {
        pass_gate()?;
        let request = PullRequest { containerd: Some(Containerd::FOR_INSTALLERS), image: image.to_owned() };
        let mut progress =
            self.transport.stream::<Name>("/machine.ImageService/Pull", request, limit).await?;
        let mut source = None;
        while let Some(reply) = progress.next().await? {
            source = Some(reply).filter(|reply| !reply.name.is_empty()).or(source);
        }
        let source = source.ok_or_else(|| Failure::garbled("the pull named no image"))?;

        let request = InstallRequest { containerd: Some(Containerd::FOR_INSTALLERS), source: Some(source) };
        let mut progress = self
            .transport
            .stream::<InstallReply>("/machine.LifecycleService/Upgrade", request, limit)
            .await?;
        let (mut last_line, mut exit_code) = (String::new(), None);
        while let Some(reply) = progress.next().await? {
            let step = reply.progress.unwrap_or_default();
            last_line = step.message.unwrap_or(last_line);
            exit_code = step.exit_code.or(exit_code);
        }
        match exit_code {
            Some(0) => Ok(()),
            Some(code) => Err(Failure::new(
                Cause::Refused(Code::Aborted),
                format!("the installer exited with {code}: {}", last_line.trim()),
            )),
            None => Err(Failure::garbled("the installer gave no exit code")),
        }
    }

    /// Wipes these volumes, and reboots. Without its STATE, the node is then in maintenance mode.
    pub async fn reset(&self, graceful: bool, volumes: &[String]) -> Reply<()> {
        pass_gate()?;
        let partitions = volumes.iter().map(|label| Partition { label: label.clone(), wipe: true }).collect();
        let request = ResetRequest { graceful, reboot: true, partitions, mode: 1 };
        self.call("/machine.MachineService/Reset", request, CALL_DEADLINE).await
    }
}

pub(super) fn pass_gate() -> Reply<()> {
    crate::gate::pass().map_err(|refusal| Failure::new(Cause::Refused(Code::Cancelled), refusal.message()))
}

pub(super) fn check(metadata: Option<Metadata>) -> Reply<()> {
    match metadata.filter(|metadata| !metadata.error.is_empty()) {
        Some(metadata) => Err(Failure::new(Cause::Refused(Code::Unknown), metadata.error)),
        None => Ok(()),
    }
}

/// Talos's archive has no trailer, so looking for a second entry would fail.
fn unpack_kubeconfig(archive: &[u8]) -> std::io::Result<String> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive).take(LARGEST_KUBECONFIG));
    let mut entry = archive.entries()?.next().ok_or(std::io::ErrorKind::UnexpectedEof)??;
    let mut text = String::new();
    if entry.read_to_string(&mut text)? as u64 != entry.size() {
        return Err(std::io::ErrorKind::UnexpectedEof.into());
    }
    Ok(text)
}
