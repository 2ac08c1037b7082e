//! `rplay.proxmox.iso`

use reqwest::Method;

use super::api::Api;
use crate::error::{Error, Result};
use crate::modules::arguments::Nested;
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments};
use crate::proxmox::{Client, segment};

pub const MODULE: Module = Module::resource::<Iso>(
    "rplay.proxmox.iso",
    "Have a Proxmox node download an ISO, unless it has the file",
    Place::Controller,
);

arguments! {
    struct Iso {
        /// How to reach the API.
        api: Nested<Api>,
        /// The node that downloads.
        node: String,
        /// A storage that holds ISOs.
        storage: String = default("local"),
        /// Where to download from.
        url: String,
        /// The name on the storage, ending in .iso.
        filename: String,
        /// `ALGORITHM:HEX`, such as `sha256:9f86...`. The node verifies the download against it.
        checksum: Option<String>,
    }
}

impl Iso {
    fn volume(&self) -> String {
        format!("{}:iso/{}", self.storage, self.filename)
    }

    fn checksum(&self) -> Result<Option<(&str, &str)>> {
        let Some(text) = self.checksum.as_deref().filter(|text| !text.is_empty()) else { return Ok(None) };
        let parts =
            text.split_once(':').filter(|(_, digits)| hex::decode(digits).is_ok_and(|it| !it.is_empty()));
        parts.map(Some).ok_or_else(|| Error::failed("the checksum must look like sha256:HEX"))
    }
}

impl Resource for Iso {
    type Observed = (Client, bool);
    type Plan = Client;

    async fn observe(&self, context: &Context) -> Result<(Client, bool)> {
        self.checksum()?;
        let client = self.api.connect(context).await?;
        let is_present = client.has_iso(&self.node, &self.volume()).await?;
        Ok((client, is_present))
    }

    fn decide(&self, (client, is_present): (Client, bool)) -> Result<Decision<Client>> {
        let outcome = Outcome::ok().with("volume", self.volume());
        Ok(if is_present { Decision::keep(outcome) } else { Decision::change(client, outcome) })
    }

    async fn apply(&self, client: Client, call: &Call, _: &mut Outcome) -> Result<()> {
        let mut form =
            vec![("content", "iso"), ("url", self.url.as_str()), ("filename", self.filename.as_str())];
        if let Some((algorithm, digits)) = self.checksum()? {
            form.extend([("checksum-algorithm", algorithm), ("checksum", digits)]);
        }
        call.report_progress(format!("{} is downloading {}", self.node, self.filename));
        let path = format!("/nodes/{}/storage/{}/download-url", segment(&self.node), segment(&self.storage));
        let download = client.change(Method::POST, &path, &form).await;
        download.map_err(|error| error.context(format!("cannot download {} to {}", self.filename, self.node)))
    }
}
