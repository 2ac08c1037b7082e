//! What `--diff` shows of a file that is replaced whole, in the shape of Ansible's `diff` field.

use super::managed::ManagedFile;
use super::source::Source;
use crate::error::Result;
use crate::modules::{Context, Diff};
use crate::value::{Map, Value};

/// Ansible's limit for a file that is copied.
const MAX_BYTES: u64 = 104_448;

#[derive(Clone)]
pub struct Preview(Map);

impl Preview {
    pub async fn of(context: &Context, file: &ManagedFile, source: &Source) -> Result<Self> {
        let mut preview = Self(Map::new());
        match file.stat.as_ref().filter(|_| file.checksum.is_some()) {
            None => drop(preview.0.insert("before", "")),
            Some(stat) if stat.size > MAX_BYTES => drop(preview.0.insert("dst_larger", MAX_BYTES)),
            Some(_) => {
                let old = context.observer.read(&file.path).await?.unwrap_or_default();
                preview.add("before", "dst_binary", &file.path, &old);
            }
        }
        if source.size > MAX_BYTES {
            preview.0.insert("src_larger", MAX_BYTES);
        } else {
            let header = source.origin.as_ref().unwrap_or(&file.path);
            preview.add("after", "src_binary", header, &source.read(context).await?);
        }
        Ok(preview)
    }

    fn add(&mut self, side: &str, binary_flag: &str, header: &str, content: &[u8]) {
        if content.contains(&0) {
            self.0.insert(binary_flag, 1);
        } else {
            self.0.insert(format!("{side}_header"), header);
            self.0.insert(side, &*String::from_utf8_lossy(content));
        }
    }

    pub fn field(&self) -> Value {
        self.0.clone().into()
    }

    pub fn shown(&self) -> Diff {
        let (binary, large) = ("appears to be binary", format!("size is greater than {MAX_BYTES}"));
        let obstacles = [
            ("dst_larger", "destination", large.as_str()),
            ("src_larger", "source", large.as_str()),
            ("dst_binary", "destination", binary),
            ("src_binary", "source", binary),
        ];
        let part = |name: &str| self.0.get(name).cloned().unwrap_or_else(|| "".into());
        match obstacles.into_iter().find(|(flag, ..)| self.0.contains(flag)) {
            Some((_, side, reason)) => Diff::Prepared(format!("diff skipped: {side} file {reason}\n")),
            None => Diff::Change {
                before_header: part("before_header").to_string(),
                before: part("before"),
                after_header: part("after_header").to_string(),
                after: part("after"),
            },
        }
    }
}
