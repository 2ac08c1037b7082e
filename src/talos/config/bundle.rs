//! The secrets bundle: the keys and tokens that make a cluster the one it is.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use rand::RngExt;

use super::dialect::{self, Fields, Raw};
use super::environment::Environment;
use super::machine::{mask_record, normalize};
use super::pki::{self, Key, Pair};
use super::schema::{self, Decoder, Unknown};
use super::setting;
use crate::error::{Context, Error, Result, Source};
use crate::secrets::Masker;
use crate::secrets::masker;
use crate::value::{Map, Value, map};

const AUTHORITIES: [&str; 4] = ["certs.etcd", "certs.k8s", "certs.k8saggregator", "certs.os"];
const TOKENS: [&str; 4] = ["cluster.id", "cluster.secret", "secrets.bootstraptoken", "trustdinfo.token"];
const SERVICE_ACCOUNT_KEY: &str = "certs.k8sserviceaccount.key";
const SECRETBOX: &str = "secrets.secretboxencryptionsecret";
const AESCBC: &str = "secrets.aescbcencryptionsecret";

pub struct Bundle(Value);

impl Bundle {
    /// Each part of a bundle, and its place in a control plane's config.
    pub(super) const PLACES: [(&str, &str); 11] = [
        ("cluster.id", "cluster.id"),
        ("cluster.secret", "cluster.secret"),
        ("secrets.bootstraptoken", "cluster.token"),
        (AESCBC, "cluster.aescbcEncryptionSecret"),
        (SECRETBOX, "cluster.secretboxEncryptionSecret"),
        ("trustdinfo.token", "machine.token"),
        ("certs.etcd", "cluster.etcd.ca"),
        ("certs.k8s", "cluster.ca"),
        ("certs.k8saggregator", "cluster.aggregatorCA"),
        ("certs.k8sserviceaccount", "cluster.serviceAccount"),
        ("certs.os", "machine.ca"),
    ];

    /// talhelper's names for the file. The last that exists counts.
    pub fn usual_files(folder: &Path) -> [PathBuf; 4] {
        ["talsecret.yaml", "talsecret.sops.yaml", "talsecret.yml", "talsecret.sops.yml"]
            .map(|name| folder.join(name))
    }

    /// The secrets of a new cluster. The RSA key takes a second or more.
    pub fn generate() -> Result<Self> {
        let mut bundle = Value::default();
        bundle.set("cluster.id", BASE64_URL_SAFE.encode(rand::random::<[u8; 32]>()));
        for field in ["cluster.secret", SECRETBOX] {
            bundle.set(field, BASE64_STANDARD.encode(rand::random::<[u8; 32]>()));
        }
        for field in ["secrets.bootstraptoken", "trustdinfo.token"] {
            bundle.set(field, format!("{}.{}", random_word(6), random_word(16)));
        }
        for (field, organization, key) in [
            ("certs.etcd", Some("etcd"), Key::p256()?),
            ("certs.k8s", Some("kubernetes"), Key::p256()?),
            ("certs.k8saggregator", None, Key::p256()?),
            ("certs.os", Some("talos"), Key::ed25519()?),
        ] {
            let Pair { crt, key } = pki::authority(organization, key)?;
            bundle.set(field, map! { "crt" => crt, "key" => key });
        }
        bundle.set(SERVICE_ACCOUNT_KEY, pki::service_account_key()?);
        Ok(Self(bundle))
    }

    /// Stands in where configs are only checked. Nothing rendered from it may be written.
    pub fn placeholder() -> Self {
        const FILLER: &str = "a stand-in for a 32-byte secret.";
        let word = BASE64_STANDARD.encode(FILLER);
        let file = BASE64_STANDARD.encode(pem::encode(&pem::Pem::new("PLACEHOLDER", FILLER)));
        let mut bundle = Value::default();
        TOKENS.iter().chain(&[SECRETBOX]).for_each(|field| bundle.set(field, &word));
        bundle.set(SERVICE_ACCOUNT_KEY, &file);
        AUTHORITIES.iter().for_each(|field| bundle.set(field, map! { "crt" => &file, "key" => &file }));
        Self(bundle)
    }

    pub fn load(path: &Path, environment: &Environment) -> Result<Self> {
        let read = |documents: &mut [Raw]| {
            let [raw] = documents else {
                return Err(Error::parse("it must hold exactly one YAML document").with_hint(
                    "restore it from a backup; if it is empty and no cluster exists yet, delete it",
                ));
            };
            environment.substitute_yaml(raw)?;
            let fields = Decoder::new(u32::MAX, Unknown::Refuse).record(raw, schema::record("Bundle"), "")?;
            Self(fields.into()).checked()
        };
        let mut documents = dialect::parse(&environment.read(path)?.text, &Source::secret(path))?;
        let bundle = read(&mut documents)
            .with_context(|| format!("{} is not a usable secrets bundle", path.display()))?;
        bundle.mask(masker());
        Ok(bundle)
    }

    /// Recovers the bundle from the config of one of its control planes.
    pub fn from_machine_config(text: &str, name: &str) -> Result<Self> {
        let main = setting::gathered(&normalize(text, name)?);
        let mut bundle = Value::default();
        for (in_bundle, in_config) in Self::PLACES {
            bundle.set(in_bundle, main.at(in_config));
        }
        Self(bundle).checked().with_context(|| format!("{name} is not a control plane's config"))
    }

    fn checked(self) -> Result<Self> {
        let missing = |field: &str| Error::parse(format!("{field} is missing"));
        let encryption = if self.0.flag(AESCBC) { AESCBC } else { SECRETBOX };
        if let Some(field) = TOKENS.into_iter().chain([encryption]).find(|field| !self.0.flag(field)) {
            return Err(missing(field));
        }
        let der = |field: &str| match self.0.text(field) {
            "" => Err(missing(field)),
            text => {
                pki::first_block(text).map_err(|error| error.context(field).at(self.at(field).position()))
            }
        };
        der(SERVICE_ACCOUNT_KEY)?;
        for authority in AUTHORITIES {
            let (certificate, key) = (der(&format!("{authority}.crt"))?, der(&format!("{authority}.key"))?);
            if pki::key_matches(&pki::certificate(&certificate).context(authority)?, &key) == Some(false) {
                return Err(Error::parse(format!("{authority}.key does not belong to {authority}.crt")));
            }
        }
        Ok(self)
    }

    pub fn mask(&self, masker: &Masker) {
        mask_record(masker, &self.0, "Bundle");
    }

    pub fn to_yaml(&self) -> String {
        dialect::emit(
            &schema::encode(self.0.as_map().unwrap_or(&Map::new()), schema::record("Bundle")).into(),
            4,
        )
    }

    pub(super) fn at(&self, path: &str) -> &Value {
        self.0.at(path)
    }

    /// The certificate of the Kubernetes CA, as PEM.
    pub fn kubernetes_authority(&self) -> Option<String> {
        pki::pem_text(self.0.text("certs.k8s.crt"))
    }

    pub(super) fn talos_authority(&self) -> Pair {
        Pair { crt: self.0.text("certs.os.crt").to_owned(), key: self.0.text("certs.os.key").to_owned() }
    }
}

fn random_word(length: usize) -> String {
    let mut random = rand::rng();
    (0..length).filter_map(|_| char::from_digit(random.random_range(0..36), 36)).collect()
}
