//! The deprecated APIs that an API server has been asked for since it started.

use super::Cluster;
use super::cluster::Request;
use crate::error::{Context, Result};

impl Cluster {
    /// Each as `GROUP/VERSION/PLURAL`, after the minor version that removes it. Others have no such date.
    pub async fn deprecated_requests(&self) -> Result<Vec<(u32, String)>> {
        let reply = self.send(&Request::get("/metrics".to_owned()).accepting("text/plain")).await?;
        let metrics = reply.into_body().context("cannot read the API server's metrics")?;
        Ok(metrics.as_str().unwrap_or_default().lines().filter_map(read_gauge).collect())
    }
}

fn read_gauge(line: &str) -> Option<(u32, String)> {
    let (labels, _) = line.strip_prefix("apiserver_requested_deprecated_apis{")?.split_once('}')?;
    let label =
        |name| labels.split(',').find_map(|it| it.strip_prefix(name)?.strip_prefix("=\"")?.strip_suffix('"'));
    let minor = label("removed_release")?.strip_prefix("1.")?.parse().ok()?;
    let name = format!("{}/{}/{}", label("group")?, label("version")?, label("resource")?);
    Some((minor, name.trim_start_matches('/').to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_only_what_has_a_release_to_go_in() {
        let line = r#"apiserver_requested_deprecated_apis{group="a.io",removed_release="1.37",resource="bs",subresource="",version="v1beta1"} 1"#;
        assert_eq!(read_gauge(line), Some((37, "a.io/v1beta1/bs".to_owned())));
        assert_eq!(read_gauge(&line.replace("1.37", "")), None);
    }
}
