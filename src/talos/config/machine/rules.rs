//! What Talos requires of the documents that came with 1.14.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ipnet::IpNet;

use super::validate::{check_labels, check_taints, require};
use crate::error::Result;
use crate::talos::config::addresses::prefix;
use crate::talos::config::dialect::Fields;
use crate::value::Value;

pub const REQUIRED: &[(&str, &[&str])] = &[
    ("BGPInstanceConfig", &["localASN"]),
    ("ContainerConfig", &["image"]),
    ("DiscoveryIdentityConfig", &["clusterID", "clusterSecret"]),
    ("DiscoveryServiceConfig", &["endpoint"]),
    ("HTTPProbeConfig", &["url"]),
    ("KubeAPIServerConfig", &["image"]),
    ("KubeAggregatorCAConfig", &["issuingCA"]),
    ("KubeAuthorizerConfig", &["type"]),
    ("KubeClusterConfig", &["clusterName", "endpoint"]),
    ("KubeEtcdEncryptionConfig", &["config"]),
    ("KubeExternalManifestConfig", &["url"]),
    ("KubeFlannelCNIConfig", &["backendType"]),
    ("KubeNetworkConfig", &["podSubnets", "serviceSubnets"]),
    ("KubePrismConfig", &["port"]),
    ("KubeServiceAccountConfig", &["issuer.privateKey", "issuer.issuerURL"]),
    ("KubeStaticPodConfig", &["pod"]),
    ("KubeletConfig", &["image"]),
    ("LVMLogicalVolumeConfig", &["provisioning.volumeGroup", "provisioning.maxSize"]),
    ("LVMVolumeGroupConfig", &["provisioning.volumeSelector.match"]),
    ("RAIDArrayConfig", &["provisioning.volumeSelector.match"]),
    ("UnattendedInstallConfig", &["provisioning.diskSelector.match"]),
    ("VethConfig", &["peer.name"]),
];

/// How the API server's flags start that other documents have taken over.
const TAKEN_FLAGS: [(&str, &str); 6] = [
    ("anonymous-auth", "KubeAuthenticationConfig"),
    ("authentication-config", "KubeAuthenticationConfig"),
    ("oidc-", "KubeAuthenticationConfig"),
    ("authorization-config", "KubeAuthorizerConfig"),
    ("authorization-mode", "KubeAuthorizerConfig"),
    ("authorization-webhook-", "KubeAuthorizerConfig"),
];

/// The entries of /etc that are Talos's own.
const MANAGED_FILES: &str = "apparmor apparmor.d ca-certificates cni cri extensions.yaml hosts iscsi kubernetes \
                             localtime lvm machine-id nvme os-release pki resolv.conf selinux ssl xattr.conf";

pub fn check(kind: &str, body: &Value) -> Result<()> {
    let name = body.text("name");
    let resources =
        ["resources.requests", "resources.limits"].into_iter().flat_map(|part| keys(body.at(part)));
    for resource in resources {
        require(
            ["cpu", "memory"].contains(&resource),
            body,
            format!("{resource} is neither cpu nor memory"),
        )?;
    }
    match kind {
        "DiscoveryIdentityConfig" => {
            let secret = BASE64_STANDARD.decode(body.text("clusterSecret")).unwrap_or_default();
            require(secret.len() == 32, body, "clusterSecret must be 32 bytes in base64")
        }
        "DiscoveryServiceConfig" => check_scheme(body, "endpoint", &["https", "http", "grpc"]),
        "KubeExternalManifestConfig" => {
            check_dns_name(body).and(check_scheme(body, "url", &["https", "http"]))
        }
        "HTTPProbeConfig" => check_scheme(body, "url", &["https", "http"]),
        "KubeInlineManifestConfig" | "KubeStaticPodConfig" => check_dns_name(body),
        "KubeAPIServerCAConfig" | "KubeAggregatorCAConfig" => {
            let pair = body.get("issuingCA").into_iter().flat_map(|pair| [pair.at("cert"), pair.at("key")]);
            pair.chain(body.items("acceptedCAs")).try_for_each(check_pem)
        }
        "KubeServiceAccountConfig" => check_pem(body.at("issuer.privateKey")),
        "KubeAPIServerConfig" => keys(body.at("extraArgs")).try_for_each(|flag| {
            let Some((_, owner)) = TAKEN_FLAGS.iter().find(|(start, _)| flag.starts_with(start)) else {
                return Ok(());
            };
            require(false, body.at("extraArgs").at(flag), format!("the flag {flag} is not allowed"))
                .map_err(|error| error.with_hint(format!("set it up in a {owner}")))
        }),
        "KubeControllerManagerConfig" | "KubeSchedulerConfig" | "KubeProxyConfig" => require(
            body.flag("image") || body.at("enabled").as_bool() == Some(false),
            body,
            "image is required",
        ),
        "KubeAuthorizerConfig" => {
            require(body.text("type") != "Webhook" || body.flag("webhook"), body, "webhook is required")
        }
        "KubeNetworkConfig" => check_subnets(body),
        "KubeNodeConfig" => {
            for subnet in body.items("nodeIP.validSubnets") {
                let is_valid =
                    subnet.as_str().and_then(|text| prefix(text.trim_start_matches('!'))).is_some();
                require(is_valid, subnet, "this is not an IP address or prefix")?;
            }
            check_labels(body.at("labels")).and(check_taints(body.at("taints")))
        }
        "ResolverConfig" => check_resolver(body),
        "EtcFileConfig" => {
            let is_inside = !name.starts_with(['/', '.']) && name.split('/').all(|part| part != "..");
            require(is_inside, body, "the name must be a path below /etc, without /etc")?;
            let is_managed = MANAGED_FILES.split_whitespace().any(|own| name.split('/').next() == Some(own));
            require(!is_managed, body, "Talos manages this file itself")
        }
        "CRICustomizationConfig" => {
            require(name != "customization", body, "Talos keeps this name for itself")
        }
        "RAIDArrayConfig" => require(body.text("level") == "raid1", body, "level must be raid1"),
        "VethConfig" => {
            let peer = body.text("peer.name");
            require(
                name != peer && name.len().max(peer.len()) <= 15,
                body,
                "its ends need two names of up to 15 bytes",
            )
        }
        "BGPInstanceConfig" => body.items("neighbors").iter().try_for_each(|neighbor| {
            require(
                neighbor.flag("address") != neighbor.flag("link"),
                neighbor,
                "a neighbor needs either address or link",
            )
        }),
        "ContainerConfig" => body.items("environment").iter().try_for_each(|entry| {
            require(
                entry.as_str().is_some_and(|text| text.contains('=')),
                body,
                "environment takes NAME=value",
            )
        }),
        _ => Ok(()),
    }
}

