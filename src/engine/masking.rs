//! Takes the known secrets out of an event.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Diagnostic, Event, Report, TaskInfo};
use crate::modules::Diff;
use crate::secrets::Masker;
use crate::value::{Map, Value};

pub struct Mask<'a>(pub &'a Masker);

impl Mask<'_> {
    pub fn event(&self, event: &mut Event) {
        match event {
            Event::PlayStarted { name, pattern, .. } => {
                [name, pattern].into_iter().for_each(|it| self.text(it))
            }
            Event::Output { line: text, .. } | Event::Progress { message: text, .. } => self.text(text),
            Event::TaskStarted(task)
            | Event::HostStarted { task, .. }
            | Event::Notified { handler: task, .. } => self.task(task),
            Event::Retrying { task, delegate, whole, .. } => {
                self.task(task);
                delegate.iter_mut().for_each(|delegate| self.text(delegate));
                self.fields(whole);
            }
            Event::CustomStats(stats) => self.fields(stats),
            Event::Included { task, what, item, .. } => {
                self.task(task);
                self.text(what);
                item.iter_mut().for_each(|item| self.value(item));
            }
            Event::Finished(report) => self.report(report),
            Event::Warning(diagnostic) | Event::Fatal(diagnostic) => self.diagnostic(diagnostic),
            Event::PlaybookStarted(_)
            | Event::Notice(_)
            | Event::NoHostsMatched
            | Event::NoHostsLeft
            | Event::Recap(_) => {}
        }
    }

    fn task(&self, task: &mut TaskInfo) {
        self.text(&mut task.title);
        if let Some(arguments) = self.masked_map(&task.about.arguments) {
            Arc::make_mut(&mut task.about).arguments = arguments;
        }
    }

    /// The fields' names are the module's own.
    fn fields(&self, fields: &mut Map) {
        let masked: Vec<_> =
            fields.iter().filter_map(|(name, value)| Some((name.clone(), self.masked(value)?))).collect();
        fields.extend(masked);
    }

    fn report(&self, report: &mut Report) {
        self.task(&mut report.task);
        report.delegate.iter_mut().for_each(|delegate| self.text(delegate));
        report.item.iter_mut().for_each(|item| self.value(item));
        self.fields(&mut report.fields);
        self.fields(&mut report.whole);
        for diff in &mut report.diffs {
            match diff {
                Diff::Prepared(text) => self.text(text),
                Diff::Change { before_header, before, after_header, after } => {
                    [before_header, after_header].into_iter().for_each(|header| self.text(header));
                    [before, after].into_iter().for_each(|side| self.value(side));
                }
            }
        }
        report.parts.iter_mut().for_each(|part| self.text(&mut part.text));
        report.error.iter_mut().for_each(|error| self.diagnostic(error));
    }

    fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        let mut texts = vec![&mut diagnostic.message];
        texts.extend(&mut diagnostic.hint);
        texts.extend(diagnostic.excerpt.as_mut().and_then(|excerpt| excerpt.line.as_mut()));
        for (text, excerpt) in &mut diagnostic.notes {
            texts.push(text);
            texts.extend(excerpt.as_mut().and_then(|excerpt| excerpt.line.as_mut()));
        }
        texts.into_iter().for_each(|text| self.text(text));
    }

    fn text(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.0.mask(text) {
            *text = masked;
        }
    }

    fn value(&self, value: &mut Value) {
        if let Some(masked) = self.masked(value) {
            *value = masked;
        }
    }

    /// `None` when there is nothing to hide, which spares copying a large result.
    pub fn masked(&self, value: &Value) -> Option<Value> {
        let changed = |text: &str| match self.0.mask(text) {
            Cow::Owned(masked) => Some(masked.into()),
            Cow::Borrowed(_) => None,
        };
        match value {
            Value::Str(text) => changed(text),
            Value::Int(number) => changed(&number.to_string()),
            Value::Map(map) => self.masked_map(map).map(Value::from),
            Value::List(items)
                if let Some(pieces) = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>() =>
            {
                Some(self.0.mask_pieces(&pieces)?.iter().map(AsRef::<str>::as_ref).collect())
            }
            Value::List(items) => {
                let masked: Vec<_> = items.iter().map(|item| self.masked(item)).collect();
                masked
                    .iter()
                    .any(Option::is_some)
                    .then(|| masked.into_iter().zip(items.iter()).map(or_original).collect())
            }
            _ => None,
        }
    }

    fn masked_map(&self, map: &Map) -> Option<Map> {
        let masked: Vec<_> = map.iter().map(|(key, value)| (self.masked(key), self.masked(value))).collect();
        masked.iter().any(|(key, value)| key.is_some() || value.is_some()).then(|| {
            let entries = masked.into_iter().zip(map);
            entries
                .map(|((key, value), original)| {
                    (or_original((key, original.0)), or_original((value, original.1)))
                })
                .collect()
        })
    }
}

fn or_original((masked, original): (Option<Value>, &Value)) -> Value {
    masked.unwrap_or_else(|| original.clone())
}
