strong: other
