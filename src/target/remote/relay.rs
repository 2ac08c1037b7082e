//! A TCP connection made by a program on the host, for a container, or when sshd does not forward.

use tokio::io::AsyncWriteExt;

use super::refusal::refusal;
use super::start::{Greeted, Launch, launch};
use crate::error::{Error, Result};
use crate::target::link::Link;
use crate::target::session::{Event, Session};
use crate::target::{Stream, quote_all};

/// Joins a socket on descriptors 0 and 1 to the session on 5 and 6, until either side closes.
/// busybox's `cat` would keep the session's pipe locked while it waits for the socket.
const COPY: &str =
    "exec 2>/dev/null; echo rplay connected >&6; { dd bs=65536 <&5; kill $$; } 6>&- & exec dd bs=65536 >&6";
const WITH_BASH: &str = r#"exec <>"/dev/tcp/$1/$2" >&0 && exec /bin/sh -c "$3""#;
const NOTHING: &str =
    "sshd does not forward this connection, and the host has neither bash nor busybox to make it";

pub async fn relay(link: &Link, host: &str, port: u16) -> Result<Stream> {
    if host.starts_with('-') || host.contains(|c: char| c == '/' || c.is_control()) {
        return Err(Error::failed("that is not a host name"));
    }
    let port = port.to_string();
    let script = format!(
        "exec 5<&0 6>&1; export LC_ALL=C; command -v bash >/dev/null && exec {}; \
         command -v busybox >/dev/null && exec {}; echo '{NOTHING}' >&2\n",
        quote_all(["bash", "--norc", "-c", WITH_BASH, "bash", host, &port, COPY]),
        quote_all(["busybox", "nc", host, &port, "-e", "/bin/sh", "-c", COPY]),
    );
    let Greeted { session: Session { mut input, mut events }, rest, .. } =
        match launch(link, None, &[], false, &script, &["rplay connected\n"]).await? {
            Launch::Greeted(greeted) => *greeted,
            Launch::Ended(complaint) if !complaint.ends_with(NOTHING) => {
                let error = refusal(complaint.as_bytes());
                let kind = error.os_kind().unwrap_or(std::io::ErrorKind::HostUnreachable);
                return Err(error.with_os_kind(kind));
            }
            Launch::Ended(_) | Launch::NeedsTerminal => return Err(Error::failed(NOTHING)),
        };
    let (near, far) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let (mut from_caller, mut to_caller) = tokio::io::split(far);
        let inward = async {
            to_caller.write_all(&rest).await?;
            loop {
                match events.next().await {
                    Ok(Event::Stdout(bytes)) => to_caller.write_all(&bytes).await?,
                    Ok(Event::Stderr(_)) => {}
                    Ok(Event::Exited(_)) | Err(_) => return std::io::Result::Ok(()),
                }
            }
        };
        tokio::select! {
            _ = inward => {}
            Ok(_) = tokio::io::copy(&mut from_caller, &mut input) => {}
        }
    });
    Ok(Box::new(near))
}
