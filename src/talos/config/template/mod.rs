//! The Go templates of talhelper files. Whatever is not supported is an error, never skipped.

mod functions;
mod parse;

use parse::{BlockKind, Operand, Part, Pipeline};

use super::environment::Environment;
use crate::error::{Context, Error, Result, did_you_mean};
use crate::value::Value;

pub fn render(text: &str, data: &Value, environment: &Environment) -> Result<String> {
    let variables = vec![("$".to_owned(), data.clone()), (".".to_owned(), data.clone())];
    let mut renderer = Renderer { environment, variables, text: String::new() };
    parse::parse(text).and_then(|parts| renderer.parts(&parts)).context("cannot render the Go template")?;
    Ok(renderer.text)
}

struct Renderer<'a> {
    environment: &'a Environment,
    /// Innermost last. The dot is one of them.
    variables: Vec<(String, Value)>,
    text: String,
}

impl Renderer<'_> {
    fn parts(&mut self, parts: &[Part]) -> Result<()> {
        for part in parts {
            match part {
                Part::Text(text) => self.text += text,
                Part::Print(pipeline) => {
                    let value = self.pipeline(pipeline)?;
                    if pipeline.variables.is_empty() {
                        self.text += &functions::print(&value)?;
                    }
                    self.bind(pipeline, &Value::Null, &value)?;
                }
                Part::Block { kind, head, body, otherwise } => self.block(*kind, head, body, otherwise)?,
            }
        }
        Ok(())
    }

    fn block(&mut self, kind: BlockKind, head: &Pipeline, body: &[Part], otherwise: &[Part]) -> Result<()> {
        let value = self.pipeline(head)?;
        let rounds: Vec<(Value, Value)> = match (kind, &value) {
            _ if !value.is_truthy() => Vec::new(),
            (BlockKind::If | BlockKind::With, _) => vec![(Value::Null, value.clone())],
            (BlockKind::Range, Value::List(items)) => {
                (0..).map(|place: u32| place.into()).zip(items.to_vec()).collect()
            }
            (BlockKind::Range, Value::Map(map)) => map.entries().clone().into_iter().collect(),
            (BlockKind::Range, _) => return Err(Error::parse("range needs a list or a map")),
        };
        let outer = self.variables.len();
        if rounds.is_empty() {
            self.bind(head, &Value::Null, &value)?;
            self.parts(otherwise)?;
        }
        for (key, item) in rounds {
            self.variables.truncate(outer);
            self.bind(head, &key, &item)?;
            self.variables.extend((kind != BlockKind::If).then(|| (".".to_owned(), item)));
            self.parts(body)?;
        }
        self.variables.truncate(outer);
        Ok(())
    }

    /// The last variable takes the value, and one before it the key.
    fn bind(&mut self, pipeline: &Pipeline, key: &Value, value: &Value) -> Result<()> {
        for (name, value) in pipeline.variables.iter().rev().zip([value, key]) {
            if pipeline.reassigns {
                *self.variable(name)? = value.clone();
            } else {
                self.variables.push((name.clone(), value.clone()));
            }
        }
        Ok(())
    }

    fn variable(&mut self, name: &str) -> Result<&mut Value> {
        let found = self.variables.iter_mut().rfind(|(known, _)| known == name);
        found.map(|(_, value)| value).ok_or_else(|| Error::parse(format!("{name} is not defined")))
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Result<Value> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(match command.as_slice() {
                [Operand::Function(name), operands @ ..] => self.call(name, operands, piped)?,
                [operand] if piped.is_none() => self.operand(operand)?,
                _ => return Err(Error::parse("only a function takes arguments")),
            });
        }
        Ok(piped.unwrap_or_default())
    }

    fn call(&mut self, name: &str, operands: &[Operand], piped: Option<Value>) -> Result<Value> {
        let is_logic = matches!(name, "and" | "or");
        let mut arguments = Vec::new();
        for operand in operands {
            let value = self.operand(operand)?;
            // Later operands may read fields that only exist if the earlier ones hold.
            if is_logic && value.is_truthy() == (name == "or") {
                return Ok(value);
            }
            arguments.push(value);
        }
        arguments.extend(piped);
        match arguments.last() {
            Some(last) if is_logic => Ok(last.clone()),
            _ => functions::call(name, &arguments, self.environment),
        }
    }

    fn operand(&mut self, operand: &Operand) -> Result<Value> {
        let (start, fields) = match operand {
            Operand::Literal(value) => return Ok(value.clone()),
            Operand::Function(name) => return self.call(name, &[], None),
            Operand::Variable(name, fields) => (self.variable(name)?.clone(), fields),
            Operand::Group(pipeline, fields) => (self.pipeline(pipeline)?, fields),
        };
        fields.iter().try_fold(start, |value, field| {
            value.get(field).cloned().ok_or_else(|| match value.as_map() {
                Some(map) => Error::parse(format!("there is no field .{field}"))
                    .with_hint(did_you_mean(field, map.keys().filter_map(Value::as_str))),
                None => Error::parse(format!(
                    "cannot read .{field}: what comes before it is not set, or has no fields"
                )),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    fn rendered(text: &str) -> Result<String> {
        let data = map! { "Name" => "cp-1", "Nets" => vec!["a", "b"], "Tags" => map! { "x/y" => 1 }, "None" => Value::Null };
        render(text, &data.into(), &Environment::load(Default::default(), &[], &[]).unwrap())
    }

    #[test]
    fn renders_what_talhelper_files_use() {
        for (text, expected) in [
            ("{{ .Name }} {{.Nets}} {{ $.Name | upper | quote }} }}", "cp-1 [a b] \"CP-1\" }}"),
            ("a \n{{- /* note */ -}}\n b {{ \"{{\" }}{{ `x` }}", "ab {{x"),
            ("{{if eq .Name \"w\" \"v\"}}1{{else if ne (len .Nets) 2}}2{{else}}3{{end}}", "3"),
            (
                "{{range $i, $n := .Nets}}{{$i}}{{$n}}{{.}} {{end}}{{range .None}}x{{else}}-{{end}}",
                "0aa 1bb -",
            ),
            ("{{with .Tags}}{{index . \"x/y\"}}{{end}}{{ and .None .None.Deep | default -3 }}", "1-3"),
            ("{{$x := 1}}{{if true}}{{$x = 2}}{{$x := 3}}{{end}}{{$x}}", "2"),
            ("{{ .Name | splitList \"-\" | last | printf \"%s%%%s\" \"n\" }}", "n%1"),
            ("{{ join \"\\n\" .Nets | nindent 2 }}", "\n  a\n  b"),
        ] {
            assert_eq!(rendered(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        for (text, fault) in [
            ("{{ define \"x\" }}{{ end }}", "'define' is not supported"),
            ("{{ if false }}{{ now }}{{ end }}", "'now' is not supported"),
            ("{{ .Nmae }}", "no field .Nmae"),
            ("{{ .None }}", "not set"),
            ("{{ .Name", "not closed"),
            ("{{ 1.5 }}", "not supported"),
            ("a\n{{ if .Name }}", "line 2: a block has no"),
            ("{{ end }}", "no block"),
            ("{{ upper 1 }}", "does not take"),
            (&format!("{{{{ {} }}}}", "(".repeat(9999)), "too deeply"),
        ] {
            let error = rendered(text).unwrap_err();
            assert!(error.message().contains(fault), "{text}: {error}");
        }
    }
}
