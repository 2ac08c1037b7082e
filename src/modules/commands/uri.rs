//! `uri`

use std::path::PathBuf;
use std::time::Instant;

use ::http::header::CONTENT_TYPE;
use ::http::{Method, StatusCode};

use super::http::form::{self, Part};
use super::http::{self, Client, Memory, Payload, Redirects, Request, Response, Spool};
use crate::error::{Context as _, Error, ErrorKind, Result};
use crate::files::TempFile;
use crate::files::encoding::{self, Encoding};
use crate::modules::arguments::at_most_one;
use crate::modules::files::attributes::{Attributes, describe};
use crate::modules::files::managed::{AtLink, ManagedFile};
use crate::modules::files::paths::{self, HostPath};
use crate::modules::files::source::Source;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::python::json;
use crate::target::Links;
use crate::value::{Map, Value};

pub const MODULE: Module = Module::action::<Uri>(
    "ansible.builtin.uri",
    "Make an HTTP request from the host.",
    Place::Host,
    Conduct::Unrepeatable,
);

choices! { enum Format { Raw = "raw", Json = "json", Form = "form-urlencoded", Multipart = "form-multipart" } }

arguments! {
    struct Uri {
        /// An `http` or `https` URL.
        url: String,
        /// The request's method.
        method: String = default("GET"),
        /// What to send. Text goes as it is; other data is encoded as `body_format` says.
        body: Option<Value>,
        /// How `body` is encoded, which also sets the default `Content-Type`.
        body_format: Format = default("raw"),
        /// A file to send instead of `body`, looked for in `files/`.
        src: Option<String>,
        /// The files to send are on the host.
        remote_src: bool = default("false"),
        /// The statuses that mean success. `-1` stands for no answer.
        status_code: Vec<i32> = default("200"),
        /// Report the response's body as `content`. A JSON body is always reported as `json`.
        return_content: bool = default("false"),
        /// Which redirects to follow. `safe` follows those of GET and HEAD.
        follow_redirects: Redirects = default("safe"),
        /// Seconds of silence after which to give up.
        timeout: u32 = default("30"),
        /// A file or folder on the host in which to store the body.
        dest: Option<HostPath>,
        /// Make no request if this path exists.
        creates: Option<HostPath>,
        /// Make the request only if this path exists.
        removes: Option<HostPath>,
        client: Client,
        attributes: Attributes,
    }
}

impl Action for Uri {
    async fn run(self, call: &Call) -> Result<Outcome> {
        let spool = Spool::new(call, None);
        let result = self.ask(call, &spool).await;
        spool.close(result).await
    }
}

