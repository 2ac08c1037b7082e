//! Helm 3 and 4. Changes go through the `helm` program; releases are read from the cluster directly.

mod assignment;
mod chart;
mod drift;
mod manifest;
mod program;
mod record;
mod release;
mod upgrade;
mod values;

pub use assignment::AssignmentType;
pub use chart::Chart;
pub use drift::Drift;
pub use manifest::objects;
pub use program::{Helm, Output, switches};
pub use record::Record;
pub use release::{OldValues, Options, Plan, Release, Releases};
pub use upgrade::Removal;
pub use values::Values;
