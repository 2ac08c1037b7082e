//! Kubernetes objects as users give them: maps, lists, YAML text, files, URLs and templates.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::error::{Context as _, Error, Result};
use crate::kube::{self, Json, text};
use crate::modules::arguments::{Coerce, Nested};
use crate::modules::{Context, arguments};
use crate::secrets::{sops, vault};
use crate::template::FileOptions;
use crate::value::Value;
use crate::{files, yaml};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

pub fn to_json(value: &Value) -> Result<Json> {
    serde_json::to_value(value).context("cannot express this as JSON")
}

pub fn is_url(location: &str) -> bool {
    location.starts_with("https://") || location.starts_with("http://")
}

/// A map, YAML text, or a list of those.
pub fn from_value(value: &Value) -> Result<Vec<Json>> {
    match value {
        Value::Str(text) => from_documents(&yaml::data_all(text, "the definition")?),
        Value::List(items) => Ok(items.iter().map(from_value).collect::<Result<Vec<_>>>()?.concat()),
        other => from_documents(std::slice::from_ref(other)),
    }
}

/// A file of the role or playbook, or a URL.
pub async fn from_source(call: &Context, source: &str) -> Result<Vec<Json>> {
    if !is_url(source) {
        let path = call.find_file("files", source)?;
        return from_documents(&read_yaml(call, &path)?.documents).context(path.display());
    }
    let download = async {
        let client = reqwest::Client::builder().timeout(DOWNLOAD_TIMEOUT);
        // Loading the system's roots fails where there are none.
        let client = if source.starts_with("http:") { client.tls_certs_only([]) } else { client };
        client.build()?.get(source).send().await?.error_for_status()?.text().await
    };
    super::chart::mask_url_password(source);
    let content =
        download.await.map_err(reqwest::Error::without_url).context(format!("cannot fetch {source}"))?;
    from_documents(&yaml::data_all(&content, source)?)
}

pub struct YamlFile {
    pub documents: Vec<Value>,
    pub was_encrypted: bool,
}

/// Opens Vault and SOPS in memory.
pub fn read_yaml(call: &Context, path: &Path) -> Result<YamlFile> {
    let (loader, name) = (&call.services.loader, path.display().to_string());
    crate::inputs::note_file(path);
    let stored = files::read_text(path)?;
    if vault::is_encrypted(stored.as_bytes()) {
        return Ok(YamlFile { documents: yaml::data_all(&loader.text(path)?, &name)?, was_encrypted: true });
    }
    let documents = yaml::data_all(&stored, &name)?;
    if documents.iter().any(sops::is_encrypted) {
        return Ok(YamlFile { documents: yaml::data_all(&loader.sops(path)?, &name)?, was_encrypted: true });
    }
    Ok(YamlFile { documents, was_encrypted: false })
}

arguments! {
    struct Template {
        path: String,
        newline_sequence: Option<String>,
        block_start_string: Option<String>,
        block_end_string: Option<String>,
        variable_start_string: Option<String>,
        variable_end_string: Option<String>,
        trim_blocks: Option<bool>,
        lstrip_blocks: Option<bool>,
    }
}

/// A template's name, a map with `path` and Jinja's settings, or a list of those.
pub fn from_template(call: &Context, value: &Value) -> Result<Vec<Json>> {
    let settings = match value {
        Value::List(items) => {
            return Ok(items
                .iter()
                .map(|item| from_template(call, item))
                .collect::<Result<Vec<_>>>()?
                .concat());
        }
        Value::Str(_) => crate::value::map! { "path" => value }.into(),
        other => other.clone(),
    };
    let Nested(template) = Nested::<Template>::coerce(settings).context("argument 'template'")?;
    let mut options = FileOptions { src: Some(template.path.clone()), ..FileOptions::default() };
    let syntax = &mut options.syntax;
    for (setting, given) in [
        (&mut syntax.newline_sequence, template.newline_sequence),
        (&mut syntax.block_start, template.block_start_string),
        (&mut syntax.block_end, template.block_end_string),
        (&mut syntax.variable_start, template.variable_start_string),
        (&mut syntax.variable_end, template.variable_end_string),
    ] {
        *setting = given.unwrap_or(std::mem::take(setting));
    }
    syntax.trim_blocks = template.trim_blocks.unwrap_or(syntax.trim_blocks);
    syntax.lstrip_blocks = template.lstrip_blocks.unwrap_or(syntax.lstrip_blocks);
    let path = call.find_file("templates", &template.path)?;
    let rendered = call.services.templar.render_file(&path, &options, &call.scope)?;
    from_documents(&yaml::data_all(&rendered, &format!("the rendering of {}", path.display()))?)
}

