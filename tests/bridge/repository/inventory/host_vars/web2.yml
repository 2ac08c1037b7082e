owner: ops
