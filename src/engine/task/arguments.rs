//! A task's final arguments: `module_defaults`, `args`, and the task's own, templated.

use std::sync::Arc;

use super::{Assignment, Inclusion, Run};
use crate::bridge::Route;
use crate::error::{Error, ErrorKind, Result};
use crate::modules::{Module, bridged, registry};
use crate::template::{Scope, is_template};
use crate::value::{Map, Text, Value, map};
use crate::vars::parse_key_values;

impl Assignment {
    /// The module, its name as the task has it, and what that name stands for.
    pub(super) fn module(&self, scope: &Arc<dyn Scope>) -> Result<(&'static Module, Text, Route)> {
        let name = match &self.task.action_name {
            name if is_template(name) => self.resolve(&name.clone().into(), scope)?.to_string().into(),
            name => name.clone(),
        };
        let bridge = &self.shared.services.bridge;
        let route = match &self.task.route {
            // A task may have installed the collection since.
            None | Some(Route::Missing(_)) => {
                bridge.route(&name, &self.task.inherited.collections, registry::full_name)
            }
            Some(route) => route.clone(),
        };
        let module = match &route {
            Route::Native(name) => registry::find(name).ok_or_else(|| Error::failed("it is not registered")),
            Route::Bridged(_) => bridge.usable().map(|_| &bridged::MODULE),
            Route::Missing(reason) => Err(reason.clone()),
        };
        let module = module.map_err(|reason| {
            reason
                .context(format!("rplay does not have the module '{name}'"))
                .with_hint("'rplay doc' lists the modules that it has")
        })?;
        Ok((module, name, route))
    }

    pub(super) fn arguments(&self, module: &Module, full_name: &str, scope: &Arc<dyn Scope>) -> Result<Map> {
        let written = self.written_arguments();
        let defaults = &self.task.inherited.module_defaults;
        let mut layers = module.default_layers(full_name, defaults, &self.shared.services.bridge);
        layers.extend(written.fallback.clone());
        let mut arguments = Map::new();
        match (&written.free_form, module.free_form) {
            (None, _) => {}
            (Some(text), Some(name)) => {
                if written.named.contains(name) {
                    return Err(Error::failed(format!("give either free-form text or '{name}', not both")));
                }
                arguments.insert(name, self.resolve(&text.clone().into(), scope)?);
            }
            (Some(text), None) if module.is_bridge() => match self.resolve(&text.clone().into(), scope)? {
                Value::Map(named) => arguments.extend(Arc::unwrap_or_clone(named)),
                line => drop(arguments.insert("_raw_params", line)),
            },
            (Some(text), None) if is_template(text) => layers.push(text.clone().into()),
            (Some(text), None) => {
                return Err(Error::failed(format!(
                    "the module '{}' takes no free-form text: '{text}'",
                    module.short_name()
                ))
                .with_hint("write each argument as key=value, and quote values that hold spaces"));
            }
        }
        // Only the strongest value is templated, so an `omit` there leaves the argument out altogether.
        let mut strongest = Map::new();
        for layer in &layers {
            strongest.extend(self.named_in(layer, scope)?);
        }
        arguments.keys().for_each(|name| _ = strongest.remove(&name.to_string()));
        strongest.extend(written.named.clone());
        self.add_named(&mut arguments, &strongest, module, scope)?;
        Ok(arguments)
    }

    /// A mapping, or a template that yields one.
    fn named_in(&self, layer: &Value, scope: &Arc<dyn Scope>) -> Result<Map> {
        let refusal = || {
            Error::failed("the arguments must be a mapping")
                .at(layer.as_text().and_then(|text| text.position()))
        };
        match if layer.as_map().is_some() { layer.clone() } else { self.resolve(layer, scope)? } {
            Value::Null => Ok(Map::new()),
            Value::Map(named) => Ok(Arc::unwrap_or_clone(named)),
            Value::Str(text) => match parse_key_values(&text.unmarked(), false)? {
                (named, None) => Ok(named),
                _ => Err(refusal()),
            },
            _ => Err(refusal()),
        }
    }

    fn add_named(
        &self,
        arguments: &mut Map,
        named: &Map,
        module: &Module,
        scope: &Arc<dyn Scope>,
    ) -> Result<()> {
        let declared = (module.arguments)();
        for (key, written) in named {
            let is_verbatim =
                declared.iter().any(|argument| argument.verbatim && key.as_str() == Some(argument.name));
            let value = if is_verbatim {
                Some(written.clone())
            } else {
                self.templar()
                    .resolve(written, scope)
                    .map_err(|error| error.context(format!("argument '{key}'")))?
            };
            let key =
                if key.as_str().is_some_and(is_template) { self.resolve(key, scope)? } else { key.clone() };
            match value {
                Some(value) => drop(arguments.insert(key, value)),
                None => drop(arguments.remove(&key.to_string())),
            }
        }
        Ok(())
    }

    /// What an include asks for. `main` names the argument that free-form text stands for.
    pub(super) fn inclusion(&self, main: &str, scope: &Arc<dyn Scope>, loop_vars: &Map) -> Result<Run> {
        let written = self.task.arguments.of_statement(main);
        // As in Ansible, the tasks of a looped file template what is applied to them once more, each for itself.
        let as_written = written.get("apply").filter(|_| main == "file" && !loop_vars.is_empty()).cloned();
        let mut arguments = self.resolve(&written.into(), scope)?.as_map().cloned().unwrap_or_default();
        let apply = arguments.remove("apply").map(|templated| as_written.unwrap_or(templated));
        let mut fields = map! { "changed" => false, "include_args" => arguments.clone() };
        fields.extend(arguments.get("file").map(|file| ("include".into(), file.clone())));
        arguments.extend(apply.map(|apply| ("apply".into(), apply)));
        let inclusion = Some(Inclusion { arguments, loop_vars: loop_vars.clone(), label: None });
        Ok(Run { inclusion, fields, ..Run::default() })
    }

    pub(super) fn environment(&self, scope: &Arc<dyn Scope>) -> Result<Vec<(String, String)>> {
        let resolve = |written: &Value| match self.templar().resolve(written, scope) {
            // It may use the very facts that have yet to be gathered.
            Err(error)
                if error.kind() == ErrorKind::Undefined
                    && (self.task.implicit || error.message().contains("ansible_env")) =>
            {
                Ok(None)
            }
            value => value.map_err(|error| error.context("'environment'")),
        };
        let mut merged = Map::new();
        for layer in &self.task.inherited.environment {
            if let Some(variables) = layer.as_map() {
                for (name, written) in variables {
                    merged.extend(resolve(written)?.map(|value| (name.clone(), value)));
                }
                continue;
            }
            let layer = resolve(layer)?.unwrap_or_default();
            for layer in layer
                .as_list()
                .unwrap_or(std::slice::from_ref(&layer))
                .iter()
                .filter(|layer| layer.is_truthy())
            {
                merged.extend(
                    layer
                        .as_map()
                        .cloned()
                        .ok_or_else(|| Error::failed("'environment' must be a mapping"))?,
                );
            }
        }
        Ok(merged.into_iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }

    fn resolve(&self, value: &Value, scope: &Arc<dyn Scope>) -> Result<Value> {
        self.templar().resolve(value, scope).map(Option::unwrap_or_default)
    }
}
