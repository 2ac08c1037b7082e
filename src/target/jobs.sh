#!/bin/sh
# Usage: start SECONDS FOLDER... -- PROGRAM [ARGUMENT...], or status SECONDS FOLDER.
# A job gets the first folder that can be made, and its name is printed.
# The names are unusual because the job inherits any that the environment also has.
rplay_action=$1 rplay_seconds=$2 rplay_job=$3 rplay_path=$PATH
shift 2
PATH=$PATH:/usr/bin:/bin

finish() {
  echo "$1" >"$rplay_job/next" && mv -f "$rplay_job/next" "$rplay_job/result"
}

# This script leads a process group, so `kill 0` reaches the job and nothing else.
supervise() {
  trap '' HUP
  if [ "$rplay_seconds" != 0 ]; then
    (
      sleep "$rplay_seconds" &
      trap 'kill $!; exit' TERM
      wait $! && finish timeout && kill -KILL 0
    ) 3<&- &
    rplay_timer=$!
  fi
  (PATH=$rplay_path && exec "$@") <&3 3<&- >"$rplay_job/stdout" 2>"$rplay_job/stderr"
  finish $?
  [ "$rplay_seconds" = 0 ] || kill "$rplay_timer"
}

if [ "$rplay_action" = start ]; then
  rplay_job=''
  while [ "$1" != -- ]; do
    if [ ! "$rplay_job" ] && mkdir -p "${1%/*}/" && mkdir -m 700 "$1"; then rplay_job=$1; fi
    shift
  done
  shift
  [ "$rplay_job" ] && printf %s "$rplay_job" || exit
  # The input may be secret, so its file has lost its name before it is written.
  # shellcheck disable=SC2094
  exec 4>"$rplay_job/stdin" 3<"$rplay_job/stdin"
  rm "$rplay_job/stdin" && cat >&4 || exit
  exec 4>&-
  supervise "$@" >/dev/null 2>&1 &
  echo $! >"$rplay_job/pid"
  exit
fi

# A folder that belongs to another user could hold anything.
# shellcheck disable=SC3067 # dash, ash and ksh all have -O.
[ -d "$rplay_job" ] && [ -O "$rplay_job" ] || { echo unknown; exit; }
read -r pid <"$rplay_job/pid"
turns=$((rplay_seconds * 20))
state=running
until [ -e "$rplay_job/result" ]; do
  kill -0 "$pid" 2>/dev/null || { state=lost; break; }
  [ "$turns" -gt 0 ] || break
  sleep 0.05 2>/dev/null || { sleep 1; turns=$((turns - 19)); }
  turns=$((turns - 1))
done
cat "$rplay_job/result" 2>/dev/null || echo $state
