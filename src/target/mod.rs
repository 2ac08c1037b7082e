//! Ways to reach a host: a few primitives, carried out in this process or at the far end of SSH.
//!
//! [`Observer`] reads, and [`Target`] also changes. Requests that are started together, under
//! `try_join!` or `try_join_all`, travel together and are carried out in the order written, so they
//! cost one round trip. A request still runs when an earlier one in its batch fails.
//!
//! Paths are taken literally; [`Observer::expand`] resolves `~` and `$NAME`. A broken connection is
//! `ErrorKind::Unreachable`, and a refusal by the host's system has an `Error::os_kind`.

mod address;
mod changes;
mod command;
mod connections;
mod early;
mod expand;
mod file;
mod jobs;
mod link;
mod local;
mod machine;
mod observer;
mod remote;
mod request;
mod scratch;
mod session;
mod ssh;

pub use crate::python::quote::{quote, quote_all};
pub use address::{Address, Become, BecomeMethod, Container, Password, SshAddress, Transport, Workplace};
pub use changes::Target;
pub use command::{Command, Guard, Guarded, Output, OutputStream};
pub use connections::Connections;
pub use early::EarlyReads;
pub use file::{
    Algorithm, Content, Entry, FileKind, Filesystem, Inherit, Links, Stat, TempKind, WriteOptions,
};
pub use jobs::{Job, JobStatus};
pub use observer::{Login, Observer, Stream, Uname, User};
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) use {remote::fuzzing::wire as fuzz_wire, ssh::fuzzing::known_hosts as fuzz_known_hosts};

/// The name of the account that rplay runs as.
pub fn own_user() -> &'static str {
    &local::own_account().name
}
