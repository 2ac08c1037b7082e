#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"word": {}, "tone": {}})
module.exit_json(said=[module.params["word"], module.params["tone"]])
