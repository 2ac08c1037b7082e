//! `rplay inventory` prints what `ansible-inventory` prints.

use serde_json::json;

use super::json;
use crate::support::{Project, RPLAY, run, tool};

const INI: &str = r#"
lone.example.com:2222
192.0.2.[1:2]:22
[2001:db8::1]:2200
2001:db8::2

[web] # the front
web[08:10] motd="a: b" port=80 mode=0644 on=True word=yes list='[1, "x"]' cut=a#b
web-[a:e:2].example.com template="{{ x }}" quoted='"7"' empty= pair=1,2 ratio=1.50 path=C:\\dir
lone.example.com

[db]
web09 port=0x10 nested="{'a': (1, None), 'b': {2}}" version=1.2.3 big=1_000 negative=-3 día=é

[site:children]
web
later

[later]
db1

[web:vars]
level = web
text = "quoted" # comment
bare = two words # kept
escapes = 'a\tb\d\x41'

[db:vars]
level=db
ansible_group_priority=5

[site:vars]
level=site
only_site=1

[empty]
"#;

const YAML: &str = "
all:
  hosts:
    top: {day: 2024-01-02, raw: !unsafe '{{ x }}', numbers: {10: a, 3: b}}
  vars: {level: all, shared: {a: 1}}
  children:
    cache:
      hosts:
        cache[1:2]:
        web08: {port: 81}
      vars: &common {level: cache}
    queue:
      hosts: queue1
      vars: {<<: *common, more: [1, {b: ~}]}
db:
  hosts:
    db2:
";

const SCRIPT: &str = r#"#!/bin/sh
[ "$1" = --list ] || { echo "{\"asked\": \"$2\"}"; exit; }
echo '{"cloud": {"hosts": ["vm1"], "vars": {"t": "{{ 1 }}", "u": {"__ansible_unsafe": "{{ 2 }}"}},
       "children": ["spare"]}, "spare": ["vm2"]}'
"#;

