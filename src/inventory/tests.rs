use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn load(name: &str, content: &str) -> Result<Inventory> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    let source = folder.path().join(name).to_string_lossy().into_owned();
    let (loader, config) = (Loader::default(), Config { no_bridge: true, ..Config::default() });
    Inventory::load(&[source], &loader, &Bridge::new(config.into(), loader.keyring(), Map::new()))
}

fn select(inventory: &Inventory, pattern: &str) -> String {
    inventory.select(pattern).unwrap().hosts.join(" ")
}

fn variable(inventory: &Inventory, host: &str, name: &str) -> Option<Value> {
    inventory
        .host_layers(host, &Loader::default())
        .unwrap()
        .iter()
        .rev()
        .find_map(|layer| layer.get(name).cloned())
}

#[test]
fn patterns_are_set_algebra_in_any_order() {
    let mut random = StdRng::seed_from_u64(3);
    for _ in 0..30 {
        let groups: Vec<BTreeSet<String>> = (0..5)
            .map(|_| (0..12).filter(|_| random.random()).map(|host| format!("h{host}")).collect())
            .collect();
        let sections = groups
            .iter()
            .enumerate()
            .map(|(index, hosts)| format!("[g{index}]\n{}\n", Vec::from_iter(hosts.clone()).join("\n")));
        let inventory = load("hosts.ini", &format!("h[0:11]\n{}", sections.collect::<String>())).unwrap();
        for _ in 0..30 {
            let terms: Vec<_> = (0..random.random_range(1..5))
                .map(|_| (["", "&", "!"][random.random_range(0..3)], random.random_range(0..5)))
                .collect();
            let holds = |operator: &str, host: &String| -> Vec<bool> {
                terms
                    .iter()
                    .filter(|term| term.0 == operator)
                    .map(|term| groups[term.1].contains(host))
                    .collect()
            };
            let expected = (0..12).map(|host| format!("h{host}")).filter(|host| {
                (holds("", host).is_empty() || holds("", host).contains(&true))
                    && !holds("&", host).contains(&false)
                    && !holds("!", host).contains(&true)
            });
            let words: Vec<_> = terms.iter().map(|(operator, group)| format!("{operator}g{group}")).collect();
            let pattern = words.join([":", ",", ", "][random.random_range(0..3)]);
            let mut selected =
                Vec::from_iter(inventory.select(&pattern).unwrap().hosts.iter().map(|host| host.to_string()));
            selected.sort();
            assert_eq!(selected, Vec::from_iter(expected.collect::<BTreeSet<_>>()), "{pattern}");
        }
    }
}

#[test]
fn odd_text_is_read_or_refused() {
    const PIECES: [&str; 26] = [
        "[",
        "]",
        ":",
        "::",
        "a",
        "é",
        "0",
        "9",
        "-1",
        "*",
        "~",
        "!",
        "&",
        ",",
        " ",
        "=",
        "'",
        "\"",
        "\\",
        "\\x",
        "#",
        "\n",
        "{",
        "(",
        ":vars]",
        ":children]",
    ];
    let mut random = StdRng::seed_from_u64(4);
    let inventory = load("hosts.ini", "[a]\na[0:9]").unwrap();
    for _ in 0..1500 {
        let text: String =
            (0..random.random_range(1..8)).map(|_| PIECES[random.random_range(0..PIECES.len())]).collect();
        let selected = inventory.select(&text).unwrap_or_default();
        assert!(selected.hosts.iter().all(|host| inventory.has_host(host)), "{text:?}");
        let start = ["", "[a]\n[a:vars]\nv="][random.random_range(0..2)];
        let error = load("hosts.ini", &format!("{start}{text}")).err();
        assert!(error.is_none_or(|error| error.position().is_some()), "{text:?}");
    }
}

