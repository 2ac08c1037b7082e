level: default
size: default
