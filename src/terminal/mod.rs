//! The few lines at the bottom of the terminal that the live view keeps redrawing.
//!
//! The cursor rests at their top, so clearing to the end of the screen makes room for anything else.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard};

use crate::sync::lock;

const CLEAR_BELOW: &str = "\r\x1b[J";

struct Area {
    is_drawn: bool,
    holders: usize,
}

static AREA: Mutex<Area> = Mutex::new(Area { is_drawn: false, holders: 0 });

fn area() -> MutexGuard<'static, Area> {
    lock(&AREA)
}

fn write(text: &str) {
    let mut output = io::stdout().lock();
    let _ = output.write_all(text.as_bytes()).and_then(|()| output.flush());
}

/// Replaces the lines, unless somebody holds the terminal.
pub fn draw(lines: &[String]) {
    let mut area = area();
    if area.holders == 0 && !lines.is_empty() {
        area.is_drawn = true;
        // With wrapping off, each line takes one row however narrow the window is.
        write(&format!(
            "{CLEAR_BELOW}\x1b[?7l{}\x1b[?7h\r{}",
            lines.join("\n"),
            "\x1b[A".repeat(lines.len() - 1)
        ));
    }
}

/// Clears the lines and keeps them away while it lives, for a prompt or other output.
#[must_use]
pub struct Hold(());

pub fn hold() -> Hold {
    let mut area = area();
    if std::mem::take(&mut area.is_drawn) {
        write(CLEAR_BELOW);
    }
    area.holders += 1;
    Hold(())
}

impl Drop for Hold {
    fn drop(&mut self) {
        area().holders -= 1;
    }
}
