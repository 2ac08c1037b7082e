shown_var: s
