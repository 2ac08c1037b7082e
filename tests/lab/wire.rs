//! A TCP relay between rplay and a host, which a test can stall, garble or cut.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};

use super::hosts::Host;

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Open,
    /// Requests pass, and answers wait.
    OneWay,
    /// The last byte of each answer is altered.
    Garbled,
    Stalled,
    Cut,
}

pub struct Wire {
    port: u16,
    state: Arc<State>,
    _stop: oneshot::Sender<()>,
}

struct State {
    flow: Mutex<watch::Sender<Flow>>,
    /// The wire is cut once it has carried this many more bytes towards the host.
    allowance: AtomicUsize,
}

/// Dropping it cuts the connections that it governs.
pub type Singled = watch::Sender<Flow>;

impl Wire {
    pub fn to(host: &Host) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (port, host_port) = (listener.local_addr().unwrap().port(), host.port());
        let state =
            Arc::new(State { flow: watch::Sender::new(Flow::Open).into(), allowance: usize::MAX.into() });
        let (shared, (_stop, stopped)) = (state.clone(), oneshot::channel());
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(async move {
                let listener = TcpListener::from_std(listener).unwrap();
                while let Ok((near, _)) = listener.accept().await {
                    tokio::spawn(carry(near, host_port, shared.clone()));
                }
            });
            let _ = runtime.block_on(stopped);
        });
        Self { port, state, _stop }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// For the present connections and later ones.
    pub fn set(&self, flow: Flow) {
        self.state.flow.lock().unwrap().send_replace(flow);
    }

    /// For the present connections alone, if there are any. Later ones are open.
    pub fn single_out(&self, flow: Flow) -> Option<Singled> {
        let present =
            std::mem::replace(&mut *self.state.flow.lock().unwrap(), watch::Sender::new(Flow::Open));
        present.send(flow).ok().map(|()| present)
    }

    pub fn cut_after(&self, bytes: usize) {
        self.state.allowance.store(bytes, Ordering::SeqCst);
    }
}

async fn carry(mut near: TcpStream, host_port: u16, state: Arc<State>) -> Option<()> {
    let mut flow = state.flow.lock().unwrap().subscribe();
    let mut far = TcpStream::connect(("127.0.0.1", host_port)).await.ok()?;
    near.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
    let (mut request, mut answer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let now = *flow.borrow_and_update();
        tokio::select! {
            biased;
            () = async {}, if now == Flow::Cut => return None,
            changed = flow.changed() => changed.ok()?,
            read = near.read(&mut request), if now != Flow::Stalled => {
                let length = read.ok().filter(|length| *length > 0)?;
                if state.allowance.fetch_sub(length, Ordering::SeqCst) < length {
                    return None;
                }
                far.write_all(&request[..length]).await.ok()?;
            }
            read = far.read(&mut answer), if matches!(now, Flow::Open | Flow::Garbled) => {
                let length = read.ok().filter(|length| *length > 0)?;
                answer[length - 1] ^= u8::from(now == Flow::Garbled);
                near.write_all(&answer[..length]).await.ok()?;
            }
        }
    }
}