fn keys(map: &Value) -> impl Iterator<Item = &str> {
    map.as_map().into_iter().flat_map(|map| map.keys()).filter_map(Value::as_str)
}

fn check_scheme(body: &Value, field: &str, schemes: &[&str]) -> Result<()> {
    let is_known = body.text(field).split_once("://").is_some_and(|(scheme, _)| schemes.contains(&scheme));
    require(is_known, body.at(field), format!("the scheme of {field} must be one of {}", schemes.join(", ")))
}

fn check_dns_name(body: &Value) -> Result<()> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.replace('-', "").chars().all(is_plain)
    };
    require(
        body.text("name").split('.').all(is_label),
        body,
        "the name must be lower-case letters, digits, - and .",
    )
}

/// Without a position, since an error would show the line of a key.
fn check_pem(text: &Value) -> Result<()> {
    let is_pem = pem::parse(text.as_str().unwrap_or_default()).is_ok();
    require(is_pem, &Value::Null, "its certificates and keys must be PEM, without base64 around it")
}

fn check_subnets(network: &Value) -> Result<()> {
    for field in ["podSubnets", "serviceSubnets"] {
        let mut families = Vec::new();
        for written in network.items(field) {
            let subnet = written.as_str().and_then(|text| text.parse::<IpNet>().ok()).unwrap_or_default();
            let (length, most) = (i64::from(subnet.prefix_len()), i64::from(subnet.max_prefix_len()));
            let (setting, usual) =
                if most == 32 { ("nodeCIDRMaskSizeIPv4", 24) } else { ("nodeCIDRMaskSizeIPv6", 64) };
            let per_node = network.at(setting).as_i64().filter(|size| *size != 0).unwrap_or(usual);
            require(per_node <= most, network, format!("{setting} must be at most {most}"))?;
            let (widest, narrowest) = match field {
                "podSubnets" => (per_node - 16, per_node.min(most - 4)),
                _ => (most - 20, most - 4),
            };
            require(
                subnet == subnet.trunc(),
                written,
                format!("{subnet} in {field} is not a network's address"),
            )?;
            let message = format!("{subnet} in {field} must be from /{widest} to /{narrowest}");
            require((widest..=narrowest).contains(&length), written, message)?;
            require(
                !families.contains(&most),
                written,
                format!("{field} takes one subnet of each IP version"),
            )?;
            families.push(most);
        }
    }
    let is_paired = network.items("podSubnets").len() == network.items("serviceSubnets").len();
    require(is_paired, network, "there must be as many podSubnets as serviceSubnets")
}

fn check_resolver(resolver: &Value) -> Result<()> {
    for field in ["hostDNS.forwardKubeDNSToHost", "hostDNS.resolveMemberNames"] {
        let is_served = !resolver.flag(field) || resolver.flag("hostDNS.enabled");
        require(is_served, resolver, format!("{field} must be false unless hostDNS is enabled"))?;
    }
    resolver.items("nameservers").iter().try_for_each(|server| {
        let is_whole = server.flag("protocol") == server.flag("tlsServerName");
        require(is_whole, server, "DoT and DoH need a tlsServerName, and Do53 takes none")
    })
}
