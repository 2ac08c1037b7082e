//! What the file and command modules promise beyond giving Ansible's answers.

mod ahead;
mod awkward;
mod bench;
mod costs;
mod downloads;
mod generated;
mod loops;
mod turns;
mod writes;
