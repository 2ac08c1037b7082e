//! How long a machine takes over things. Real ones take 20 to 100 times as long.

use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;

#[derive(Clone, Copy)]
pub struct Delays {
    /// Each stage of a boot.
    pub step: Duration,
    /// Until Talos's controllers have acted on a new config.
    pub controllers: Duration,
    /// Until the kubelet sees that a static pod has changed.
    pub pod_poll: Duration,
    /// Until a program that has started answers, or exits.
    pub startup: Duration,
    /// Between two of Talos's readings of the static pods' statuses.
    pub refresh: Duration,
    /// Until a kubelet that answers has brought its Node up to date.
    pub node_report: Duration,
    /// Until an etcd whose network is back has found the other members.
    pub rejoin: Duration,
}

impl Default for Delays {
    fn default() -> Self {
        Self::scaled(|| 1.0)
    }
}

impl Delays {
    pub fn drawn(random: &mut StdRng) -> Self {
        Self::scaled(|| random.random_range(0.3..6.0))
    }

    fn scaled(mut factor: impl FnMut() -> f64) -> Self {
        let [step, controllers, pod_poll, startup, refresh, node_report, rejoin] =
            [60, 100, 300, 200, 300, 800, 300].map(|usual| Duration::from_millis(usual).mul_f64(factor()));
        Self { step, controllers, pod_poll, startup, refresh, node_report, rejoin }
    }
}
