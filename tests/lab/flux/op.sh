#!/bin/sh
# A stand-in for 1Password's `op`. Its data is in op/, beside the folder of the link that calls it:
# vaults/ holds a file for each field, and `session` is the sign-in.
set -eu
home=${0%/*}/../op
echo "$*" >>"$home/calls"

refuse() {
  echo "[ERROR] $1" >&2
  exit 1
}

[ -e "$home/session" ] || refuse "account is not signed in"
case "$1 ${2:-}" in
"whoami ") echo "Email: operator@lab.test" ;;
"read --no-newline")
  [ -f "$home/vaults/${3#op://}" ] || refuse "could not read secret '$3': there is no such item"
  cat "$home/vaults/${3#op://}"
  ;;
*) refuse "unknown command" ;;
esac
