//! `get_url`

use std::time::Instant;

use ::http::{Method, StatusCode};
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, try_join};

use super::attributes::Attributes;
use super::managed::{AtLink, FileOptions, FilePlan, ManagedFile};
use super::paths::{self, HostPath};
use super::source::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::modules::commands::http::{self, Client, Memory, Request, Response, Spool};
use crate::modules::{
    Action, Call, Conduct, Context, Decision, Module, Outcome, Place, Resource, arguments, converge,
};
use crate::target::{Algorithm, Links};
use crate::value::{Value, map};

pub const MODULE: Module = Module::action::<GetUrl>(
    "ansible.builtin.get_url",
    "Download a file from the host's network.",
    Place::Host,
    Conduct::Converges,
);

arguments! {
    struct GetUrl {
        /// An `http`, `https` or `file` URL.
        url: String,
        /// The file on the host, or a folder to put it in.
        dest: HostPath,
        /// `ALGORITHM:DIGEST`, or `ALGORITHM:URL` of a list of digests. A file that matches is not downloaded again.
        checksum: String = default(""),
        /// Seconds of silence after which to give up.
        timeout: u32 = default("10"),
        /// Keep the old content in a file beside it, with the time in its name.
        backup: bool = default("false"),
        /// The folder in which the download waits, instead of the usual temporary one.
        tmp_dest: Option<HostPath>,
        client: Client,
        attributes: Attributes,
    }
}

enum Answer {
    /// The file has the right checksum, so nothing was asked.
    Verified,
    Unreachable(Error),
    /// Any response that brings no content.
    Bare(Response),
    Content {
        response: Response,
        source: Source,
        md5: Option<String>,
        mismatch: Option<String>,
    },
}

struct Observed {
    file: ManagedFile,
    answer: Answer,
    elapsed: u64,
}

/// The task, with a place for its download that outlives the decision.
struct Download<'a>(&'a GetUrl, &'a Spool<'a>);

impl Action for GetUrl {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let spool = Spool::new(call, HostPath::expand_optional(self.tmp_dest.as_ref(), call).await?);
        let result = converge(&Download(&self, &spool), call).await;
        spool.close(result).await
    }
}

impl Resource for Download<'_> {
    type Observed = Observed;
    type Plan = FilePlan;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        self.0.observe(context, self.1).await
    }

    fn decide(&self, observed: Observed) -> Result<Decision<FilePlan>> {
        Ok(self.0.decide(observed))
    }

    fn edited_files(&self, plan: &FilePlan) -> Vec<String> {
        plan.edited_files()
    }

    async fn apply(&self, plan: FilePlan, call: &Call, outcome: &mut Outcome) -> Result<()> {
        plan.apply(call).await?.record(outcome);
        Ok(())
    }
}

impl GetUrl {
    async fn observe(&self, context: &Context, spool: &Spool<'_>) -> Result<Observed> {
        let host = &context.observer;
        let mut request = Request::get(&self.url, self.timeout)?;
        let dest = self.dest.expand(context).await?;
        if dest.is_empty() {
            return Err(Error::failed("dest is required"));
        }
        let options = FileOptions { backup: self.backup, ..self.attributes.clone().into() };
        let expected = self.expected_digest(context, paths::file_name(request.url.path())).await?;
        let present =
            OptionFuture::from(expected.as_ref().map(|(algorithm, _)| host.hash(&dest, *algorithm)));
        let (mut file, present, ()) = try_join!(
            ManagedFile::hash(context, &dest, AtLink::Replace, &options),
            present.map(Option::transpose),
            self.check_tmp_dest(context),
        )?;
        match (&expected, &file.stat) {
            (Some((_, digest)), _) if !self.client.force && present.flatten().as_ref() == Some(digest) => {
                return Ok(Observed { file, answer: Answer::Verified, elapsed: 0 });
            }
            (None, Some(stat)) if stat.is_file() => request.unless_older_than(stat.mtime)?,
            _ => {}
        }
        if context.check_mode {
            request.method = Method::HEAD;
        }
        let is_complete = !context.check_mode || request.url.scheme() == "file";

        context.report_progress(format!("downloading {}", http::without_login(&self.url)));
        let started = Instant::now();
        let (response, content) = match spool.receive(&self.client, request).await {
            Ok(received) => received,
            Err(error) if error.kind() == ErrorKind::Unreachable => return Err(error),
            Err(error) => {
                return Ok(Observed {
                    file,
                    answer: Answer::Unreachable(error),
                    elapsed: started.elapsed().as_secs(),
                });
            }
        };
        let elapsed = started.elapsed().as_secs();
        if response.status == StatusCode::OK && file.is_directory() {
            file = ManagedFile::hash(
                context,
                &paths::join(&dest, &response.file_name()),
                AtLink::Replace,
                &options,
            )
            .await?;
        }
        if response.status != StatusCode::OK || !is_complete {
            return Ok(Observed { file, answer: Answer::Bare(response), elapsed });
        }
        let source = Source::of(context, content).await?;
        let mut mismatch = None;
        if let Some((algorithm, digest)) = expected {
            let actual = source.digest(context, algorithm).await?.filter(|actual| *actual != digest);
            mismatch = actual.map(|actual| {
                format!("The checksum for {} did not match {digest}; it was {actual}.", file.path)
            });
        }
        let md5 = source.digest(context, Algorithm::Md5).await?;
        Ok(Observed { file, answer: Answer::Content { response, source, md5, mismatch }, elapsed })
    }

