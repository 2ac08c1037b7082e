from_base: the defaults of a skipped role
