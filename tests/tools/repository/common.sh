# shellcheck shell=sh
# Runs a command, and prints its output and its exit code. Errors have rplay's own wording, so they are left out.
show() {
  echo "\$ $*"
  "$@" >out 2>err && code=0 || code=$?
  without_errors <out
  echo "exit $code"
}

without_errors() {
  sed -E '/\[ERROR\]/,/^([a-z]+ \||fatal|failed)/{/^([a-z]+ \||fatal|failed)/!d}' | sed -e "s|$PWD|.|g" -e 's/ *\r*$//'
}
