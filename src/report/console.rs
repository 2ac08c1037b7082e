//! The terminal: colours, width and the two streams.

use std::io::{self, IsTerminal, Write};

use crate::config::Config;

#[derive(Clone, Copy)]
pub enum Colour {
    Red,
    BrightRed,
    Green,
    Yellow,
    Cyan,
    Purple,
    Grey,
}

#[derive(Clone, Copy)]
pub struct Console {
    coloured: bool,
    width: usize,
}

impl Console {
    pub(super) const COLOURLESS: Self = Self { coloured: false, width: 80 };

    /// The window's rows and columns, which may change during a run.
    pub(super) fn size() -> (usize, usize) {
        let size = rustix::termios::tcgetwinsize(io::stdout())
            .ok()
            .filter(|size| size.ws_row > 1 && size.ws_col > 1);
        size.map_or((24, 80), |size| (size.ws_row.into(), size.ws_col.into()))
    }

    pub(super) fn is_coloured(&self) -> bool {
        self.coloured
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub fn new(config: &Config) -> Self {
        let refused = config.nocolor || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());

        Self {
            coloured: config.force_color || (io::stdout().is_terminal() && !refused),
            width: Self::size().1,
        }
    }

    pub(super) fn paint(&self, colour: Colour, text: &str) -> String {
        if !self.coloured {
            return text.to_owned();
        }
        let code = match colour {
            Colour::Red => "0;31",
            Colour::BrightRed => "1;31",
            Colour::Green => "0;32",
            Colour::Yellow => "0;33",
            Colour::Cyan => "0;36",
            Colour::Purple => "1;35",
            Colour::Grey => "1;30",
        };
        text.split('\n').map(|line| format!("\x1b[{code}m{line}\x1b[0m")).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn banner(&self, title: &str) -> String {
        format!("\n{title} {}", "*".repeat(self.width.saturating_sub(title.chars().count() + 1).max(3)))
    }

    /// A closed pipe is no reason to leave hosts half configured, so failures to write are passed over.
    pub fn print(text: &str) {
        let _terminal = crate::terminal::hold();
        let _ = io::stdout().lock().write_all(format!("{text}\n").as_bytes());
    }

    pub(super) fn print_aside(text: &str) {
        let _terminal = crate::terminal::hold();
        let _ = io::stderr().lock().write_all(format!("{text}\n").as_bytes());
    }
}
