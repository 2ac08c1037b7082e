//! What rplay generates equals what talosctl generates.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::RPLAY;

const EMPTY_SCHEMATIC: &str = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba";

/// talosctl's configs for the nodes of [`talconfig`], which must keep their automatic hostnames.
#[track_caller]
fn assert_equal_to_talosctl(project: &Project, minor: u32, options: &[&str]) {
    let command = format!(
        "gen config lab https://127.201.0.10:6443 --with-secrets talsecret.yaml --talos-version v1.{minor} \
         --kubernetes-version 1.32.4 --with-docs=false --with-examples=false --output expected \
         --install-image factory.talos.dev/metal-installer/{EMPTY_SCHEMATIC}:v1.{minor}.2"
    );
    talosctl(project, &[&command.split_whitespace().collect::<Vec<_>>(), options].concat()).succeeds();
    for (ours, theirs) in [(CONTROL_PLANE, "expected/controlplane.yaml"), (WORKER, "expected/worker.yaml")] {
        assert_eq!(documents(&project.read(ours)), documents(&project.read(theirs)), "{ours} for 1.{minor}");
        assert_valid(project, ours);
    }
}

fn unnamed_nodes(minor: u32, rest: &str) -> String {
    talconfig(minor, rest).replace("    installDisk", "    ignoreHostname: true\n    installDisk")
}

#[test]
fn each_contract_equals_gen_config() {
    for minor in 9..=12 {
        let project = cluster(&unnamed_nodes(minor, ""));
        genconfig(&project, &[]).succeeds();
        assert_equal_to_talosctl(&project, minor, &[]);

        let options = "domain: lab.internal\nadditionalMachineCertSans: [api.lab]\nadditionalApiServerCertSans: [api.lab]";
        let project = cluster(&unnamed_nodes(minor, options));
        genconfig(&project, &[]).succeeds();
        assert_equal_to_talosctl(
            &project,
            minor,
            &["--dns-domain", "lab.internal", "--additional-sans", "api.lab"],
        );
    }
}

/// talosctl 1.12 cannot generate this contract.
#[test]
fn contract_1_13_only_drops_the_empty_network() {
    let [newer, pinned] = ["", "configContract: v1.12"].map(|rest| cluster(&talconfig(13, rest)));
    genconfig(&newer, &[]).succeeds();
    genconfig(&pinned, &[]).succeeds();
    for file in [CONTROL_PLANE, WORKER] {
        assert_ne!(newer.read(file), pinned.read(file));
        assert_eq!(newer.read(file), pinned.read(file).replace("  network: {}\n", ""));
        assert_valid(&newer, file);
    }
}

#[test]
fn talosctl_accepts_our_bundle_and_each_recovers_the_others() {
    let project = cluster(&unnamed_nodes(12, ""));
    run(project.command("sh").args(["-c", "umask 022; \"$0\" talos gensecret > talsecret.yaml", RPLAY]))
        .succeeds();
    assert_eq!(mode(&project, "talsecret.yaml"), 0o600);
    genconfig(&project, &[]).succeeds();
    assert_equal_to_talosctl(&project, 12, &[]);
    talosctl(&project, &["gen", "secrets", "--from-controlplane-config", CONTROL_PLANE, "-o", "again.yaml"])
        .succeeds();
    assert_eq!(project.read("again.yaml"), project.read("talsecret.yaml"));
    assert_eq!(shapes(&project.read("talsecret.yaml")), shapes(&SECRETS));
    let info =
        talosctl(&project, &["config", "info", "--talosconfig", "clusterconfig/talosconfig"]).succeeds();
    info.prints("os:admin").prints("127.201.0.11, 127.201.0.21");

    let project = cluster(&talconfig(12, ""));
    genconfig(&project, &[]).succeeds();
    assert_eq!(project.rplay(&["talos", "gensecret", "-f", CONTROL_PLANE]).succeeds().stdout, *SECRETS);
    project.rplay(&["talos", "gensecret", "-f", WORKER]).exits(4).prints("is not a control plane's config");
}

