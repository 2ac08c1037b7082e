//! A site gives the same result however an editor saved it.

use crate::support::{Project, Run};

const FILES: [(&str, &str); 7] = [
    ("ansible.cfg", "# réglages\n[defaults]\ninventory = mes hôtes\nroles_path = mes rôles\n"),
    ("mes hôtes/hosts", "[cafés]\nhôte ansible_connection=local a=1\n\n[cafés:vars]\nb=deux mots\n"),
    ("mes hôtes/more.yml", "cafés:\n  vars:\n    c: é\n"),
    ("mes hôtes/group_vars/cafés.yml", "---\nd: >-\n  folded\ne: [1,\n  2]\n"),
    ("mes hôtes/host_vars/hôte.json", "{\n  \"f\": true\n}\n"),
    (
        "mes rôles/show/tasks/main.yml",
        "- debug:\n    msg: got {{ a + 1 }}|{{ b }}|{{ c }}|{{ d | trim }}|{{ e }}|{{ f }}.\n",
    ),
    ("mon play.yml", "- hosts: cafés\n  gather_facts: false\n  roles:\n    - show\n"),
];
const RESULT: &str = "got 2|deux mots|é|folded|[1, 2]|True.";

fn site(save: impl Fn(&str) -> String) -> Project {
    let project = Project::new();
    for (path, content) in FILES {
        project.write(path, save(content));
    }
    project
}

fn play(project: &Project) -> Run {
    project.rplay(&["mon play.yml"])
}

#[test]
fn line_ends_marks_and_blanks_make_no_difference() {
    let ways: [fn(&str) -> String; 6] = [
        str::to_owned,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', "  \n"),
        |text| text.trim_end().to_owned(),
        |text| format!("\n\n{text}\n \n"),
    ];
    for save in ways {
        play(&site(save)).succeeds().prints(RESULT).never_prints("WARNING");
    }
}

#[test]
fn empty_files_hold_nothing() {
    let project = site(str::to_owned);
    for content in ["", "\u{feff}", "\r\n", "# later\n", "---\n"] {
        project.write("mes hôtes/empty.yml", content).write("mes hôtes/group_vars/all.yml", content);
        play(&project).succeeds().prints(RESULT).never_prints("WARNING");
    }
}

#[test]
fn other_encodings_are_named() {
    for (path, content) in FILES {
        let project = site(str::to_owned);
        let wide: Vec<u8> = format!("\u{feff}{content}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        play(project.write(path, wide)).fails().prints(&format!("{path} is encoded as UTF-16"));
        let latin = [b"# caf\xe9\n", content.as_bytes()].concat();
        play(project.write(path, latin)).fails().prints(&format!("{path} is not valid UTF-8 at line 1"));
    }
}
