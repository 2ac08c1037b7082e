# shellcheck shell=sh
tree /run/marker
