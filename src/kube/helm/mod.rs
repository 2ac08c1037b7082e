//! Helm 3 and 4. Changes go through the `helm` program; releases are read from the cluster directly.

mod assignment;
mod chart;
mod claim;
mod crds;
mod drift;
mod live_wait;
mod manifest;
mod package;
mod program;
mod record;
mod release;
mod removal;
mod survey;
mod take_back;
mod upgrade;
mod values;

pub use assignment::AssignmentType;
pub use chart::Chart;
pub use drift::{Drift, Review};
pub use manifest::objects;
pub use program::{Helm, Output, switches};
pub use record::Record;
pub use release::{OldValues, Options, Plan, Release, Releases};
pub use survey::Placed;
pub use upgrade::Removal;
pub use values::{Values, merge as merge_values};
