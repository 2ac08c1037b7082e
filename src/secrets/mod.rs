//! Secrets: opening Vault, SOPS and `.env` files, and keeping what they hold out of the output.

pub mod dotenv;
mod forms;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod keyring;
mod loader;
mod masker;
pub mod prompt;
pub mod sops;
pub mod vault;

pub use keyring::{Keyring, Password};
pub use loader::{Loader, Opened, Settings};
pub use masker::{MASK, Masker, masker};
