# varies: inode dev atime mtime ctime
# unordered: files
- name: A file
  stat: {path: /srv/tree/big, checksum_algorithm: sha256}
- name: A link
  stat: {path: /srv/tree/link}
- name: What a link points to
  stat: {path: /srv/tree/link, follow: true, get_mime: false, get_attributes: false}
- name: Nothing
  stat: {path: ~/missing}
- name: By pattern, with checksums
  find: {paths: /srv/tree, patterns: "*.log,[b]*", excludes: big, get_checksum: true}
- name: Two levels, through links
  find: {paths: /srv/tree/, recurse: true, depth: 2, follow: true, file_type: any}
  # only: files.path matched examined
- name: By expression and content
  find: {paths: /srv/tree, recurse: true, hidden: true, use_regex: true, patterns: '.*\.log', contains: "no"}
  # only: files.path matched examined
- name: By age, size and mode
  find: {paths: [/srv/tree, /srv/missing], age: 52w, size: 2k, mode: g+s, exact_mode: false}
  # only: files.path matched msg
- name: Read bytes
  slurp: {src: /srv/binary}
- name: Read nothing
  slurp: {path: /srv/missing}
  # exact: msg
- name: Fetch into the host's folder
  fetch: {src: /srv/binary, dest: fetched}
- name: Fetch flat
  fetch: {src: /srv/tree/a.log, dest: fetched/, flat: true}
- name: Fetch nothing
  fetch: {src: /srv/missing, dest: fetched, fail_on_missing: false}
  # varies: msg
- name: A temporary folder
  tempfile: {state: directory, suffix: .d}
  # varies: path
- name: A temporary file
  tempfile: {path: /var/tmp, prefix: lab}
  # varies: path
