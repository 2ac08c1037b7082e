//! Where a chart comes from.

use super::program::{Helm, switches};
use crate::error::{Context, Result};

#[derive(Clone, Debug)]
pub struct Chart {
    /// An absolute path, a URL, `oci://...`, `REPOSITORY/NAME`, or a name in `repository`.
    pub reference: String,
    pub repository: Option<String>,
    pub version: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub plain_http: bool,
}

impl Chart {
    pub(super) fn at(path: &std::path::Path) -> Self {
        let reference = crate::files::absolute(path).display().to_string();
        Self {
            reference,
            repository: None,
            version: None,
            insecure_skip_tls_verify: false,
            plain_http: false,
        }
    }

    pub fn flags(&self) -> Vec<String> {
        let mut flags: Vec<String> = switches([
            (self.insecure_skip_tls_verify, "--insecure-skip-tls-verify"),
            (self.plain_http, "--plain-http"),
        ])
        .collect();
        flags.extend(self.repository.iter().map(|url| format!("--repo={url}")));
        flags.extend(self.version.iter().map(|version| format!("--version={version}")));
        flags
    }

    /// Fetches the dependencies of a chart folder. A packaged chart already holds them.
    pub async fn update_dependencies(&self, helm: &Helm) -> Result<()> {
        if self.is_local() && std::path::Path::new(&self.reference).is_dir() {
            crate::gate::pass()?;
            let output = helm.run(&["dependency", "update", "--", &self.reference], "").await?;
            output.checked().context("cannot update the chart's dependencies")?;
        }
        Ok(())
    }

    /// The name and version, if they settle the chart's content without a download.
    pub(super) fn pinned(&self) -> Option<(&str, &str)> {
        if self.is_local() || self.reference.starts_with("http://") || self.reference.starts_with("https://")
        {
            return None;
        }
        let version = self.version.as_deref()?.trim_start_matches('v');
        let numbers: Vec<&str> = version.split('-').next()?.split('.').collect();
        let exact = numbers.len() == 3
            && numbers.iter().all(|number| number.parse::<u64>().is_ok())
            && !version.contains([' ', ',', '|']);
        Some((self.reference.rsplit('/').next()?, version)).filter(|_| exact)
    }

    pub(super) fn is_local(&self) -> bool {
        self.reference.starts_with('/')
    }
}
