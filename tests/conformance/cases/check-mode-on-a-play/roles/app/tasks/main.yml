- name: Folder
  file: {path: folder, state: directory}