#[test]
fn tasks_add_hosts_and_groups() {
    let mut inventory = load("hosts.ini", "lone\n[all:vars]\nshared=1").unwrap();
    let web = ["web".to_owned()];
    assert!(inventory.add_host("new:2222", &web, map! { "a" => 1 }).unwrap());
    assert!(!inventory.add_host("new:2222", &web, map! { "a" => 1 }).unwrap());
    assert!(inventory.add_to_group("lone", "blue", &web).unwrap());
    assert!(!inventory.add_to_group("lone", "blue", &web).unwrap());
    assert!(inventory.add_to_group("localhost", "blue", &web).unwrap());
    assert_eq!(
        inventory.groups().repr(),
        "{'all': ['new', 'lone'], 'ungrouped': [], 'web': ['new', 'lone', 'localhost'], 'blue': ['lone', 'localhost']}"
    );
    assert_eq!(inventory.group_names("lone"), ["blue", "web"]);
    assert_eq!(variable(&inventory, "localhost", "ansible_connection"), Some("local".into()));
    assert_eq!(variable(&inventory, "new", "shared"), Some(1.into()));
    assert!(
        inventory.add_to_group("lone", "web", &["blue".to_owned()]).unwrap_err().message().contains("loop")
    );
}

#[test]
fn localhost_is_implicit_until_it_is_listed() {
    let inventory = load("hosts.ini", "a").unwrap();
    assert_eq!([select(&inventory, "localhost"), select(&inventory, "*")], ["localhost", "a"]);
    let inventory = load("hosts.ini", "127.0.0.1").unwrap();
    assert_eq!(select(&inventory, "localhost"), "127.0.0.1");
    assert_eq!(variable(&inventory, "127.0.0.1", "ansible_connection"), None);
}

#[test]
fn holds_ten_thousand_hosts_in_a_thousand_groups() {
    let sections =
        (0..1000).map(|group| format!("[g{group}]\nh{group:03}[0:9]\n[g{group}:vars]\nv={group}\n"));
    let mut inventory =
        load("hosts.ini", &format!("h[0000:9999]\n{}", sections.collect::<String>())).unwrap();
    for host in inventory.select("all").unwrap().hosts {
        inventory.add_to_group(&host, "everybody", &[]).unwrap();
        assert_eq!(variable(&inventory, &host, "v"), Some(host[1..4].parse::<i64>().unwrap().into()));
    }
    assert_eq!(inventory.select("everybody:!g1*").unwrap().hosts.len(), 8890);
}

#[test]
fn a_broken_inventory_is_refused_at_its_line() {
    for (name, content, line, message) in [
        ("hosts", "[web]\na port 22", 2, "expected name=value"),
        ("hosts", "[web]\na x='open", 2, "never closed"),
        ("hosts", "[web]\n[wbe:vars]\nx=1", 2, "wbe is not defined"),
        ("hosts", "[top:children]\nnowhere", 2, "nowhere is not defined"),
        ("hosts", "[web:var]", 1, "neither :vars nor :children"),
        ("hosts", "[web servers]", 1, "spaces"),
        ("hosts", "[a:children]\nb\n[b:children]\na", 4, "loop"),
        ("hosts", "a[1:999999999999]", 1, "more than 100000 hosts"),
        ("hosts", "a[1:999][1:999]", 1, "more than 100000 hosts"),
        ("hosts", "a[9:1]", 1, "ends before it begins"),
        ("hosts", "a:70000", 1, "not a valid port"),
        ("hosts", "web:\n  hosts:\n\ta:", 3, "invalid YAML"),
        ("hosts.ini", "web:\n  hosts:", 1, "not a valid host name"),
        ("hosts.yml", "web:\n  hosts:\n    - a", 3, "hosts must be a mapping"),
        ("hosts.yml", "web:\n  hosts:\n    a: 192.0.2.1", 3, "must be a mapping"),
        ("hosts.yml", "web:\n  hosts:\n    101:", 3, "must be text"),
        ("hosts.yml", "plugin: amazon.aws.aws_ec2", 1, "inventory plugin amazon.aws.aws_ec2"),
    ] {
        let error = load(name, content).err().unwrap_or_else(|| panic!("accepted {content}"));
        assert!(error.message().contains(message), "{content}: {error}");
        assert_eq!(error.position().unwrap().line, line, "{content}");
    }
}
