//! Where text goes: the terminal, the file of `log_path`, or both.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::console::{Colour, Console};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::warnings::warn;

#[derive(Clone)]
pub struct Screen {
    pub console: Console,
    is_shown: bool,
    log: Option<Arc<Log>>,
}

pub struct Log {
    file: File,
    /// What follows the time on each entry.
    author: String,
    has_failed: AtomicBool,
}

impl Screen {
    pub fn terminal(config: &Config) -> Self {
        Self { console: Console::new(config), is_shown: true, log: None }
    }

    pub fn log(log: Arc<Log>) -> Self {
        Self { console: Console::COLOURLESS, is_shown: false, log: Some(log) }
    }

    /// For text without colours.
    pub fn both(config: &Config, log: Option<Arc<Log>>, is_shown: bool) -> Self {
        Self { log, is_shown, ..Self::terminal(config) }
    }

    pub fn print(&self, text: &str) {
        self.is_shown.then(|| Console::print(text));
        self.log.iter().filter(|_| !text.is_empty()).for_each(|log| log.write("INFO", text));
    }

    pub fn line(&self, colour: Colour, text: &str) {
        self.print(&self.console.paint(colour, text));
    }

    pub fn banner(&self, title: &str) {
        self.print(&self.console.banner(title));
    }

    /// To standard error. `level` is the log's.
    pub fn aside(&self, level: &str, colour: Option<Colour>, text: &str) {
        if self.is_shown {
            Console::print_aside(
                &colour.map_or_else(|| text.to_owned(), |colour| self.console.paint(colour, text)),
            );
        }
        self.log.iter().for_each(|log| log.write(level, text));
    }
}

impl Log {
    /// A new file is private, as results may hold what no mask knows of.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create(true).mode(0o600).open(path);
        let file = file.with_context(|| format!("cannot write the log {}", path.display()))?;
        let user = ["LOGNAME", "USER"].into_iter().find_map(|name| std::env::var(name).ok());
        let user = user.unwrap_or_else(|| crate::target::own_user().to_owned());
        let author = format!("p={} u={user} n=ansible", std::process::id());
        Ok(Self { file, author, has_failed: AtomicBool::new(false) })
    }

    /// Each entry is one write, so that runs can share the file.
    fn write(&self, level: &str, text: &str) {
        let time = jiff::Zoned::now().strftime("%Y-%m-%d %H:%M:%S,%3f");
        let entry = format!("{time} {} {level}| {}\n", self.author, text.trim_matches('\n'));
        if let Err(error) = (&self.file).write_all(entry.as_bytes())
            && !self.has_failed.swap(true, Ordering::Relaxed)
        {
            warn(Error::failed(format!("the log is incomplete: {error}")));
        }
    }
}
