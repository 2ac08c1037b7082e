//! Requests to servers that misbehave, and logins that must stay with their server.

use super::writes::{names, tasks};
use crate::lab::web::WebServer;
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
