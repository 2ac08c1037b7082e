//! Lookups of SOPS and `.env` files. What they read goes to the masker.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::files::locate;
use super::lists::terms;
use crate::error::{Error, Result};
use crate::python::json::Layout;
use crate::secrets::dotenv;
use crate::secrets::masker;
use crate::secrets::sops::{self, Format};
use crate::template::call::{Argument, Call};
use crate::template::compile::python_literal;
use crate::template::term::Term;
use crate::value::Value;
use crate::{files, yaml};

/// rplay.builtin.dotenv: a file's variables as a dict, which is empty if there is no such file.
pub fn read_dotenv(call: &Call<'_>) -> Result<Vec<Term>> {
    let read = |name: &Term| {
        let Ok(path) = locate(call.context, name.string()?) else { return Ok(Term::record([])) };
        let variables = dotenv::parse(&call.context.loader().text(&path)?, &path)?;
        variables.iter().for_each(|(_, value)| masker().add(value));
        Ok(Term::record(variables.iter().map(|(name, value)| (name.as_str(), value.as_str().into()))))
    };
    terms(call)?.iter().map(read).collect()
}

/// community.sops.sops.
pub fn read_sops(call: &Call<'_>) -> Result<Vec<Term>> {
    let [trim, base64, may_be_absent, input_type, output_type, extract, age_key, age_key_file] = call
        .options([
            "rstrip",
            "base64",
            "empty_on_not_exist",
            "input_type",
            "output_type",
            "extract",
            "age_key",
            "age_keyfile",
        ])?;
    let options = sops::Options {
        format: format_named(&input_type)?,
        age_key: age_key.optional_string()?.map(str::to_owned),
        age_key_file: age_key_file.optional_string()?.map(files::expand_home),
    };
    let read = |name: &Term| {
        let path = match locate(call.context, name.string()?) {
            Err(_) if may_be_absent.switch(false)? => return Ok("".into()),
            found => found?,
        };
        let format = options.format.unwrap_or_else(|| Format::of(&path));
        let wanted = format_named(&output_type)?.unwrap_or(format);
        let mut content = decrypt(call, &path, &options, base64.switch(false)?)?;
        if wanted.name() != format.name() || extract.given().is_some() {
            content =
                convert(&files::decode_text(content, &path)?, format, extract.string_or("")?, wanted)?.into();
        }
        let kept = if trim.switch(true)? { content.trim_ascii_end() } else { &content };
        Ok(if base64.switch(false)? {
            BASE64_STANDARD.encode(kept)
        } else {
            files::decode_text(kept.to_vec(), &path)?
        }
        .into())
    };
    call.positional.iter().map(read).collect()
}

fn format_named(name: &Argument) -> Result<Option<Format>> {
    let formats = [Format::Yaml, Format::Json, Format::Dotenv, Format::Ini, Format::Binary];
    let chosen = name.given().map(|_| name.choice(&formats.map(Format::name))).transpose()?;
    Ok(formats.into_iter().find(|format| Some(format.name()) == chosen))
}

/// The loader knows the keys from ansible.cfg, but gives only text.
fn decrypt(call: &Call<'_>, path: &Path, options: &sops::Options, may_be_binary: bool) -> Result<Vec<u8>> {
    crate::inputs::note_file(path);
    let loader = call.context.loader();
    if let sops::Options { format: None, age_key: None, age_key_file: None } = options {
        match loader.sops(path) {
            Err(_) if may_be_binary => {}
            text => return text.map(String::into_bytes),
        }
    }
    let decrypted = sops::decrypt(path, options)?;
    decrypted.secrets.iter().for_each(|secret| masker().add_value(secret));
    Ok(decrypted.content)
}

/// Picks out the value at `path`, which is spelt `["key"][0]`, and writes it in the format `wanted`.
fn convert(text: &str, format: Format, path: &str, wanted: Format) -> Result<String> {
    let mut term = Term::data(&match format {
        Format::Yaml | Format::Json => yaml::data(text, "the decrypted file")?,
        Format::Dotenv => {
            crate::value::Map::from_iter(dotenv::parse(text, Path::new("the decrypted file"))?).into()
        }
        _ => {
            return Err(Error::failed(format!(
                "rplay cannot convert or extract from the {} format",
                format.name()
            )));
        }
    });
    for step in path.split('[').skip(1) {
        let key = step.strip_suffix(']').and_then(python_literal).map(|key| Term::data(&key));
        term = key
            .and_then(|key| term.element(&key))
            .ok_or_else(|| Error::failed(format!("the file has nothing at {path}")))?;
    }
    match (term.to_value()?, wanted) {
        (Value::Str(text), _) => Ok(text.to_string()),
        (value, Format::Yaml) => Ok(yaml::dump(&value, &yaml::Style { indent: 4, ..yaml::Style::default() })),
        (value, Format::Json) => {
            let layout = Layout {
                indent: Some("\t"),
                between_items: ",",
                after_key: ": ",
                sort_keys: false,
                ensure_ascii: false,
            };
            Ok(layout.dump(&value) + "\n")
        }
        _ => Err(Error::failed(format!("rplay cannot convert to the {} format", wanted.name()))),
    }
}
