imported_var: i
