//! Python's `date`, `time`, `datetime` and `timedelta`.

use std::fmt;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, Zoned};

use crate::error::{Context, Result};

const DAY: i64 = 86_400_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MomentKind {
    /// At midnight.
    Date,
    /// On 1 January 1900.
    Time,
    DateTime,
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub civil: DateTime,
    pub offset: Option<Offset>,
    /// Whether the offset is the controller's own, and so has its name.
    pub is_local: bool,
    pub kind: MomentKind,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub microseconds: i64,
}

impl Moment {
    /// A time without a zone.
    pub fn naive(civil: DateTime) -> Self {
        let whole_microseconds = civil.with().nanosecond(0).build().unwrap_or(civil);
        Self { civil: whole_microseconds, offset: None, is_local: false, kind: MomentKind::DateTime }
    }

    pub fn local(timestamp: Timestamp) -> Self {
        Self::naive(TimeZone::system().to_datetime(timestamp))
    }

    pub fn date(date: Date) -> Self {
        Self { kind: MomentKind::Date, ..Self::naive(date.into()) }
    }

    /// The time of day, with the zone.
    pub fn time(self) -> Self {
        Self {
            civil: Date::constant(1900, 1, 1).to_datetime(self.civil.time()),
            kind: MomentKind::Time,
            ..self
        }
    }

    pub fn parse(iso: &str) -> Option<Self> {
        if iso.as_bytes().get(2) == Some(&b':') {
            return Self::parse(&format!("1900-01-01T{iso}")).map(Self::time);
        }
        let pieces = jiff::fmt::temporal::Pieces::parse(iso).ok()?;
        let with_time = |time: Time| Self {
            offset: pieces.to_numeric_offset(),
            ..Self::naive(pieces.date().to_datetime(time))
        };
        Some(pieces.time().map_or_else(|| Self::date(pieces.date()), with_time))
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
        let fraction =
            if self.microsecond() == 0 { String::new() } else { format!(".{:06}", self.microsecond()) };
        let clock = format!("{}{fraction}{}", self.civil.strftime("%H:%M:%S"), self.offset_text());
        match self.kind {
            MomentKind::Date => self.civil.date().to_string(),
            MomentKind::Time => clock,
            MomentKind::DateTime => format!("{}{separator}{clock}", self.civil.date()),
        }
    }

    /// Such as `+05:30`. Empty without a zone.
    pub fn offset_text(&self) -> String {
        let Some(offset) = self.offset else { return String::new() };
        let (sign, seconds) = (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs());
        let rest = if seconds % 60 == 0 { String::new() } else { format!(":{:02}", seconds % 60) };
        format!("{sign}{:02}:{:02}{rest}", seconds / 3600, seconds / 60 % 60)
    }

    pub fn utc_offset(&self) -> Option<Span> {
        Some(Span { microseconds: i64::from(self.offset?.seconds()) * 1_000_000 })
    }

    pub fn zone_name(&self) -> Option<String> {
        Some(match self.offset? {
            _ if self.is_local => {
                TimeZone::system().to_offset_info(self.zoned().ok()?.timestamp()).abbreviation().to_owned()
            }
            Offset::UTC => "UTC".to_owned(),
            _ => format!("UTC{}", self.offset_text()),
        })
    }

    pub(super) fn zone_repr(&self) -> Option<String> {
        Some(match self.utc_offset()? {
            offset if self.is_local => {
                format!("datetime.timezone({}, '{}')", offset.repr(), self.zone_name()?)
            }
            Span { microseconds: 0 } => "datetime.timezone.utc".to_owned(),
            offset => format!("datetime.timezone({})", offset.repr()),
        })
    }

    pub(super) fn repr(&self) -> String {
        let start = self.civil.strftime(match self.kind {
            MomentKind::Date => "date(%-Y, %-m, %-d",
            MomentKind::Time => "time(%-H, %-M",
            MomentKind::DateTime => "datetime(%-Y, %-m, %-d, %-H, %-M",
        });
        let seconds = match (self.civil.second(), self.microsecond()) {
            (0, 0) => String::new(),
            (second, 0) => format!(", {second}"),
            (second, microsecond) => format!(", {second}, {microsecond}"),
        };
        let zone = self.zone_repr().map(|zone| format!(", tzinfo={zone}")).unwrap_or_default();
        format!("datetime.{start}{seconds}{zone})")
    }

    /// `None` if the two cannot be compared: a date with a time, or a zoned time with an unzoned one.
    pub(super) fn since(&self, earlier: &Self) -> Option<Span> {
        if self.kind != earlier.kind || self.offset.is_some() != earlier.offset.is_some() {
            return None;
        }
        let offset = |moment: &Self| moment.utc_offset().map_or(0, |offset| offset.microseconds);
        let civil = i64::try_from(self.civil.duration_since(earlier.civil).as_micros()).ok()?;
        Some(Span { microseconds: civil - offset(self) + offset(earlier) })
    }

    /// Moved forwards or, if `direction` is -1, backwards. A date moves by whole days.
    pub(super) fn shifted(&self, span: Span, direction: i64) -> Option<Self> {
        let microseconds = match self.kind {
            MomentKind::Date => span.microseconds.div_euclid(DAY).checked_mul(DAY)?,
            MomentKind::Time => return None,
            MomentKind::DateTime => span.microseconds,
        };
        let civil =
            self.civil.checked_add(SignedDuration::from_micros(microseconds.checked_mul(direction)?)).ok()?;
        (civil.year() > 0).then_some(Self { civil, ..*self })
    }
}

impl Span {
    pub const DAY: Self = Self { microseconds: DAY };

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