fn site() -> Project {
    let project = Project::new();
    project
        .write("my site/10-hosts", INI)
        .write("my site/20-more.yml", YAML)
        .write_executable("my site/sub/30-cloud", SCRIPT)
        .write("my site/README.md", "not an inventory")
        .write("my site/group_vars/all.yml", "from: site all\nlevel: file all")
        .write("my site/group_vars/web/b.yml", "from: site web b")
        .write("my site/group_vars/web/a/deep.json", r#"{"from": "site web a", "deep": 1e3}"#)
        .write("my site/group_vars/web/ignored.txt", "from: ignored")
        .write("my site/group_vars/db", "from: site db\nshared: {b: 2}")
        .write("my site/host_vars/web10.yaml", "from: site host\nport: 82")
        .write("play/group_vars/all.yml", "from: play all\nlevel: play all")
        .write("play/group_vars/later.yml", "")
        .write("play/host_vars/web10/main.yml", "from: play host");
    project
}

#[track_caller]
fn same_as_ansible(project: &Project, arguments: &[&str]) {
    let theirs = run(project.command(tool("ansible-inventory")).args(arguments)).succeeds();
    let ours = run(project.command(RPLAY).arg("inventory").args(arguments)).succeeds();
    assert_eq!(ours.stdout, theirs.stdout, "{arguments:?}");
}

#[test]
fn lists_a_folder_of_every_kind_of_source() {
    let project = site();
    same_as_ansible(
        &project,
        &["-i", "my site", "-i", "x:23,y,", "--list", "--playbook-dir", "play", "-e", "k=v"],
    );
    same_as_ansible(&project, &["-i", "my site", "--list", "--export"]);
}

#[test]
fn writes_yaml_and_graphs() {
    let project = site();
    same_as_ansible(&project, &["-i", "my site/10-hosts", "--list", "--yaml", "--export"]);
    same_as_ansible(&project, &["-i", "my site", "--graph", "site", "--vars"]);
}

#[test]
fn follows_the_settings() {
    let project = site();
    project.write("my site/40-odd.ini", "[odd-name.1]\nweb09\n").write(
        "ansible.cfg",
        "[defaults]\ninventory = my site\nhash_behaviour = merge\nforce_valid_group_names = silently\n",
    );
    same_as_ansible(&project, &["--list", "--limit", "db:web-*:!web-c*"]);
    same_as_ansible(&project, &["--host", "web09", "--yaml"]);
}

#[test]
fn patterns_select_the_same_hosts_in_the_same_order() {
    let patterns = [
        "all",
        "*",
        "site",
        "web:db",
        "db,web",
        "web:&db",
        "!db:web",
        "!web",
        "web[0]",
        "web[-1]",
        "web[1:2]",
        "web[2:]",
        "web[0:0]",
        "web[1:99]",
        "web*",
        "*.example.com",
        "web0?",
        "~(web|db)\\d$",
        "~^c",
        "web-[ac]*",
        "web[!0]*",
        "192.0.2.*",
        "2001:db8::2",
        "2001:db8::1,db1",
        "web08 db1",
        "ungrouped",
        "localhost",
        "nothing:db1",
        "empty",
        "&site:!db",
    ];
    let show = json!({"debug": {"msg": "hosts={{ ansible_play_hosts | join(' ') }}"}, "run_once": true});
    let plays = patterns.map(
        |pattern| json!({"hosts": pattern, "connection": "local", "gather_facts": false, "tasks": [show]}),
    );
    let project = Project::new();
    project.write("play.yml", json!(plays.to_vec()).to_string()).write("hosts", INI);
    let selections = |program: &std::path::Path| {
        let output = run(project.command(program).args(["-i", "hosts", "play.yml"])).succeeds().stdout;
        let found =
            output.split("PLAY [").skip(1).map(|play| play.lines().find(|line| line.contains("hosts=")));
        patterns.iter().zip(found.map(|line| line.map(str::to_owned))).collect::<Vec<_>>()
    };
    let theirs = selections(&tool("ansible-playbook"));
    assert_eq!(theirs.len(), patterns.len());
    assert_eq!(selections(RPLAY.as_ref()), theirs);
}

#[test]
fn its_own_output_is_an_inventory() {
    let project = site();
    project.rplay(&["inventory", "-i", "my site", "--list", "--output", "list.json"]).succeeds();
    project.write_executable("again", "#!/bin/sh\ncat list.json\n");
    let again = json(project.rplay(&["inventory", "-i", "again", "--list"]));
    assert_eq!(again, serde_json::from_str::<serde_json::Value>(&project.read("list.json")).unwrap());
}

#[test]
fn writes_toml() {
    let project = Project::new();
    project.write(
        "hosts",
        "[web]\na.example.com port=80 list='[{\"k\": 1.5}]' word='say \"hi\"'\nb\n[top:children]\nweb",
    );
    project.rplay(&["inventory", "-i", "hosts", "--list", "--toml", "--output", "out.toml"]).succeeds();
    let reader = "import json, tomllib; print(json.dumps(tomllib.load(open('out.toml', 'rb'))))";
    assert_eq!(
        json(run(project.command(tool("python")).args(["-c", reader]))),
        json!({"top": {"children": ["web"]},
               "web": {"hosts": {"a.example.com": {"port": 80, "list": [{"k": 1.5}], "word": "say \"hi\""}, "b": {}}}})
    );
}

#[test]
fn says_what_it_could_not_read() {
    let project = Project::new();
    let list = |source| project.rplay(&["inventory", "--list", "-i", source]);
    list("typo").succeeds().prints("typo as an inventory source").prints("add a comma");
    project.write("folder/hosts", "a").write("folder/key.pub", "ssh-ed25519 AAAA me");
    list("folder").succeeds().prints("key.pub as an inventory source").never_prints("\"ssh-ed25519\"");
    project.write("folder/group_vars/all.yml", "- a list");
    list("folder").fails().prints("must hold a mapping of variables");
    project.write_executable("script", "#!/bin/sh\necho no token >&2\nexit 3\n");
    list("script").fails().prints("exit status: 3").prints("no token");
    project.write_executable("endless", "#!/bin/sh\nexec cat /dev/zero\n");
    list("endless").fails().prints("printed more than 64 MiB");
    std::fs::File::create(project.path("huge")).unwrap().set_len(65 << 20).unwrap();
    list("huge").fails().prints("larger than 64 MiB");
    project.write("HOSTS.YML", "web: {hosts: shouted}");
    list("HOSTS.YML").succeeds().prints("\"shouted\"");
    project.write("commented", "[all:vars]\nuser=me # mine\nquiet='a # b' # c");
    list("commented").succeeds().prints("user includes the #").never_prints("quiet includes");
    project.write_executable("from-windows", "[web]\r\nplain\r\n");
    list("from-windows").succeeds().prints("\"plain\"");
}
