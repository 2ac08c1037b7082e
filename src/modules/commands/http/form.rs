//! Request bodies in the two encodings of HTML forms.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::form_urlencoded::Serializer;

use crate::error::{Error, Result};
use crate::value::Value;

/// Takes a map, or a list of pairs. A list as a value repeats its name, and a null leaves it out.
pub fn urlencoded(body: &Value) -> Result<String> {
    fn pair(item: &Value) -> Option<(&Value, &Value)> {
        if let [name, value] = item.as_list()? { Some((name, value)) } else { None }
    }
    let pairs: Option<Vec<_>> = match body {
        Value::Map(map) => Some(map.iter().collect()),
        Value::List(items) => items.iter().map(pair).collect(),
        _ => None,
    };
    let mut form = Serializer::new(String::new());
    for (name, value) in pairs.ok_or_else(|| Error::failed("a form must be a map, or a list of pairs"))? {
        for value in
            value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter(|value| !value.is_null())
        {
            form.append_pair(&name.to_string(), &value.to_string());
        }
    }
    Ok(form.finish())
}

pub struct Part {
    pub name: String,
    pub file_name: Option<String>,
    pub mime_type: String,
    pub content: Vec<u8>,
    pub in_base64: bool,
}

/// The content type, which names the boundary, and the body.
pub fn multipart(mut parts: Vec<Part>) -> (String, Vec<u8>) {
    parts.sort_by(|a, b| a.name.cmp(&b.name));
    let boundary = format!("{:032x}", rand::random::<u128>());
    let escape = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut body = Vec::new();
    for Part { name, file_name, mime_type, mut content, in_base64 } in parts {
        let file_name = file_name.map(|name| format!("; filename=\"{}\"", escape(&name))).unwrap_or_default();
        let disposition = format!("Content-Disposition: form-data; name=\"{}\"{file_name}", escape(&name));
        let mime_type = mime_type.replace(['\r', '\n'], "");
        body.extend(format!("--{boundary}\r\n").bytes());
        if in_base64 {
            body.extend(b"Content-Transfer-Encoding: base64\r\n");
            // 57 bytes fill a line.
            content = content
                .chunks(57)
                .flat_map(|line| (BASE64_STANDARD.encode(line) + "\r\n").into_bytes())
                .collect();
        }
        body.extend(format!("Content-Type: {mime_type}\r\n{disposition}\r\n\r\n").bytes());
        body.extend(content.into_iter().chain(*b"\r\n"));
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (format!("multipart/form-data; boundary={boundary}"), body)
}
