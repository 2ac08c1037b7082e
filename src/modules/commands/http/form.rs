//! Request bodies in the two encodings of HTML forms.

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
}

/// The content type, which names the boundary, and the body.
pub fn multipart(parts: Vec<Part>) -> (String, Vec<u8>) {
    let boundary = format!("{:032x}", rand::random::<u128>());
    let escape = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut body = Vec::new();
    for Part { name, file_name, mime_type, content } in parts {
        let file_name = file_name.map(|name| format!("; filename=\"{}\"", escape(&name))).unwrap_or_default();
        let disposition = format!("Content-Disposition: form-data; name=\"{}\"{file_name}", escape(&name));
        let mime_type = mime_type.replace(['\r', '\n'], "");
        body.extend(format!("--{boundary}\r\n{disposition}\r\nContent-Type: {mime_type}\r\n\r\n").bytes());
        body.extend(content.into_iter().chain(*b"\r\n"));
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (format!("multipart/form-data; boundary={boundary}"), body)
}