    fn decide(&self, Observed { file, answer, elapsed }: Observed) -> Decision<FilePlan> {
        let mut fields =
            map! { "url" => http::without_login(&self.url), "dest" => &file.path, "elapsed" => elapsed };
        fields.extend(file.describe());
        let Decision { outcome, plan } = match answer {
            Answer::Verified => {
                let decision = file.decide(None);
                let also = if decision.plan.is_some() { " but file attributes changed" } else { "" };
                let message = format!("file already exists{also}");
                fields.extend(
                    map! { "msg" => message, "checksum_src" => Value::Null, "checksum_dest" => Value::Null },
                );
                decision
            }
            Answer::Unreachable(error) => {
                Decision::keep(Outcome::failure(format!("Request failed: {error}")))
            }
            Answer::Bare(Response { status, message, .. }) => {
                fields.extend(
                    map! { "status_code" => status.as_u16(), "checksum_dest" => file.checksum.as_ref() },
                );
                let (message_field, decision) = match status {
                    StatusCode::NOT_MODIFIED if file.exists() => ("msg", Decision::keep(Outcome::ok())),
                    StatusCode::OK => ("msg", Decision::keep(Outcome::changed())),
                    _ => ("response", Decision::keep(Outcome::failure("Request failed"))),
                };
                fields.insert(message_field, message);
                decision
            }
            Answer::Content { response, source, md5, mismatch } => {
                fields.extend(
                    map! { "checksum_src" => &source.checksum, "checksum_dest" => file.checksum.as_ref() },
                );
                match mismatch {
                    Some(message) => Decision::keep(Outcome::failure(message)),
                    None => {
                        fields.extend(
                            map! { "msg" => response.message, "status_code" => (!self.url.starts_with("file:")).then_some(200), "md5sum" => md5 },
                        );
                        file.decide_copy(&source)
                    }
                }
            }
        };
        Decision { outcome: outcome.with_fields(fields), plan }
    }

    async fn check_tmp_dest(&self, context: &Context) -> Result<()> {
        let Some(folder) = HostPath::expand_optional(self.tmp_dest.as_ref(), context).await? else {
            return Ok(());
        };
        match context.observer.stat(&folder, Links::Follow).await? {
            Some(stat) if stat.is_dir() => Ok(()),
            _ => Err(Error::failed(format!("tmp_dest {folder} is not a directory"))),
        }
    }

    async fn expected_digest(
        &self,
        context: &Context,
        file_name: &str,
    ) -> Result<Option<(Algorithm, String)>> {
        if self.checksum.is_empty() {
            return Ok(None);
        }
        let parts = self
            .checksum
            .split_once(':')
            .and_then(|(name, rest)| Some((Algorithm::parse(&name.to_lowercase())?, rest.trim())));
        let (algorithm, digest) = parts.ok_or_else(|| {
            Error::failed("checksum must be ALGORITHM:DIGEST or ALGORITHM:URL")
                .with_hint("the algorithms are md5, sha1, sha224, sha256, sha384 and sha512")
        })?;
        let mut digest = digest.to_owned();
        if digest.contains(":/") {
            let mut list = Memory::default();
            self.client.download(&context.observer, Request::get(&digest, self.timeout)?, &mut list).await?;
            digest = listed_digest(&String::from_utf8_lossy(&list.0), file_name)
                .map(str::to_owned)
                .ok_or_else(|| {
                    Error::failed(format!(
                        "Unable to find a checksum for file '{file_name}' in '{}'",
                        http::without_login(&digest)
                    ))
                })?;
        }
        digest.retain(char::is_alphanumeric);
        if digest.is_empty() || !digest.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::failed("the checksum is not hexadecimal"));
        }
        Ok(Some((algorithm, digest.to_lowercase())))
    }
}

/// Reads a lone digest, the lines of `sha256sum`, or those of BSD's `sha256`.
fn listed_digest<'a>(list: &'a str, file_name: &str) -> Option<&'a str> {
    if let [lone] = list.split_whitespace().collect::<Vec<_>>()[..] {
        return Some(lone);
    }
    list.lines().find_map(|line| {
        let bsd = line
            .rsplit_once('=')
            .and_then(|(left, digest)| Some((digest, left.split_once('(')?.1.trim_end().strip_suffix(')')?)));
        let (digest, name) = bsd.or_else(|| line.split_once(char::is_whitespace))?;
        let name = name.trim().trim_start_matches('*');
        (name.strip_prefix("./").unwrap_or(name) == file_name).then_some(digest.trim())
    })
}

#[cfg(test)]
mod tests {
    use super::listed_digest;

    #[test]
    fn finds_a_files_digest_in_each_form() {
        for list in
            ["ab\n", "00  other\nab  tool\n", "ab *./tool\r\n", "SHA256 (other) = 00\nSHA256 (tool) = ab\n"]
        {
            assert_eq!(listed_digest(list, "tool"), Some("ab"), "{list}");
        }
        assert_eq!(listed_digest("ab  tool.sig\n", "tool"), None);
    }
}
