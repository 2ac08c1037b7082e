//! Requests to servers that misbehave, and logins that must stay with their server.

use super::writes::{names, tasks};
use crate::lab::hosts::{Host, HostBuilder};
use crate::lab::web::WebServer;
use crate::lab::wire::Wire;
use crate::support::{Project, Run};

fn with_server(project: &Project, steps: &[&str]) -> Run {
    let server = WebServer::start();
    project.write("web.pem", &server.certificate);
    let variables = format!("web=http://127.0.0.1:{} tls_port={}", server.http_port, server.https_port);
    tasks(project, steps, &["-v", "-e", &variables])
}

#[test]
fn a_broken_download_leaves_the_old_file() {
    let project = Project::new();
    project.write("out/file", "old");
    for (path, complaint) in
        [("short", "broke off"), ("silent", "timed out"), ("circle", "gave up after 10 redirects")]
    {
        let timeout = if path == "silent" { 1 } else { 60 };
        let task = format!("get_url: {{url: '{{{{ web }}}}/{path}', dest: out/file, timeout: {timeout}}}");
        with_server(&project, &[&task]).exits(2).prints(complaint);
        assert_eq!((names(&project, "out").len(), project.read("out/file").as_str()), (1, "old"));
    }
}

#[test]
fn a_login_does_not_follow_a_redirect_to_another_host() {
    let steps = [
        "{uri: {url: '{{ web }}/{{ item }}', user: ann, password: open-sesame, force_basic_auth: true}, loop: [moved, elsewhere], register: sent}",
        "assert: {that: ['sent.results[0].json.headers.authorization is string', 'sent.results[1].json.headers.authorization is none']}",
        "uri: {url: \"{{ web | replace('//', '//ann:open-sesame@') }}/file\"}",
    ];
    with_server(&Project::new(), &steps).succeeds().never_prints("open-sesame");
}

#[test]
fn headers_cannot_set_facts_or_status() {
    let steps = [
        "{uri: {url: '{{ web }}/forged'}, register: got}",
        "assert: {that: ['got.ansible_facts is undefined', 'got.changed is false']}",
    ];
    with_server(&Project::new(), &steps).succeeds();
}

#[test]
fn a_trusted_certificate_must_still_name_the_server() {
    let task = "uri: {url: 'https://localhost:{{ tls_port }}/file', ca_path: web.pem}";
    with_server(&Project::new(), &[task])
        .exits(2)
        .prints("CERTIFICATE_VERIFY_FAILED")
        .prints("not valid for name");
}

#[test]
fn a_multipart_form_carries_fields_and_files() {
    let project = Project::new();
    project.write("files/report.txt", "from a file");
    let steps = [
        "{uri: {url: '{{ web }}/echo', method: POST, body_format: form-multipart, body: {note: hello, upload: {filename: report.txt, mime_type: text/x-lab}}}, register: sent}",
        "copy: {content: \"{{ sent.json.body | replace(sent.json.headers['content-type'].split('=')[1], 'B') }}\", dest: ./body}",
    ];
    with_server(&project, &steps).succeeds();
    // As Ansible 2.19 writes it.
    let expected = "--B\nContent-Type: text/plain\nContent-Disposition: form-data; name=\"note\"\n\nhello\n\
        --B\nContent-Transfer-Encoding: base64\nContent-Type: text/x-lab\n\
        Content-Disposition: form-data; name=\"upload\"; filename=\"report.txt\"\n\nZnJvbSBhIGZpbGU=\n\n--B--\n";
    assert_eq!(project.read("body"), expected.replace('\n', "\r\n"));
}

