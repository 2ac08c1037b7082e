from_role: true