fn from_documents(documents: &[Value]) -> Result<Vec<Json>> {
    let mut objects = Vec::new();
    for document in documents.iter().filter(|document| document.is_truthy()) {
        if sops::is_encrypted(document) {
            return Err(
                Error::failed("this definition is still encrypted by SOPS").with_hint("give its file as src")
            );
        }
        open_lists(to_json(document)?, &mut objects)?;
    }
    Ok(objects)
}

/// A kind may end in `List` and be no list, so `items` must be there too.
fn open_lists(mut object: Json, objects: &mut Vec<Json>) -> Result<()> {
    if !object.is_object() || !(object["metadata"].is_object() || object["metadata"].is_null()) {
        return Err(Error::failed("a Kubernetes object, and its metadata, must be a dict"));
    }
    let item_kind = text(&object, "/kind").strip_suffix("List").filter(|_| object.get("items").is_some());
    let Some(item_kind) = item_kind else {
        object["metadata"] = object["metadata"].as_object().cloned().unwrap_or_default().into();
        objects.push(object);
        return Ok(());
    };
    for item in kube::items(&object, "/items") {
        let mut item = item.clone();
        fill(&mut item, "kind", Some(item_kind).filter(|kind| !kind.is_empty()));
        fill(&mut item, "apiVersion", object["apiVersion"].as_str());
        open_lists(item, objects)?;
    }
    Ok(())
}

/// Sets a field that the object leaves out.
pub fn fill(object: &mut Json, field: &str, value: Option<&str>) {
    if let (Some(fields), Some(value)) = (object.as_object_mut(), value.filter(|value| !value.is_empty())) {
        fields.entry(field).or_insert_with(|| json!(value));
    }
}

/// Catches what would otherwise be read as "no name" or "no namespace", such as `name: 2024`.
pub fn check(object: &Json) -> Result<()> {
    for pointer in ["/apiVersion", "/kind"] {
        if text(object, pointer).is_empty() {
            return Err(Error::failed(format!(
                "the object '{}' has no {}",
                kube::name(object),
                &pointer[1..]
            )));
        }
    }
    for field in ["name", "namespace"] {
        let value = &object["metadata"][field];
        if !value.is_string() && !value.is_null() {
            let kind = text(object, "/kind");
            return Err(Error::failed(format!(
                "the {field} of a {kind} must be a string, and {value} is not"
            ))
            .with_hint("put it in quotes"));
        }
    }
    Ok(())
}

/// Namespaces and CRDs, which other objects need.
pub fn is_foundation(object: &Json) -> bool {
    matches!(text(object, "/kind"), "Namespace" | "CustomResourceDefinition")
}

/// The same suffix as kubernetes.core's, so that names hold when a playbook moves between the two.
pub fn append_hash(object: &mut Json) {
    if !matches!(text(object, "/kind"), "ConfigMap" | "Secret") {
        return;
    }
    let field = if kube::name(object).is_empty() { "generateName" } else { "name" };
    let base = text(&object["metadata"][field], "").to_owned();
    let part = |key| object.get(key).cloned().unwrap_or(json!(""));
    let mut data = part("data");
    data.sort_all_objects();
    let mut hashed = json!({"data": data, "kind": part("kind"), field: base});
    if object["kind"] == "Secret" {
        hashed["type"] = part("type");
        // kubernetes.core overlooks this, and then keeps one name for different contents.
        if let Some(clear) = object.get("stringData") {
            hashed["stringData"] = clear.clone();
        }
    }
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii: String = hashed.to_string().encode_utf16().map(escape).collect();
    // Some digits and vowels are swapped for consonants, so that no word can appear.
    let swap = |digit| {
        "013ae".chars().zip("ghkmt".chars()).find(|(from, _)| *from == digit).map_or(digit, |it| it.1)
    };
    let suffix: String = hex::encode(Sha256::digest(ascii)).chars().take(10).map(swap).collect();
    object["metadata"][field] = format!("{base}-{suffix}").into();
}
