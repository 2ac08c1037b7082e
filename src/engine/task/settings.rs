//! Keywords, templated for one scope.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::modules::arguments::Coerce;
use crate::playbook::Inherited;
use crate::template::{Scope, Templar, is_template};
use crate::value::{Text, Value};

pub struct Settings<'a> {
    inherited: &'a Inherited,
    templar: &'a Templar,
    scope: &'a Arc<dyn Scope>,
}

impl<'a> Settings<'a> {
    pub fn new(inherited: &'a Inherited, templar: &'a Templar, scope: &'a Arc<dyn Scope>) -> Self {
        Self { inherited, templar, scope }
    }

    /// An inherited keyword. `omit` falls back on the level above.
    pub fn get<T: Coerce>(&self, keyword: &str) -> Result<Option<T>> {
        self.first(keyword, self.inherited.setting(keyword))
    }

    /// A keyword that is not inherited.
    pub fn own<T: Coerce>(&self, keyword: &str, value: &Option<Value>) -> Result<Option<T>> {
        self.first(keyword, value.iter())
    }

    /// The first of these variables that is set.
    pub fn variable<T: Coerce>(&self, names: &[&str]) -> Result<Option<T>> {
        for name in names {
            if let Some(value) = self.own(name, &self.scope.variable(name))? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn first<'v, T: Coerce>(
        &self,
        keyword: &str,
        values: impl Iterator<Item = &'v Value>,
    ) -> Result<Option<T>> {
        for written in values {
            let explain = |error: Error| {
                error.context(format!("'{keyword}'")).at(written.as_text().and_then(Text::position))
            };
            if let Some(value) = self.templar.resolve(written, self.scope).map_err(explain)? {
                return Option::<T>::coerce(value).map_err(explain);
            }
        }
        Ok(None)
    }

    /// The first condition that does not hold. Later ones are not evaluated.
    pub fn first_false(&self, conditions: &[Value]) -> Result<Option<Value>> {
        for condition in conditions {
            if !self.templar.condition(condition, self.scope)? {
                return Ok(Some(
                    condition.as_text().map_or_else(|| condition.clone(), |text| text.unmarked().into()),
                ));
            }
        }
        Ok(None)
    }

    /// A name for a banner, in which an expression that fails is replaced by its error.
    pub fn title(&self, name: &Text) -> String {
        let render = |text: &str| {
            let value = self.templar.resolve(&name.derive(text).into(), self.scope)?;
            Result::<_>::Ok(
                value.filter(|value| !value.is_null()).map(|value| value.to_string()).unwrap_or_default(),
            )
        };
        if !is_template(name) {
            return name.to_string();
        }
        render(name).unwrap_or_else(|_| {
            let mut errors = 0;
            let mut piece = |piece: &str| {
                render(piece).unwrap_or_else(|error| {
                    errors += 1;
                    let text = piece.split("{{").next().unwrap_or_default();
                    format!("{text}<< error {errors} - {error} >>")
                })
            };
            if name.contains("{%") {
                name.to_string()
            } else {
                name.split_inclusive("}}").map(&mut piece).collect()
            }
        })
    }
}
