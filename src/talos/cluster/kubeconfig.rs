//! Puts a cluster's admin credentials into a kubeconfig, and leaves everything else in it alone.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::CertifiedKey;

use crate::error::{Error, Result};
use crate::value::{Map, Value, map};
use crate::yaml;

const RENEWAL_MARGIN_SECONDS: i64 = 30 * 24 * 3600;
const AUTHORITY: &str = "certificate-authority-data";

/// The one context of a kubeconfig that a node has issued.
pub struct Admin {
    pub context: String,
    pub server: String,
    cluster_name: String,
    authority: Value,
    user: Value,
}

impl Admin {
    pub fn parse(text: &str) -> Result<Self> {
        let file = yaml::data(text, "the node's kubeconfig")?;
        let read = || {
            let context = file.get("current-context")?.as_str()?;
            let references = entry(&file, "context", context)?;
            let cluster_name = references.get("cluster")?.as_str()?;
            let cluster = entry(&file, "cluster", cluster_name)?;
            Some(Self {
                context: context.to_owned(),
                server: cluster.get("server")?.as_str()?.to_owned(),
                cluster_name: cluster_name.to_owned(),
                authority: cluster.get(AUTHORITY)?.clone(),
                user: entry(&file, "user", references.get("user")?.as_str()?)?.clone(),
            })
        };
        read().ok_or_else(|| Error::failed("the node's kubeconfig has no usable context"))
    }

    pub fn key(&self) -> Option<&str> {
        self.user.get("client-key-data")?.as_str()
    }

    /// `file` with this context in it, or None if the one that it holds is still good.
    pub fn merge_into(&self, file: &Value, now: Timestamp) -> Result<Option<Value>> {
        let mut file = match file {
            Value::Null => map! { "apiVersion" => "v1", "kind" => "Config" }.into(),
            Value::Map(_) if is_kubeconfig(file) => file.clone(),
            _ => {
                return Err(
                    Error::failed("it is not a kubeconfig").with_hint("move it away, or choose another path")
                );
            }
        };
        let context = entry(&file, "context", &self.context).and_then(Value::as_map).cloned();
        let referenced = |kind| entry(&file, kind, context.as_ref()?.get(kind)?.as_str()?);
        let old_cluster =
            referenced("cluster").filter(|cluster| cluster.get(AUTHORITY) == Some(&self.authority));
        let has_server =
            old_cluster.and_then(|cluster| cluster.get("server")?.as_str()) == Some(&self.server);
        let has_user = referenced("user").is_some_and(|user| self.accepts(user, now) == Some(true));
        if has_server && has_user {
            return Ok(None);
        }

        // Settings such as `proxy-url` and `namespace` are the user's own.
        let mut cluster = old_cluster.and_then(Value::as_map).cloned().unwrap_or_default();
        cluster.extend(map! { "server" => &self.server, AUTHORITY => &self.authority });
        let mut context = context.unwrap_or_default();
        for (kind, is_good, preferred_name, content) in [
            ("cluster", has_server, &self.cluster_name, cluster.into()),
            ("user", has_user, &self.context, self.user.clone()),
        ] {
            if !is_good {
                let name = self.free_name(&file, kind, preferred_name);
                put(&mut file, kind, &name, content);
                context.insert(kind, name);
            }
        }
        put(&mut file, "context", &self.context, context.into());
        if let Some(top) =
            file.as_map_mut().filter(|top| !top.get("current-context").is_some_and(Value::is_truthy))
        {
            top.insert("current-context", &self.context);
        }
        Ok(Some(file))
    }

    /// The name of an entry that may be written: this context's own unless another shares it, or a new one.
    fn free_name(&self, file: &Value, kind: &str, preferred: &str) -> String {
        let is_shared = |name: &str| {
            let mut others = entries(file, "context").iter().filter(|other| !is_named(other, &self.context));
            others.any(|other| other.path(&["context", kind]).and_then(Value::as_str) == Some(name))
        };
        let own = entry(file, "context", &self.context).and_then(|context| context.get(kind)?.as_str());
        if let Some(own) = own.filter(|own| !is_shared(own)) {
            return own.to_owned();
        }
        let mut names =
            [preferred.to_owned()].into_iter().chain((1_u32..).map(|number| format!("{preferred}-{number}")));
        names.find(|name| entry(file, kind, name).is_none() && !is_shared(name)).unwrap_or_default()
    }

    /// Whether `user` holds a key, and a certificate for it from this cluster's CA that is not about to expire.
    fn accepts(&self, user: &Value, now: Timestamp) -> Option<bool> {
        let (authority, certificate) = (der(&self.authority)?, der(user.get("client-certificate-data")?)?);
        let (_, authority) = x509_parser::parse_x509_certificate(&authority).ok()?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate).ok()?;
        let (start, end) =
            (parsed.validity().not_before.timestamp(), parsed.validity().not_after.timestamp());
        let key = PrivateKeyDer::try_from(der(user.get("client-key-data")?)?).ok()?;
        let provider = crate::tls::provider();
        Some(
            end - now.as_second() > RENEWAL_MARGIN_SECONDS.min((end - start) / 3)
                && parsed.verify_signature(Some(authority.public_key())).is_ok()
                && CertifiedKey::from_der(vec![certificate.clone().into()], key, &provider).is_ok(),
        )
    }
}

