---
# The cluster's name. Pass it with -e, or type it when asked; never save it in a file.
noble_destroy_confirm: ""
