//! Reaching hosts, against real OpenSSH.

mod lab;
