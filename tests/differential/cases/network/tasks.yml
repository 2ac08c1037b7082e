# varies: elapsed
# ignore: src (a temporary file of Ansible's)
- name: Content and cookies
  uri: {url: "http://127.0.0.1:{{ http_port }}/file", return_content: true}
- name: JSON, with a header
  uri: {url: "http://127.0.0.1:{{ http_port }}/echo?a=1", method: put, body: {k: [1, é]}, body_format: json, headers: {X-Token: 7}}
- name: A form, redirected with its body
  uri:
    url: http://127.0.0.1:{{ http_port }}/kept
    method: POST
    body: {a: [1, 2], b: x y}
    body_format: form-urlencoded
    follow_redirects: all
- name: A file, whose redirect is not followed
  uri: {url: "http://127.0.0.1:{{ http_port }}/moved", method: POST, src: payload.txt, status_code: [200, 302]}
- name: A password on request
  uri: {url: "http://127.0.0.1:{{ http_port }}/private", user: ann, password: open-sesame}
- name: A login from netrc, and a file
  uri: {url: "http://localhost:{{ http_port }}/echo", method: POST, src: /srv/log, remote_src: true}
- name: An error with a body
  uri: {url: "http://127.0.0.1:{{ http_port }}/missing"}
  check_mode: false
  # exact: msg
- name: No answer
  uri: {url: "http://127.0.0.1:{{ closed_port }}/"}
- name: Through a proxy
  uri: {url: "http://localhost:{{ closed_port }}/proxied", use_netrc: false}
  environment: {http_proxy: "http://127.0.0.1:{{ http_port }}"}
  # only: status json
- name: An unknown certificate
  uri: {url: "https://127.0.0.1:{{ https_port }}/echo"}
- name: A trusted certificate, through a proxy
  uri: {url: "https://127.0.0.1:{{ https_port }}/gzip", ca_path: /etc/lab/web.pem, return_content: true}
  environment: {https_proxy: "http://127.0.0.1:{{ http_port }}"}
- name: Into a file
  uri: {url: "https://127.0.0.1:{{ https_port }}/file", validate_certs: false, dest: /srv/stored, mode: "0600", status_code: "200,304"}
- name: Download unless unchanged
  get_url: {url: "http://127.0.0.1:{{ http_port }}/file", dest: /srv/file, mode: "0640"}
  # ignore: checksum_src checksum_dest (under --check, Ansible's are those of an empty answer)
- name: Download into a folder, under the server's name
  get_url: {url: "http://127.0.0.1:{{ http_port }}/named", dest: /srv/folder}
  check_mode: false
- name: Download by a listed checksum
  get_url:
    url: http://127.0.0.1:{{ http_port }}/file
    dest: /srv/verified
    checksum: sha256:http://127.0.0.1:{{ http_port }}/sums
    backup: true
  check_mode: false
  # varies: backup_file
- name: A wrong checksum
  get_url: {url: "http://127.0.0.1:{{ http_port }}/file", dest: /srv/wrong, checksum: "md5:00ff"}
  check_mode: false
- name: A missing download
  get_url: {url: "http://127.0.0.1:{{ http_port }}/missing", dest: /srv/missing}
  # exact: msg
- name: An open port
  wait_for: {port: "{{ ansible_port }}", search_regex: OpenSSH}
  # varies: port
- name: A port that stays closed
  wait_for: {port: "{{ closed_port }}", timeout: 1}
  check_mode: false
  # exact: msg
- name: A stopped and a drained port
  wait_for: {port: "{{ closed_port }}", state: "{{ item }}"}
  loop: [stopped, drained]
  # varies: port
- name: Text in a file
  wait_for: {path: /srv/log, search_regex: '^(\w+) on (?P<number>\d+)'}
