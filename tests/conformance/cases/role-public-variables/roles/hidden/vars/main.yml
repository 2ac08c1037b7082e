hidden_var: h
