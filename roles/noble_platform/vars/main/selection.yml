---
# The components that the tags have picked, whether or not they are switched on.
noble_picked: "{{ noble_components | map(attribute='name') | list + noble_own_picked }}"
noble_own_picked: >-
  {{ noble_own_tags | select('in', noble_own_tags if ansible_run_tags | intersect(['all', 'tagged', 'noble']) else ansible_run_tags)
     | reject('in', noble_own_tags if 'noble' in ansible_skip_tags else ansible_skip_tags) | map('replace', '_', '-') | list }}

# These need tasks/catalog.yml. The leaves are the charts' Applications, by release name.
noble_leaves: "{{ noble_catalog.applications }}"
noble_switches: "{{ ['noble_'] | product(noble_leaves, ['_install']) | map('join') | map('replace', '-', '_') | list }}"
noble_enabled_leaves: "{{ noble_leaves | dict2items | rejectattr('key', 'in', noble_switched_off) | items2dict }}"
noble_selected: "{{ noble_picked | reject('in', noble_switched_off) | list }}"
noble_enabled_components: "{{ noble_enabled_leaves | select('in', noble_described) | map('extract', noble_described) | list }}"
# An Application carries the values that come from variables, so those are checked for it too.
noble_guarded: >-
  {{ noble_selected | union(noble_site_values | select('in', noble_enabled_leaves) if noble_applications_selected is defined else [])
     | sort | map('extract', noble_described) | list }}
noble_removals: "{{ ([noble_remove] | flatten | join(',')).split(',') | map('trim') | select | map('replace', '_', '-') | list }}"

# These need tasks/applications.yml.
noble_live_applications: "{{ noble_applications.applications }}"
noble_automated_applications: "{{ noble_applications.automated }}"
noble_handed_over: >-
  {{ noble_leaves | dict2items | selectattr('value.metadata.name', 'in', noble_automated_applications)
     | map(attribute='key') | list }}