impl Uri {
    async fn ask(self, call: &Call, spool: &Spool<'_>) -> Result<Outcome> {
        at_most_one(&[("body", self.body.is_some()), ("src", self.src.is_some())])?;
        for (guard, skip_if, state) in
            [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")]
        {
            if let Some(path) = HostPath::expand_optional(guard.as_ref(), call).await?
                && call.observer.exists(&path).await? == skip_if
            {
                return Ok(Outcome::ok().with("stdout", format!("skipped, since '{path}' {state}")));
            }
        }
        let mut spooled = Vec::new();
        let mut request = self.request(call, &mut spooled).await?;
        let dest = HostPath::expand_optional(self.dest.as_ref(), call).await?;
        let old = if let Some(dest) = &dest { call.observer.stat(dest, Links::Follow).await? } else { None };
        if let Some(old) = old.as_ref().filter(|old| old.is_file()) {
            request.unless_older_than(old.mtime)?;
        }

        crate::gate::pass()?;
        let started = Instant::now();
        let (mut memory, mut stored) = (Memory::default(), None);
        let sent = match dest {
            Some(_) => spool.receive(&self.client, request).await.map(|(response, content)| {
                stored = Some(content);
                response
            }),
            None => self.client.send(&call.observer, request, &mut memory).await,
        };
        let (status, mut outcome) = match &sent {
            Ok(response) => (response.status.as_u16().into(), self.report(response)),
            Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error.clone()),
            Err(error) => {
                let outcome =
                    Outcome::ok().with("url", http::without_login(&self.url)).with("redirected", false);
                (-1, outcome.with("msg", format!("Request failed: {error}")))
            }
        };
        outcome.set("status", status);
        outcome.set("elapsed", started.elapsed().as_secs());
        let accepted = self.status_code.contains(&status);

        if let (Ok(response), Some(content), Some(dest)) = (&sent, stored, dest) {
            let path = if old.is_some_and(|old| old.is_dir()) {
                paths::join(&dest, &response.file_name())
            } else {
                dest
            };
            let source = Source::of(call, content).await?;
            if self.return_content || is_json(response) {
                memory.0 = source.read(call).await?;
            }
            if accepted && response.status != StatusCode::NOT_MODIFIED {
                let old =
                    ManagedFile::hash(call, &path, AtLink::Replace, &self.attributes.clone().into()).await?;
                if let Some(plan) = old.decide_copy(&source).plan {
                    plan.apply(call).await?;
                }
                outcome.changed = true;
            }
            outcome.fields.extend(describe(call.observer.stat(&path, Links::Keep).await?.as_ref()));
            outcome.set("path", path);
        }
        self.add_content(&mut outcome, sent.as_ref().ok(), &memory.0);
        let refused = sent.is_ok_and(|response| !response.status.is_success() && !is_json(&response));
        if refused && accepted && !self.return_content {
            outcome.set("body", String::from_utf8_lossy(&memory.0).into_owned());
        }
        if !accepted {
            let (wanted, reason) =
                (Value::from(self.status_code), outcome.fields.remove("msg").unwrap_or_default());
            outcome.set("msg", format!("Status code was {status} and not {wanted}: {reason}"));
            outcome.failed = true;
        }
        Ok(outcome)
    }

    async fn request(&self, call: &Call, spooled: &mut Vec<TempFile>) -> Result<Request> {
        let mut request = Request::get(&self.url, self.timeout)?;
        request.redirects = self.follow_redirects;
        request.method = Method::from_bytes(self.method.to_uppercase().as_bytes())
            .map_err(|_| Error::failed(format!("'{}' is not an HTTP method", self.method)))?;
        let mut content_type = match self.body_format {
            Format::Json => Some("application/json".to_owned()),
            // Python's urllib, and so Ansible, labels any unlabelled body as a form.
            Format::Raw if self.body.is_none() && self.src.is_none() => None,
            _ => Some("application/x-www-form-urlencoded".to_owned()),
        };
        request.payload = match (&self.src, self.body_format, &self.body) {
            (Some(src), ..) => Payload::File(self.file_to_send(call, src, spooled).await?),
            (_, Format::Multipart, body) => {
                let fields = body.as_ref().and_then(Value::as_map);
                let fields =
                    fields.ok_or_else(|| Error::failed("with form-multipart, body must be a map"))?;
                let (with_boundary, bytes) = form::multipart(self.parts(call, fields, spooled).await?);
                content_type = Some(with_boundary);
                Payload::Bytes(bytes)
            }
            (_, _, Some(Value::Str(text))) => Payload::Bytes(encoding::to_bytes(text)),
            (_, Format::Json, body) => {
                Payload::Bytes(json::dumps(&body.as_ref().into(), None, false, true).into())
            }
            (_, _, None) => Payload::None,
            (_, Format::Form, Some(body)) => Payload::Bytes(form::urlencoded(body)?.into()),
            (_, Format::Raw, Some(body)) => {
                return Err(Error::failed(format!("a raw body must be text, not a {}", body.type_name()))
                    .with_hint("set body_format to json or form-urlencoded"));
            }
        };
        if let Some(content_type) = content_type {
            request.headers.insert(CONTENT_TYPE, http::header_value("Content-Type", &content_type)?);
        }
        Ok(request)
    }

    /// A path on the controller. A file of the host is first copied there, into `spooled`.
    async fn file_to_send(&self, call: &Call, name: &str, spooled: &mut Vec<TempFile>) -> Result<PathBuf> {
        if !self.remote_src {
            return call.find_file("files", name);
        }
        let copy = http::temp_file()?;
        let path = copy.path().to_owned();
        spooled.push(copy);
        match call.observer.download(&call.observer.expand(name).await?, &path).await? {
            true => Ok(path),
            false => Err(Error::failed(format!("{name} does not exist on the host"))),
        }
    }

