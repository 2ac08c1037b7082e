strong: two
