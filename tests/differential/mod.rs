//! The same tasks with real Ansible and with rplay, on twin hosts. `harness` says what a case is.

mod commands;
mod files;
mod harness;
mod packages;
mod system;

use harness::Case;
