//! The `file` module's arguments for a file's access and modification times.

use futures_util::try_join;
use jiff::fmt::strtime;

use crate::error::{Context as _, Error, Result};
use crate::modules::{Call, Context, arguments};
use crate::target::{Command, Stat};

arguments! {
    pub struct TimeArguments {
        /// `preserve`, `now`, or a time in the host's zone. The default is `now` for `touch`, else `preserve`.
        modification_time: Option<String>,
        /// How `modification_time` is written, as for `strptime`.
        modification_time_format: String = default("%Y%m%d%H%M.%S"),
        /// Like `modification_time`.
        access_time: Option<String>,
        /// How `access_time` is written.
        access_time_format: String = default("%Y%m%d%H%M.%S"),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Times {
    /// Both become the present, which takes only the right to write.
    Now,
    /// Seconds since 1970; `None` preserves. One that stands for the present is always a change.
    At { access: Option<f64>, modification: Option<f64>, has_now: bool },
}

impl TimeArguments {
    pub async fn resolve(&self, context: &Context, default: &str) -> Result<Times> {
        let [access, modification] =
            [&self.access_time, &self.modification_time].map(|time| time.as_deref().unwrap_or(default));
        if access == "now" && modification == "now" {
            return Ok(Times::Now);
        }
        let has_now = access == "now" || modification == "now";
        let (access, modification) = try_join!(
            seconds(context, access, &self.access_time_format),
            seconds(context, modification, &self.modification_time_format),
        )?;
        Ok(Times::At { access, modification, has_now })
    }
}

/// The host's clock, in whole seconds since 1970.
pub async fn now(context: &Context) -> Result<f64> {
    Ok(seconds(context, "now", "").await?.unwrap_or_default())
}

async fn seconds(context: &Context, time: &str, format: &str) -> Result<Option<f64>> {
    let unreadable = || format!("cannot read the time '{time}' with the format '{format}'");
    let civil = match time {
        "preserve" => return Ok(None),
        "now" => None,
        _ => Some(
            strtime::parse(format, time).and_then(|parts| parts.to_datetime()).with_context(unreadable)?,
        ),
    };
    // The controller may be a Mac, whose `date` has no `-d`.
    if context.is_local {
        let zoned = civil.map(|civil| civil.to_zoned(jiff::tz::TimeZone::system())).transpose();
        let zoned = zoned.with_context(unreadable)?.unwrap_or_else(jiff::Zoned::now);
        return Ok(Some(zoned.timestamp().as_second() as f64));
    }
    let moment = civil.map(|civil| ["-d".to_owned(), civil.strftime("%Y-%m-%d %H:%M:%S").to_string()]);
    let date = Command::new("date").args(moment.into_iter().flatten()).arg("+%s");
    let printed = context.observer.query(date).await?.require_success("date")?.stdout_text();
    printed.trim().parse().map(Some).map_err(|_| Error::failed(unreadable()))
}

impl Times {
    pub fn are_set(self) -> bool {
        !matches!(self, Self::At { access: None, modification: None, .. })
    }

    pub fn differ_from(self, stat: &Stat) -> bool {
        match self {
            Self::Now | Self::At { has_now: true, .. } => true,
            Self::At { access, modification, .. } => {
                access.is_some_and(|time| time != stat.atime)
                    || modification.is_some_and(|time| time != stat.mtime)
            }
        }
    }

    pub async fn apply(self, call: &Call, path: &str, stat: &Stat) -> Result<()> {
        match self {
            Self::Now => call.target.touch(path).await,
            Self::At { access, modification, .. } if self.differ_from(stat) => {
                call.target
                    .set_times(path, access.unwrap_or(stat.atime), modification.unwrap_or(stat.mtime))
                    .await
            }
            Self::At { .. } => Ok(()),
        }
    }
}