    async fn parts(&self, call: &Call, fields: &Map, spooled: &mut Vec<TempFile>) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for (name, field) in fields {
            let text = |key| field.get(key).filter(|value| value.is_truthy()).map(Value::to_string);
            let (file, usual_type) = (
                text("filename"),
                if field.as_map().is_some() { "application/octet-stream" } else { "text/plain" },
            );
            let content = match (field, text("content"), &file) {
                (Value::Map(_), Some(content), _) => encoding::to_bytes(&content),
                (Value::Map(_), None, Some(file)) => {
                    let path = self.file_to_send(call, file, spooled).await?;
                    std::fs::read(path).with_context(|| format!("cannot read {file}"))?
                }
                (Value::Map(_) | Value::List(_), ..) => {
                    return Err(Error::failed(format!(
                        "the field '{name}' must be text, or have 'content' or 'filename'"
                    )));
                }
                _ => encoding::to_bytes(&field.to_string()),
            };
            let file_name = file.as_deref().map(|file| paths::file_name(file).to_owned());
            let guessed = file
                .as_ref()
                .and_then(|file| mime_guess::from_path(file.trim_end_matches(".gz")).first_raw());
            let mime_type = text("mime_type").unwrap_or_else(|| guessed.unwrap_or(usual_type).to_owned());
            let in_base64 = match text("multipart_encoding").as_deref() {
                None | Some("base64") => file.is_some() && text("content").is_none(),
                Some("7or8bit") => false,
                Some(other) => {
                    return Err(Error::failed(format!(
                        "multipart_encoding must be base64 or 7or8bit, not '{other}'"
                    )));
                }
            };
            parts.push(Part { name: name.to_string(), file_name, mime_type, content, in_base64 });
        }
        Ok(parts)
    }

    fn report(&self, response: &Response) -> Outcome {
        let mut outcome = Outcome::ok();
        for name in response.headers.keys() {
            let field = name.as_str().replace('-', "_");
            // Otherwise a server could set facts, or the task's status, with a header.
            if !field.starts_with("ansible_")
                && !field.starts_with('_')
                && !RESERVED.contains(&field.as_str())
            {
                outcome.set(&field, response.header(name.as_str()));
            }
        }
        if let Some(location) =
            response.header("location").and_then(|location| response.url.join(&location).ok())
        {
            outcome.set("location", location.as_str());
        }
        if response.status.is_success() {
            outcome.set("cookies_string", http::cookie_line(&response.cookies));
            outcome.set("cookies", response.cookies.iter().collect::<Map>());
        }
        let url = if response.redirected { response.url.as_str() } else { &self.url };
        outcome
            .with("redirected", response.redirected)
            .with("url", http::without_login(url))
            .with("msg", &response.message)
    }

    fn add_content(&self, outcome: &mut Outcome, response: Option<&Response>, bytes: &[u8]) {
        let text = || {
            let charset = response.and_then(|response| response.parameter("content-type", "charset"));
            let named =
                charset.and_then(|name| Encoding::named(&name).ok()).filter(|named| *named != Encoding::Utf8);
            named
                .and_then(|named| named.decode(bytes).ok())
                .unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned())
        };
        if response.is_some_and(is_json)
            && let Ok(json) = serde_json::from_str::<Value>(&text())
        {
            outcome.set("json", json);
        }
        if self.return_content {
            outcome.set("content", text());
        }
    }
}

const RESERVED: [&str; 8] =
    ["changed", "failed", "skipped", "unreachable", "rc", "results", "warnings", "json"];

fn is_json(response: &Response) -> bool {
    let content_type = response.header("content-type").unwrap_or_default().to_lowercase();
    let subtype = content_type.split(';').next().and_then(|name| name.rsplit(['/', '+']).next());
    matches!(subtype.map(str::trim), Some("json" | "javascript"))
}