/// The certificates that a context holds, its user's and its cluster's, as base64 of PEM.
pub fn certificates(file: &Value, context: Option<&str>) -> [Option<String>; 2] {
    let context = context.filter(|name| !name.is_empty()).or_else(|| file.get("current-context")?.as_str());
    [("user", "client-certificate-data"), ("cluster", AUTHORITY)].map(|(kind, field)| {
        let name = entry(file, "context", context?)?.get(kind)?.as_str()?;
        Some(entry(file, kind, name)?.get(field)?.as_str()?.to_owned())
    })
}

fn der(encoded: &Value) -> Option<Vec<u8>> {
    Some(pem::parse(BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok()?.into_contents())
}

fn is_kubeconfig(file: &Value) -> bool {
    let lists = ["clusters", "users", "contexts"].map(|list| file.get(list));
    let is_config =
        file.get("kind").map_or(lists.iter().any(Option::is_some), |kind| kind.as_str() == Some("Config"));
    is_config && lists.into_iter().flatten().all(|list| list.is_null() || list.as_list().is_some())
}

/// `kind` is `cluster`, `user` or `context`.
fn entries<'a>(file: &'a Value, kind: &str) -> &'a [Value] {
    file.get(&format!("{kind}s")).and_then(Value::as_list).unwrap_or_default()
}

fn is_named(entry: &Value, name: &str) -> bool {
    entry.get("name").and_then(Value::as_str) == Some(name)
}

fn entry<'a>(file: &'a Value, kind: &str, name: &str) -> Option<&'a Value> {
    entries(file, kind).iter().find(|entry| is_named(entry, name))?.get(kind)
}

fn put(file: &mut Value, kind: &str, name: &str, content: Value) {
    let mut list = entries(file, kind).to_vec();
    let new = Value::from(Map::from_iter([("name", name.into()), (kind, content)]));
    match list.iter_mut().find(|entry| is_named(entry, name)) {
        Some(old) => *old = new,
        None => list.push(new),
    }
    if let Some(top) = file.as_map_mut() {
        top.insert(format!("{kind}s"), list);
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use rcgen::{CertificateParams, CertifiedIssuer, KeyPair};

    use super::*;

    fn issue() -> Admin {
        let authority =
            CertifiedIssuer::self_signed(CertificateParams::default(), KeyPair::generate().unwrap()).unwrap();
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::default());
        (params.not_before, params.not_after) =
            (rcgen::date_time_ymd(2030, 1, 1), rcgen::date_time_ymd(2031, 1, 1));
        let certificate = params.signed_by(&key, &authority).unwrap();
        let [ca, crt, key] =
            [authority.pem(), certificate.pem(), key.serialize_pem()].map(|pem| BASE64_STANDARD.encode(pem));
        Admin {
            context: "admin@lab".to_owned(),
            server: "https://192.0.2.1:6443".to_owned(),
            cluster_name: "lab".to_owned(),
            authority: ca.into(),
            user: map! { "client-certificate-data" => crt, "client-key-data" => key }.into(),
        }
    }

    fn day(number: i64) -> Timestamp {
        "2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * number)
    }

    fn merged(admin: &Admin, file: &Value) -> Value {
        admin.merge_into(file, day(1)).unwrap().unwrap()
    }

    #[test]
    fn rewrites_only_what_has_gone_bad() {
        let admin = issue();
        let file = merged(&admin, &Value::Null);
        assert_eq!(admin.merge_into(&file, day(300)).unwrap(), None);
        assert!(admin.merge_into(&file, day(340)).unwrap().is_some());

        let mut wrong_key = file.clone();
        let mut user = admin.user.clone();
        user.as_map_mut().unwrap().insert("client-key-data", issue().key());
        put(&mut wrong_key, "user", "admin@lab", user);
        assert_eq!(merged(&admin, &wrong_key), file);

        let rebuilt = issue();
        assert_eq!(merged(&rebuilt, &file), merged(&rebuilt, &Value::Null));
    }

    #[test]
    fn never_overwrites_what_another_context_uses() {
        let text = "{kind: Config, current-context: work, clusters: [{name: lab, cluster: {server: elsewhere}}], \
                    contexts: [{name: work, context: {cluster: lab}}, \
                               {name: admin@lab, context: {cluster: lab, namespace: mine}}]}";
        let file = merged(&issue(), &yaml::data(text, "test").unwrap());
        assert_eq!(entry(&file, "cluster", "lab"), Some(&map! { "server" => "elsewhere" }.into()));
        let context = map! { "cluster" => "lab-1", "namespace" => "mine", "user" => "admin@lab" };
        assert_eq!(entry(&file, "context", "admin@lab"), Some(&context.into()));
        assert_eq!(file.get("current-context"), Some(&"work".into()));
    }

    #[test]
    fn refuses_other_files() {
        for text in ["some text", "{kind: Secret}", "{hosts: all}", "{kind: Config, users: 3}"] {
            assert!(issue().merge_into(&yaml::data(text, "test").unwrap(), day(1)).is_err(), "{text}");
        }
    }
}
