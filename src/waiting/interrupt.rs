//! Ctrl-C, termination and a closed terminal. Once one has come, nothing new starts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::error::{Context, Result};

/// How long an interrupted run has to end its commands.
const GRACE: Duration = Duration::from_secs(5);

static HAS_COME: AtomicBool = AtomicBool::new(false);

pub fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}

/// After a signal this never returns, and the caller is dropped with the rest of the run.
pub async fn checkpoint() {
    if has_come() {
        std::future::pending().await
    }
}

/// Completes at the first signal. A second Ctrl-C, or a run that does not stop, ends the process with `code`.
pub fn listen(code: u8) -> Result<oneshot::Receiver<()>> {
    let attempt = "cannot listen for signals";
    // The run's own threads may all be busy with templates.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(attempt)?;
    let handle = runtime.handle().clone();
    let _entered = handle.enter();
    let mut interrupt = signal(SignalKind::interrupt()).context(attempt)?;
    let mut terminate = signal(SignalKind::terminate()).context(attempt)?;
    let mut hangup =
        (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose().context(attempt)?;
    let (sender, receiver) = oneshot::channel();
    let watch = async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
        HAS_COME.store(true, Ordering::Relaxed);
        let _ = sender.send(());
        let _ = tokio::time::timeout(GRACE, interrupt.recv()).await;
        std::process::exit(code.into());
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(watch)).context(attempt)?;
    Ok(receiver)
}

/// `nohup` starts a program that way, and listening would undo it.
#[allow(unsafe_code)]
fn ignores_hangup() -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}
