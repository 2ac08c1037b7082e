//! Questions for the user while connecting.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use tokio::sync::{Mutex, MutexGuard};

use super::settings::Settings;
use crate::error::{Context, Result};
use crate::program;
use crate::secrets::prompt;

fn open() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/tty")
}

pub fn is_available(settings: &Settings) -> bool {
    !settings.flag("batchmode", false) && open().is_ok()
}

/// Hosts connect at once, and must ask one at a time.
pub async fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::const_new(());
    TURN.lock().await
}

pub async fn ask(question: String) -> Result<String> {
    on_thread(move || {
        let _terminal = crate::terminal::hold();
        let mut answer = String::new();
        let asked = open().and_then(|mut terminal| {
            terminal.write_all(question.as_bytes())?;
            BufReader::new(terminal).read_line(&mut answer)
        });
        asked.context("cannot ask on the terminal").map(|_| answer.trim().to_owned())
    })
    .await
}

/// Asks through `SSH_ASKPASS` or the terminal, as OpenSSH would. `None` if there is nobody to ask.
pub async fn ask_secret(settings: &Settings, question: String) -> Result<Option<String>> {
    let preference = std::env::var("SSH_ASKPASS_REQUIRE").unwrap_or_default();
    let helper = std::env::var_os("SSH_ASKPASS").filter(|_| match preference.as_str() {
        "force" | "prefer" => true,
        "never" => false,
        _ => !is_available(settings) && std::env::var_os("DISPLAY").is_some(),
    });
    match helper {
        _ if settings.flag("batchmode", false) => Ok(None),
        Some(helper) => {
            let output =
                on_thread(move || program::output(std::process::Command::new(helper).arg(question))).await?;
            Ok(Some(String::from_utf8_lossy(&output).trim_end_matches(['\r', '\n']).to_owned()))
        }
        None if is_available(settings) => on_thread(move || prompt::hidden(&question)).await.map(Some),
        None => Ok(None),
    }
}

/// The runtime would wait for one of its own blocking threads before it let the program end.
async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(work()).is_ok());
    receiver.await.context("the question was interrupted")?
}
