//! Python's `date`, `datetime` and `timedelta`.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, Zoned};

use crate::error::{Context, Result};

const DAY: i64 = 86_400_000_000;

#[derive(Clone, Copy)]
pub struct Moment {
    pub civil: DateTime,
    pub offset: Option<Offset>,
    pub is_date: bool,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub microseconds: i64,
}

impl Moment {
    /// A time without a zone.
    pub fn naive(civil: DateTime) -> Self {
        let whole_microseconds = civil.with().nanosecond(0).build().unwrap_or(civil);
        Self { civil: whole_microseconds, offset: None, is_date: false }
    }

    pub fn local(timestamp: Timestamp) -> Self {
        Self::naive(TimeZone::system().to_datetime(timestamp))
    }

    pub fn parse(iso: &str) -> Option<Self> {
        let pieces = jiff::fmt::temporal::Pieces::parse(iso).ok()?;
        Some(Self {
            civil: pieces.date().to_datetime(pieces.time().unwrap_or_default()),
            offset: pieces.to_numeric_offset(),
            is_date: pieces.time().is_none(),
        })
    }

    /// A time without a zone is taken as local.
    pub fn zoned(&self) -> Result<Zoned> {
        let zone = self.offset.map_or_else(TimeZone::system, TimeZone::fixed);
        self.civil.to_zoned(zone).context("the time is out of range")
    }

    pub fn microsecond(&self) -> i32 {
        self.civil.subsec_nanosecond() / 1000
    }

    pub fn iso(&self, separator: char) -> String {
        let mut text = self.civil.date().to_string();
        if !self.is_date {
            text += &format!("{separator}{}", self.civil.strftime("%H:%M:%S"));
        }
        if self.microsecond() != 0 {
            text += &format!(".{:06}", self.microsecond());
        }
        if let Some(seconds) = self.offset.map(Offset::seconds) {
            let minutes = seconds.abs() / 60;
            text +=
                &format!("{}{:02}:{:02}", if seconds < 0 { '-' } else { '+' }, minutes / 60, minutes % 60);
        }
        text
    }

    pub(super) fn repr(&self) -> String {
        let format = match self {
            Self { is_date: true, .. } => "date(%Y, %-m, %-d)",
            _ if self.civil.second() == 0 => "datetime(%Y, %-m, %-d, %-H, %-M)",
            _ => "datetime(%Y, %-m, %-d, %-H, %-M, %-S)",
        };
        format!("datetime.{}", self.civil.strftime(format))
    }

    /// `None` if the two cannot be compared: a date with a time, or a zoned time with an unzoned one.
    pub(super) fn since(&self, earlier: &Self) -> Option<Span> {
        if self.is_date != earlier.is_date || self.offset.is_some() != earlier.offset.is_some() {
            return None;
        }
        let offset = |moment: &Self| i64::from(moment.offset.map_or(0, Offset::seconds)) * 1_000_000;
        let civil = i64::try_from(self.civil.duration_since(earlier.civil).as_micros()).ok()?;
        Some(Span { microseconds: civil - offset(self) + offset(earlier) })
    }

    pub(super) fn shifted(&self, microseconds: i64) -> Option<Self> {
        let microseconds =
            if self.is_date { microseconds.div_euclid(DAY).checked_mul(DAY)? } else { microseconds };
        Some(Self { civil: self.civil.checked_add(SignedDuration::from_micros(microseconds)).ok()?, ..*self })
    }
}

impl Span {
    /// Days, seconds and microseconds, of which only the days can be negative.
    pub fn parts(self) -> (i64, i64, i64) {
        let within_day = self.microseconds.rem_euclid(DAY);
        (self.microseconds.div_euclid(DAY), within_day / 1_000_000, within_day % 1_000_000)
    }

    pub(super) fn repr(self) -> String {
        let (days, seconds, microseconds) = self.parts();
        let fields = [("days", days), ("seconds", seconds), ("microseconds", microseconds)];
        let shown: Vec<_> = fields
            .iter()
            .filter(|(_, count)| *count != 0)
            .map(|(name, count)| format!("{name}={count}"))
            .collect();
        format!("datetime.timedelta({})", if shown.is_empty() { "0".to_owned() } else { shown.join(", ") })
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (days, seconds, microseconds) = self.parts();
        if days != 0 {
            write!(formatter, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
        }
        write!(formatter, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if microseconds != 0 {
            write!(formatter, ".{microseconds:06}")?;
        }
        Ok(())
    }
}