const ON_THE_HOST: &str = r#"
- hosts: node
  gather_facts: false
  vars: {secure: "https://127.0.0.1:{{ tls_port }}"}
  tasks:
    - get_url: {url: "{{ web }}/zeros/4000000", dest: /srv/fetched, tmp_dest: /var/tmp}
    - uri: {url: "{{ secure }}/zeros/4000000", dest: /srv/asked, ca_path: /srv/web.pem}
    - unarchive: {src: "{{ web }}/zeros/4096000", dest: /srv, remote_src: true}
      register: unpacked
      failed_when: "'cannot download' in unpacked.msg | default('')"
    - get_url: {url: "file:///srv/fetched", dest: /srv/copied}
    - shell: cmp /srv/fetched /srv/asked && cmp /srv/fetched /srv/copied && test $(wc -c </srv/asked) = 4000000

    - get_url: {url: "{{ web }}/gzip", dest: /srv/unpacked}
    - get_url: {url: "{{ secure }}/file", dest: /srv/tunnelled, ca_path: /srv/web.pem}
      environment: {https_proxy: "{{ web }}"}
    - command: cmp /srv/unpacked /srv/tunnelled
    - uri: {url: "http://elsewhere.test/a/../b", dest: /srv/proxied}
      environment: {http_proxy: "{{ web }}"}
      register: proxied
      failed_when: proxied.json.target != 'http://elsewhere.test/a/../b'
    - uri:
        url: "{{ web }}/kept"
        dest: /srv/posted
        method: POST
        body: "one\n@two"
        headers: {X-Token: 'a "quoted\" word'}
        follow_redirects: all
      register: posted
    - assert:
        that:
          - posted.json.method == 'POST' and posted.json.body.splitlines() == ['one', '@two']
          - posted.json.headers['x-token'] | b64encode == 'YSAicXVvdGVkXCIgd29yZA=='
    - uri: {url: "{{ web }}/private", dest: /srv/private, user: ann, password: open-sesame}

    - get_url: {url: "{{ item.url }}", dest: /srv/unpacked, force: true, timeout: "{{ item.timeout | default(60) }}", ca_path: "{{ item.ca | default(omit) }}"}
      register: refused
      failed_when: item.why not in refused.msg
      loop:
        - {url: "{{ web }}/short", why: broke off}
        - {url: "{{ web }}/silent", why: timed out, timeout: 1}
        - {url: "http://127.0.0.1:{{ closed_port }}", why: cannot connect}
        - {url: "{{ secure }}/file", why: CERTIFICATE_VERIFY_FAILED}
        - {url: "https://localhost:{{ tls_port }}/file", why: CERTIFICATE_VERIFY_FAILED, ca: /srv/web.pem}
    - command: cmp /srv/unpacked /srv/tunnelled
    - shell: "! find /root /tmp /var/tmp /srv -name '.rplay*' | grep ."
"#;

fn keeps_downloads_off_the_wire(host: HostBuilder) {
    let (server, project) = (WebServer::start(), Project::new());
    let host = host.file("/srv/web.pem", &server.certificate, 0o644).start();
    let wire = Wire::to(&host);
    wire.cut_after(1_000_000);
    let (line, port) = (host.inventory_line(), wire.port());
    project.write("hosts", format!("{line} ansible_port={port} ansible_host_key_checking=false"));
    let WebServer { http_port, https_port, closed_port, .. } = server;
    let variables =
        format!("web=http://127.0.0.1:{http_port} tls_port={https_port} closed_port={closed_port}");
    project
        .play(ON_THE_HOST, &["-v", "-i", "hosts", "-e", &variables])
        .succeeds()
        .never_prints("open-sesame");
}

#[test]
fn a_host_downloads_by_itself_with_python() {
    keeps_downloads_off_the_wire(Host::builder("node").setup("rm /usr/bin/curl"));
}

#[test]
fn a_host_downloads_by_itself_with_curl() {
    keeps_downloads_off_the_wire(Host::builder("node").without_python());
}

#[test]
fn the_controller_downloads_for_a_host_with_neither() {
    let (server, host, project) =
        (WebServer::start(), Host::builder("node").busybox().start(), Project::new());
    let task = format!("get_url: {{url: 'http://127.0.0.1:{}/zeros/3', dest: /srv/file}}", server.http_port);
    project.write("hosts", host.inventory_line());
    project
        .play(&format!("- {{hosts: node, gather_facts: false, tasks: [{task}]}}"), &["-i", "hosts"])
        .succeeds();
    assert_eq!(host.read("/srv/file"), "\0\0\0");
}
