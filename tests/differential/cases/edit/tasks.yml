# varies: backup backup_file
- name: Replace the last match, in a file that is not UTF-8
  lineinfile: {path: /srv/lines, regexp: ^port, line: port 9, backup: true}
- name: Add after the first anchor
  lineinfile: {path: /srv/lines, insertafter: ^port, firstmatch: true, line: next}
- name: Fill in groups
  lineinfile: {path: /srv/lines, regexp: '^user (\w+)$', line: 'user "\1"', backrefs: true}
- name: Add before an anchor, and set the mode
  lineinfile: {path: /srv/lines, search_string: "k[", insertbefore: ^user, line: "k[0]", mode: "0640"}
- name: Remove every match
  lineinfile: {dest: /srv/lines, regexp: "^#", state: absent}
- name: Create a file and its folder
  lineinfile: {path: /srv/made/file, line: only, create: true}
- name: Edit through a link
  lineinfile: {path: /srv/link, line: top, insertbefore: BOF}
- name: A missing file
  lineinfile: {path: /srv/missing, line: x}
  # exact: msg
- name: A line that fails its check
  lineinfile: {path: /srv/lines, line: bad, validate: "sh -c '! grep -q bad %s'"}
  # exact: msg
- name: A block after an anchor, with gaps
  blockinfile: {path: /srv/block, insertafter: ^b, block: "x\ny", prepend_newline: true, append_newline: true}
- name: A block with its own marker, before a match of two lines
  blockinfile: {path: /srv/block, marker: "; {mark}", marker_begin: GO, insertbefore: '(?m)^d=1\n\[end', content: z}
- name: A block in a new file
  blockinfile: {path: /srv/made/block, block: one, create: true, mode: "0600"}
- name: Remove that block
  blockinfile: {path: /srv/made/block, state: absent}
- name: Replace within a section
  replace: {path: /srv/replace, after: '\[start\]', before: '\[end\]', regexp: '^(\w)=1$', replace: '\1=2', backup: true}
- name: Replace after a pattern that is not there
  replace: {path: /srv/replace, after: nowhere, regexp: "1"}
- name: Replace with a lookahead
  replace: {path: /srv/replace, regexp: '^(?!a)(?P<k>\w)=1', replace: '#\g<k>', mode: "0600"}
- name: Change an option
  community.general.ini_file: {path: /srv/ini, section: db, option: port, value: "1", ignore_spaces: true}
- name: Take over a comment
  community.general.ini_file: {path: /srv/ini, section: db, option: user, value: ann, no_extra_spaces: true, mode: "0640"}
- name: Several values
  community.general.ini_file: {path: /srv/ini, section: db, option: tag, values: [b, c, d]}
- name: One of two sections
  community.general.ini_file:
    path: /srv/ini
    section: peer
    section_has_values: [{option: id, value: "2"}]
    option: flag
    allow_no_value: true
- name: Outside any section
  community.general.ini_file: {path: /srv/ini, option: top, value: "yes"}
- name: Remove a section
  community.general.ini_file: {path: /srv/ini, section: old, state: absent}
- name: A new INI file
  community.general.ini_file: {path: /srv/made/ini, section: s, option: k, value: v}
