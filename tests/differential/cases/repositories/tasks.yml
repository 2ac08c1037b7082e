- name: Add a line and update
  apt_repository: {repo: "deb  file:/srv/repo stable main"}

- name: Bring back a commented line
  apt_repository: {repo: "deb file:/srv/repo testing main", update_cache: false}

- name: Remove a file's last line
  apt_repository: {repo: "deb file:/srv/repo extra main", state: absent, update_cache: false}

- name: Add a line to a named file
  apt_repository: {repo: "deb-src [trusted=yes] file:/srv/repo stable main", filename: named, mode: "0600", update_cache: false}

- name: Take that line out again
  apt_repository: {repo: "deb-src [trusted=yes] file:/srv/repo stable main", state: absent, update_cache: false}

- name: A line that cannot be fetched is undone
  apt_repository: {repo: "deb file:/srv/missing stable main", update_cache_retries: 1}

- name: Not a line
  apt_repository: {repo: nonsense}

- name: A stanza with many fields and a fetched key
  deb822_repository:
    name: Lab_Repo  (one)
    types: [deb, deb-src]
    uris: file:/srv/unused
    suites: [stable, testing]
    components: main
    architectures: [amd64, arm64]
    enabled: false
    by_hash: true
    date_max_future: 30
    inrelease_path: Signed
    signed_by: file:///srv/key
  # only: repo dest key_filename

- name: A stanza with a key in it
  deb822_repository:
    name: inline
    uris: file:/srv/unused
    suites: ./
    enabled: false
    mode: "0640"
    signed_by: |
      -----BEGIN PGP PUBLIC KEY BLOCK-----

      AAAA
      -----END PGP PUBLIC KEY BLOCK-----
  # only: repo dest key_filename

- name: Remove a stanza and its key
  deb822_repository: {name: old one, state: absent}
  # only: repo dest key_filename

- name: Add a key from a file
  apt_key: {file: /srv/stable.gpg, keyring: /srv/added.gpg}

- name: A key that is known by its id is not fetched
  apt_key: {id: "0xB8B80B5B623EAB6AD8775C45B7C5D7D6350947F8", url: "file:///missing", keyring: /srv/kept.gpg}

- name: Remove a key
  apt_key: {id: B7C5D7D6350947F8, keyring: /srv/emptied.gpg, state: absent}

- name: Change an answer
  debconf: {name: lab, question: lab/name, vtype: string, value: after all}

- name: A new boolean answer
  debconf: {pkg: lab, setting: lab/ready, vtype: boolean, answer: true}

- name: A list in another order
  debconf: {name: lab, question: lab/colours, vtype: multiselect, value: [blue, red]}