/// What two bundles have in common when their keys and certificates are of the same kinds.
fn shapes(bundle: &str) -> Vec<String> {
    let shape = |(name, value): (&str, &str)| {
        let Some(block) = BASE64_STANDARD.decode(value).ok().and_then(|text| pem::parse(text).ok()) else {
            return format!("{name} of {} characters", value.len());
        };
        let Ok((_, certificate)) = x509_parser::parse_x509_certificate(block.contents()) else {
            let fixed_start =
                if block.tag().starts_with("RSA") { &block.contents()[..3] } else { &block.contents()[..7] };
            return format!("{} starting {fixed_start:?}", block.tag());
        };
        let mut extensions: Vec<_> = certificate
            .extensions()
            .iter()
            .map(|extension| {
                let is_key_id = extension.oid.to_id_string() == "2.5.29.14";
                format!(
                    "{} {:?}",
                    extension.oid,
                    (!is_key_id).then_some((extension.critical, extension.value))
                )
            })
            .collect();
        extensions.sort();
        format!("{} {} {extensions:?}", certificate.subject(), certificate.signature_algorithm.algorithm)
    };
    bundle.lines().filter_map(|line| line.split_once(": ")).map(shape).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchCase {
    name: String,
    minor: Option<u32>,
    patches: Vec<String>,
    /// What rplay must say, for a patch that talosctl refuses too.
    refused: Option<String>,
}

fn compare_patches(file: &str) -> usize {
    let cases: Vec<PatchCase> =
        serde_yaml::from_str(&std::fs::read_to_string(fixture(file)).unwrap()).unwrap();
    let mut faults = Vec::new();
    for case in &cases {
        let minor = case.minor.unwrap_or(12);
        let project = cluster(&talconfig(minor, ""));
        genconfig(&project, &["-o", "base"]).succeeds();
        let mut theirs = project.command(tool("talosctl"));
        theirs.args(["machineconfig", "patch", "base/lab-cp.yaml"]);
        let mut listed = "controlPlane:\n  patches:\n".to_owned();
        for (number, patch) in case.patches.iter().enumerate() {
            project
                .write(&format!("theirs{number}"), patch)
                .write(&format!("ours{number}"), patch.replace('$', "$$"));
            theirs.arg(format!("--patch=@theirs{number}"));
            listed += &format!("    - '@ours{number}'\n");
        }
        // talosctl prints the result of operations untyped. A merge that changes nothing makes it load that.
        theirs.arg("--patch=persist: true");
        let (theirs, ours) =
            (run(&mut theirs), genconfig(project.write("talconfig.yaml", talconfig(minor, &listed)), &[]));
        let agrees = match (&case.refused, theirs.code, ours.code) {
            (None, Some(0), Some(0)) => documents(&theirs.stdout) == documents(&project.read(CONTROL_PLANE)),
            (Some(reason), Some(1), Some(4)) => ours.stderr.contains(reason),
            _ => false,
        };
        if !agrees {
            let written = std::fs::read_to_string(project.path(CONTROL_PLANE)).unwrap_or_default();
            let [expected, actual] =
                [&theirs.stdout, &written].map(|text| serde_yaml::to_string(&documents(text)).unwrap());
            let difference = similar::TextDiff::from_lines(&expected, &actual).unified_diff().to_string();
            let difference = if theirs.code == ours.code { difference.as_str() } else { "" };
            faults.push(format!(
                "{}:\ntalosctl: {}\nrplay: {}\n{difference}",
                case.name, theirs.stderr, ours.stderr
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    cases.iter().filter(|case| case.refused.is_none()).count()
}

#[test]
fn strategic_patches_equal_machineconfig_patch() {
    assert!(compare_patches("strategic-patches.yaml") >= 40);
}

#[test]
fn rfc_6902_patches_equal_machineconfig_patch() {
    assert!(compare_patches("rfc-6902-patches.yaml") >= 10);
}
