# ignore: src extract_results (temporary names, and the exact options of tar)
# unordered: files
- name: A tar archive of the host
  unarchive: {src: /opt/app.tgz, dest: /srv/plain, remote_src: true, list_files: true}
- name: Stripped, with something left out
  unarchive: {src: /opt/app.tar.xz, dest: /srv/stripped, remote_src: true, exclude: [app/skip], extra_opts: [--strip-components=1]}
- name: Part of it, with an owner and a mode
  unarchive: {src: /opt/app.tgz, dest: /srv/owned, remote_src: true, include: [app/sub], owner: app, mode: "u=rwX,go="}
- name: A zip archive of the controller
  unarchive: {src: pkg.zip, dest: /srv/zip, list_files: true, group: app}
- name: Guarded
  unarchive: {src: pkg.zip, dest: /srv/local, creates: /srv/local/pkg}
- name: A missing destination
  unarchive: {src: pkg.zip, dest: /srv/missing}
  # exact: msg
- name: Not an archive
  unarchive: {src: /opt/text, dest: /srv/plain, remote_src: true}
