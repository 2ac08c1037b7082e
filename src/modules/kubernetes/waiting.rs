//! The `wait` arguments of `k8s` and `k8s_info`.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::kube::readiness::Goal;
use crate::modules::arguments;
use crate::modules::arguments::{Coerce, Kind, Nested};
use crate::value::Value;
use crate::waiting::Deadline;

arguments! {
    pub struct Waiting {
        /// Wait until the objects are ready, or gone. They and their kind need not exist yet.
        pub wait: bool = default("false"),
        /// Has no effect: rplay watches, and does not poll.
        _wait_sleep: u64 = named("wait_sleep").default("5"),
        /// In seconds. It also limits the retries while a webhook is not ready.
        wait_timeout: u64 = default("120"),
        /// The condition to wait for, in place of the kind's own readiness.
        wait_condition: Option<Nested<Condition>>,
    }
}

arguments! {
    pub struct Condition {
        /// Such as `Ready` or `Available`.
        r#type: Option<String>,
        /// `True`, `False` or `Unknown`.
        status: Status = default("True"),
        /// The reason that the condition must give.
        reason: Option<String>,
    }
}

struct Status(&'static str);

impl Coerce for Status {
    fn kind() -> Kind {
        Kind::Choice(&["True", "False", "Unknown"])
    }

    fn coerce(value: Value) -> Result<Self> {
        match value.to_flag() {
            Some(flag) => Ok(Self(if flag { "True" } else { "False" })),
            None if value.as_str() == Some("Unknown") => Ok(Self("Unknown")),
            None => Err(Error::failed(format!("value must be one of: True, False, Unknown, got: {value}"))),
        }
    }
}

impl Waiting {
    pub fn deadline(&self) -> Deadline {
        Deadline::after(Duration::from_secs(self.wait_timeout))
    }

    pub fn goal(&self) -> Goal {
        goal(self.wait_condition.as_deref())
    }
}

pub fn goal(condition: Option<&Condition>) -> Goal {
    match condition {
        Some(Condition { r#type: Some(kind), status, reason }) if !kind.is_empty() => Goal::Condition {
            kind: kind.clone(),
            status: status.0.to_owned(),
            reason: reason.clone().filter(|reason| !reason.is_empty()),
        },
        _ => Goal::Ready,
    }
}
