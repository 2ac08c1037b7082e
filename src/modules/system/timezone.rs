//! `timezone`: the host's time zone, and what its hardware clock keeps.

use futures_util::try_join;

use super::steps::{Step, carry_out, decision};
use super::tools::check_name;
use crate::error::{Error, Result};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::target::Links;
use crate::value::Map;

pub const MODULE: Module =
    Module::resource::<Timezone>("community.general.timezone", "Sets the time zone", Place::Host)
        .rehearsable();

const LINK: &str = "/etc/localtime";
/// Debian names the zone here as well.
const NAME_FILE: &str = "/etc/timezone";

choices! { enum Clock { Utc = "UTC", Local = "local" } }

arguments! {
    struct Timezone {
        /// The zone, such as `Europe/Paris`.
        name: Option<String>,
        /// Whether the hardware clock keeps UTC or local time.
        hwclock: Option<Clock> = aliases(&["rtc"]),
    }
}

struct Settings {
    zone: String,
    clock: Clock,
    is_zone_installed: bool,
    has_name_file: bool,
    has_systemd: bool,
}

impl Timezone {
    fn zone_file(&self) -> String {
        format!("/usr/share/zoneinfo/{}", self.name.as_deref().unwrap_or_default())
    }
}

impl Resource for Timezone {
    type Observed = Settings;
    type Plan = Vec<Step>;

    async fn observe(&self, context: &Context) -> Result<Settings> {
        if self.name.is_none() && self.hwclock.is_none() {
            return Err(Error::failed("one of the following is required: hwclock, name"));
        }
        let (host, zone_file) = (&context.observer, self.zone_file());
        let (link, named, adjustments, wanted, has_systemd) = try_join!(
            host.stat(LINK, Links::Keep),
            host.read_text(NAME_FILE),
            host.read_text("/etc/adjtime"),
            host.stat(&zone_file, Links::Follow),
            host.exists("/run/systemd/system"),
        )?;
        let zone = match &link {
            None => Some("UTC"),
            // A copied zone file has no name, so it is always replaced by a link.
            Some(link) => {
                link.link_target.as_ref().and_then(|target| Some(target.split_once("zoneinfo/")?.1))
            }
        };
        Ok(Settings {
            zone: zone.unwrap_or("n/a").to_owned(),
            clock: if adjustments.is_some_and(|text| text.contains("LOCAL")) {
                Clock::Local
            } else {
                Clock::Utc
            },
            is_zone_installed: wanted.is_some_and(|stat| stat.is_file()),
            has_name_file: named.is_some(),
            has_systemd,
        })
    }

    fn decide(&self, host: Settings) -> Result<Decision<Vec<Step>>> {
        let (mut steps, mut before, mut after) = (Vec::new(), Map::new(), Map::new());
        if let Some(name) = &self.name {
            check_name("a time zone", name)?;
            if !host.is_zone_installed || name.contains("..") {
                return Err(Error::failed(format!("the host has no time zone called '{name}'"))
                    .with_hint("check the spelling, and that the package tzdata is installed"));
            }
            before.insert("name", &host.zone);
            after.insert("name", name);
            if *name != host.zone {
                steps.push(match host.has_systemd {
                    true => Step::run(["timedatectl", "set-timezone", name]),
                    false => Step::Link { path: LINK.to_owned(), to: self.zone_file() },
                });
                let writes_name = host.has_name_file && !host.has_systemd;
                steps.extend(writes_name.then(|| Step::write(NAME_FILE, &format!("{name}\n"), None)));
            }
        }
        if let Some(clock) = self.hwclock {
            before.insert("hwclock", host.clock.as_str());
            after.insert("hwclock", clock.as_str());
            let is_local = clock == Clock::Local;
            steps.extend((clock != host.clock).then(|| match host.has_systemd {
                true => Step::run(["timedatectl", "set-local-rtc", if is_local { "yes" } else { "no" }]),
                false => Step::run(["hwclock", "--systohc", if is_local { "--localtime" } else { "--utc" }]),
            }));
        }
        Ok(decision(steps, Outcome::ok().with_diff(Diff::new("", before, after))))
    }

    async fn apply(&self, steps: Vec<Step>, call: &Call, _: &mut Outcome) -> Result<()> {
        carry_out(steps, call).await.map(drop)
    }
}
