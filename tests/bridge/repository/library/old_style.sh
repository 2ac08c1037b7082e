#!/bin/sh
# WANT_JSON
if grep -q badly "$1"; then echo '{"rc": 3}'; else printf '%s' '{"changed": true, "stdout": "a\nb"}'; fi
