#!/bin/sh
# The primitives for a host without Python. rplay sends this, then calls `rp FUNCTION ...` line by line.
#
# An answer is raw output, divided by marks: $rp_mark, which nothing on the host knows, and a letter.
#   f  a field of the reply follows       e  one line of standard error in base64 follows
#   x  the reason for a failure follows   g  go ahead and send the file's content
#   z  the answer is complete             b  a heartbeat, which means nothing
#   s  a new login would differ from this one
#
# Descriptor 3 is the way back to rplay and 4 the way from it. Descriptor 9 leads to the guardian, a
# second shell, which tidies up when this one ends. rplay also sets the next four names.
: "${rp_mark:?}"
rp_input='' rp_staged=''
rp_environment() { :; }
rp_validate() { :; }

exec 3>&1 4<&0 2>/dev/null
rp_locale=${LC_ALL-} rp_has_locale=${LC_ALL+yes} rp_setsid=$(command -v setsid)
# What rp_run returns for a command that ran and failed, which is no failure of the request.
rp_unsuccessful=99

rp_start=$PWD

rp() {
  # A task may have removed the working folder, or made it anew.
  # shellcheck disable=SC3013
  [ . -ef "$rp_start" ] || cd "$rp_start" || cd || cd / || exit
  # rplay recognises the tools' complaints in English.
  rp_reason=$(export LC_ALL=C; { "$@" </dev/null >&3; } 2>&1)
  case $? in
    0 | "$rp_unsuccessful") ;;
    *) printf %sx%s "$rp_mark" "$rp_reason" ;;
  esac
  case $1 in
    rp_run | rp_write | rp_rename | rp_link | rm) [ "$(rp_stamp)" = "$rp_first_stamp" ] || printf %ss "$rp_mark" ;;
  esac
  printf %sz "$rp_mark"
  rp_input=''
}

# Changes with the account and the files from which a login gets its environment, groups and limits.
rp_stamp() {
  set -- /etc/environment /etc/default/locale /etc/locale.conf /etc/security/pam_env.conf /etc/bash.bashrc \
    /etc/security/limits.conf /etc/security/limits.d/* /etc/sudoers /etc/sudoers.d/* /etc/profile /etc/profile.d/*
  for home in ~ "$rp_login_home"; do
    set -- "$@" "$home/.bashrc" "$home/.bash_profile" "$home/.profile" "$home/.zshenv"
  done
  grep -hF -e "${USER:-root}" /etc/passwd /etc/group
  exec stat -L -c '%i %z' /etc/bashrc "$@"
}

rp_field() { printf %sf%s "$rp_mark" "${1-}"; }
rp_fail() { printf %s "$1" >&2; exit 1; }
rp_present() { [ -e "$1" ] || [ -h "$1" ]; }
# Fails for a missing path without starting a program. Only an attempt to open it tells that from other trouble.
rp_require() {
  rp_present "$1" || case $({ true <"$1"; } 2>&1) in
    *': '[Nn]'o such file' | *': No such file or directory') rp_fail 'No such file or directory' ;;
  esac
}
rp_restore_locale() { if [ "$rp_has_locale" ]; then LC_ALL=$rp_locale; else unset LC_ALL; fi; }

# rp_entrust COMMAND WORD: has the guardian run the two, joined. The braces void a line that is cut short.
rp_entrust() (
  trap '' PIPE
  rest=$2 quoted=''
  while [ "${rest#*\'}" != "$rest" ]; do quoted=$quoted${rest%%\'*}"'\\''" rest=${rest#*\'}; done
  printf "{ %s'%s'; }\n" "$1" "$quoted$rest" >&9 2>/dev/null || true
)

# The guardian's arguments are the scratch folders.
# shellcheck disable=SC2016
rp_entrust "leader='' staged=''; trap '' HUP INT TERM; eval " 'tidy() {
  [ ! "$leader" ] || { kill -0 "$leader" && kill -KILL "-$leader"; }
  if [ -e "$staged" ] || [ -h "$staged" ]; then rm -f -- "$staged"; fi
  [ ! "$staged" ] || [ ! -e "$staged~" ] || rm -f -- "$staged~"
  for folder; do [ ! -O "$folder" ] || rm -rf -- "$folder"; done
}; trap "tidy \"\$@\"" EXIT'

rp_login() {
  for tool in cat stat readlink head base64 setsid sleep; do
    command -v $tool >/dev/null || rp_fail "the host has neither Python 3.7 nor the program $tool"
  done
  rp_field; id -u
  rp_field; id -g
  rp_field; umask
  rp_field "$PWD"
  rp_field; uname -snrm
  rp_field; uname -v
  rp_field; rp_restore_locale; cat /proc/self/environ || env -0
}

rp_look() { rp_require "$1"; rp_stat "$@"; }

# rp_stat PATH [-L]
rp_stat() {
  rp_field; stat ${2:+"$2"} -c '%f %u %g %s %i %d %t %T %h %b %o %X %Y %Z|%x|%y|%z|%U|%G' "$1" || return
  rp_field; [ "${2-}" ] || [ ! -h "$1" ] || readlink "$1"
  rp_field
  [ ! -r "$1" ] || printf r
  [ ! -w "$1" ] || printf w
  [ ! -x "$1" ] || printf x
}

# Sets $resolved. Older realpath programs refuse a path that does not exist.
rp_resolve() {
  case $1 in /*) rest=$1/ ;; *) rest=$PWD/$1/ ;; esac
  resolved='' links=0
  while [ "$rest" ]; do
    part=${rest%%/*} rest=${rest#*/}
    case $part in
      '' | .) ;;
      ..) resolved=${resolved%/*} ;;
      *)
        if [ -h "$resolved/$part" ] && [ $((links += 1)) -le 40 ]; then
          target=$(readlink "$resolved/$part" && echo .) || return
          case $target in /*) resolved='' ;; esac
          rest=${target%?.}/$rest
        else
          resolved=$resolved/$part
        fi
        ;;
    esac
  done
  resolved=${resolved:-/}
}

rp_realpath() { rp_resolve "$1" && rp_field "$resolved"; }
# These two end their shell, which saves a process.
rp_read() { rp_require "$1"; [ -p "$1" ] || exec cat "$1"; }
rp_hash() { [ ! -f "$1" ] || [ ! -r "$1" ] || { rp_field; exec "$2sum" <"$1"; }; }
rp_filesystem() { rp_field; stat -f -c '%s %S %b %a %c %d' "$1"; }

# rp_list PATH DEPTH [follow]
rp_list() {
  stat "$1/" >/dev/null || return
  [ -r "$1" ] || rp_fail 'Permission denied'
  root=$1 depth=$2 follow=${3-}
  rp_list_in "$1"
}

# The arguments are a folder and those above it, so that a link cannot lead in a circle.
rp_list_in() {
  for child in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    rp_present "$child" || continue
    rp_field "${child#"$root"/}"
    rp_stat "$child" || { rp_field; rp_field; }
    if [ $# -ge "$depth" ] || [ ! -d "$child" ] || { [ -h "$child" ] && [ ! "$follow" ]; }; then continue; fi
    for above; do
      # shellcheck disable=SC3013 # dash, ash and ksh all have -ef.
      [ ! "$child" -ef "$above" ] || continue 2
    done
    rp_list_in "$child" "$@"
  done
  return 0
}

# rp_each_match PATTERN FUNCTION: fails if nothing matches.
rp_each_match() {
  case $1 in *[*?[]*) ;; *) rp_present "$1" && { "$2" "$1"; return 0; }; return ;; esac
  rp_matched=false IFS=''
  for rp_match in $1; do
    case /$rp_match in */. | */..) continue ;; esac
    if rp_present "$rp_match"; then rp_matched=true; "$2" "$rp_match"; fi
  done
  unset IFS
  "$rp_matched"
}

rp_glob() { rp_each_match "$1" rp_field || true; }
rp_read_glob() { rp_each_match "$1" rp_read_match || true; }

rp_read_match() {
  [ -f "$1" ] || return
  rp_field "$1"
  rp_field
  if cat <"$1"; then rp_field read; else rp_field; fi
}

rp_find_program() {
  for candidate; do
    if [ -f "$candidate" ] && [ -x "$candidate" ]; then rp_field "$candidate"; return; fi
  done
}

# rp_account passwd|group KEY: prints the entry with this name or number.
rp_account() {
  while IFS=: read -r name password id rest; do
    case $2 in *[!0-9]*) found=$name ;; *) found=$id ;; esac
    if [ "$found" = "$2" ]; then printf '%s\n' "$name:$password:$id:$rest"; return; fi
  done <"/etc/$1"
  getent "$1" -- "$2" 2>/dev/null
}

rp_look_up() { entry=$(rp_account "$@") || return 0; rp_field "$entry"; }

# rp_id passwd|group KEY NOUN: prints a number, or nothing for an empty key.
rp_id() {
  case $2 in *[!0-9]*) ;; *) echo "$2"; return ;; esac
  entry=$(rp_account "$1" "$2") || rp_fail "failed to look up $3 $2"
  entry=${entry#*:*:}
  echo "${entry%%:*}"
}

# Sets $uid and $gid.
rp_ids() { uid=$(rp_id passwd "$1" user) && gid=$(rp_id group "$2" group); }

# rp_chown PATH OWNER GROUP [-h]
rp_chown() {
  rp_ids "$2" "$3" || return
  resolved=$1
  # Through a link, busybox would give the file whichever of the link's own ids was left out.
  [ "${4-}" ] || [ ! -h "$1" ] || rp_resolve "$1" || return
  [ ! "$uid$gid" ] || chown ${4:+"$4"} "$uid${gid:+:$gid}" "$resolved"
}

# The leading zeros make GNU chmod clear a folder's setgid bit too.
rp_chmod() { chmod "0000$2" "$1"; }

# rp_set_times PATH ATIME MTIME. busybox takes whole seconds only.
rp_set_times() {
  stat -L "$1" >/dev/null || return
  { touch -a -d "@$2" "$1" || touch -a -d "@${2%.*}" "$1"; } && { touch -m -d "@$3" "$1" || touch -m -d "@${3%.*}" "$1"; }
}

rp_rename() { if [ -d "$2" ]; then mv -fT "$1" "$2"; else mv -f "$1" "$2"; fi; }

# rp_link PATH STAGING TO [-s]
rp_link() {
  # shellcheck disable=SC3013
  if [ ! "${4-}" ] && [ ! -h "$1" ] && [ "$1" -ef "$3" ]; then return; fi
  rp_entrust staged= "${1%/*}/$2"
  ln ${4:+"$4"} -- "$3" "${1%/*}/$2" || return
  rp_rename "${1%/*}/$2" "$1" || { rm -f "${1%/*}/$2"; false; }
}

# rp_temp PATH file|directory|scratch
rp_temp() {
  umask 077
  [ "$2" != scratch ] || rp_entrust 'set -- "$@" ' "$1"
  if [ "$2" != file ]; then mkdir "$1"; else set -C; true >"$1"; fi || return
  case $1 in /*) rp_field "$1" ;; *) rp_field "$PWD/${1#./}" ;; esac
}

# rp_set_given FILE MODE. Asks only for what differs, because filesystems such as /etc/pve refuse every such request.
rp_set_given() {
  [ "$uid$gid$2" ] || return 0
  now=$(stat -L -c '%u:%g %a' "$1") || return
  ids=${now% *}
  if [ "$ids" != "${uid:-${ids%:*}}:${gid:-${ids#*:}}" ]; then
    rp_chown "$1" "$uid" "$gid" || return
    now=$(stat -L -c '%u:%g %a' "$1")
  fi
  [ "${2:-${now#* }}" = "${now#* }" ] || rp_chmod "$1" "$2"
}

# rp_has_acl FILE...
rp_has_acl() {
  if command -v getfacl >/dev/null; then [ "$(getfacl -scp -- "$@" 2>/dev/null)" ]; return; fi
  for file; do case $(ls -ldL "$file") in ??????????+*) return 0 ;; esac; done
  false
}

# rp_needs_acl MODEL: whether the staged file must be given the model's ACL, or its lack of one.
rp_needs_acl() { if rp_asks takes_default_acl; then rp_has_acl "$1"; else rp_has_acl "$1" "$rp_staged"; fi; }

# rp_copy_extended MODEL: the ACL, capabilities, label and other attributes. Only GNU cp can do it alone.
rp_copy_extended() {
  if said=$(cp --attributes-only --preserve=xattr "$1" "$rp_staged" 2>&1); then
    ! rp_needs_acl "$1" || { rp_drop_acl && cp --attributes-only --preserve=mode "$1" "$rp_staged"; }
    return
  fi
  case $said in *'nrecognized option'* | *'without xattr'*) ;; *) rp_fail "$said" ;; esac
  if command -v getfattr >/dev/null; then
    getfattr -d -m - -e hex -- "$1" 2>/dev/null | while IFS='=' read -r name value; do
      case $name in '' | '#'*) ;; *) setfattr -n "$name" -v "$value" "$rp_staged" || exit ;; esac
    done || return
  elif [ "$(PATH=$PATH:/usr/sbin:/sbin getcap "$1" 2>/dev/null)" ]; then
    rp_fail 'its capabilities would be lost; install attr, coreutils or Python on the host'
  else
    is_unseen=yes
  fi
  ! rp_needs_acl "$1" || getfacl -cnp -- "$1" | setfacl --set-file=- "$rp_staged"
}

# Drops the ACL that the staged file has from its folder. /proc has files with none.
rp_drop_acl() {
  setfacl -b "$rp_staged" 2>/dev/null || cp --attributes-only --preserve=mode /proc/self/environ "$rp_staged"
  chmod 600 "$rp_staged"
}

# Takes what was not given from $model, as far as the filesystem and the user's rights allow.
rp_set_attributes() {
  old=$(stat -L -c '%u:%g %a' "$model" 2>/dev/null)
  before=${old% *} usual=${old#* }
  if [ ! "$old" ]; then
    usual=$(printf %o $((0666 & ~$(umask))))
  elif [ "$inherit" = old ]; then
    [ "$uid" ] || chown "${before%:*}" "$rp_staged" 2>/dev/null
    [ "$gid" ] || chgrp "${before#*:}" "$rp_staged" 2>/dev/null
  else
    before=$(stat -c %u:%g "$rp_staged")
  fi
  rp_set_given "$rp_staged" '' || return
  if [ -f "$model" ]; then
    rp_copy_extended "$model" || return
  # Ansible makes a file in the home and moves it, so a default ACL applies only across filesystems.
  elif ! rp_asks takes_default_acl && rp_has_acl "$rp_staged" &&
    [ "$(stat -c %d "${rp_staged%/*}/")" = "$(stat -c %d ~/ 2>/dev/null)" ]; then
    rp_drop_acl || return
  fi
  [ "$mode" ] || rp_chmod "$rp_staged" "$usual" 2>/dev/null
  # This has the system take away setuid and capabilities, which were granted under another owner.
  if [ "$old" ] && ids=$(stat -c %u:%g "$rp_staged") && { [ "$ids" != "$before" ] || rp_asks drops_capabilities; }; then
    chown "${ids%:*}" "$rp_staged" 2>/dev/null
  fi
  [ "$inherit" != source ] || touch -r "$model" "$rp_staged" 2>/dev/null
  rp_set_given "$rp_staged" "$mode"
}

rp_from_input() {
  # shellcheck disable=SC2059 # rplay has escaped the content as a format.
  printf "$rp_input" | cat >"$rp_staged"
}

rp_from_file() { (rp_read "$1") >"$rp_staged"; }

# Whatever happens, every byte is taken off the line, or the shell would run the rest as commands.
rp_from_line() {
  printf %sg "$rp_mark"
  { head -c "$1" <&4 || kill -KILL $$; } | { cat >"$rp_staged" || { cat >/dev/null; false; }; } || return
  [ "$(stat -c %s "$rp_staged")" = "$1" ] || rp_fail 'the content was cut short'
}

rp_asks() { case $flags in *"$1"*) ;; *) false ;; esac; }
rp_overwrite() { true >>"$destination" && rp_set_given "$destination" "$mode" && cat "$rp_staged" >"$destination"; }

# Replaces a file whose attributes nothing here can read, by keeping its inode. The staged file stands in
# under the name while the old one is filled, so a reader still finds one whole content or the other.
rp_refill() {
  [ "$(stat -c %h "$destination")" = 1 ] || rp_cannot_refill 'it has hard links' || return 0
  [ "$(head -c 4 "$destination")" != "$(printf '\177ELF')" ] || rp_cannot_refill 'it is a program' || return 0
  # shellcheck disable=SC3067
  [ -O "$destination" ] || [ "$(id -u)" = 0 ] || rp_cannot_refill 'it belongs to another user' || return 0
  if ! said=$(ln "$destination" "$rp_staged~" 2>&1); then
    # A filesystem without hard links has no attributes either, and a bind mount is overwritten in place.
    case $said in *'ot permitted' | *'ot supported' | *'ot implemented' | *'ross-device link') return 0 ;; esac
    rp_fail "$said"
  fi
  mv -f "$rp_staged" "$destination" || { rm -f "$rp_staged~"; exit 1; }
  mv -f "$rp_staged~" "$rp_staged" || exit
  if rp_is_open "$rp_staged" && sleep 1 && rp_is_open "$rp_staged"; then
    rp_asks unsafe_writes || mv -f "$rp_staged" "$destination"
    rp_cannot_refill 'a process has it open' || exit 0
  fi
  { rp_chmod "$rp_staged" 600 && rp_set_given "$rp_staged" '' && cat "$destination" >"$rp_staged" &&
    rp_chmod "$rp_staged" "$(stat -c %a "$destination")"; } ||
    rp_fail 'the file has its new content, but has lost any ACL and extended attributes'
  sync "$rp_staged" 2>/dev/null || true
}

# Returns, with a failure, only if the task allows the file to be replaced all the same.
rp_cannot_refill() {
  rp_asks unsafe_writes || rp_fail "$1, and so would lose any ACL and extended attributes, which this host cannot read; \
install attr, coreutils or Python there, or set unsafe_writes to do without them"
  false
}

rp_is_open() {
  # shellcheck disable=SC3013
  for descriptor in /proc/[0-9]*/fd/*; do [ ! "$descriptor" -ef "$1" ] || return 0; done
  false
}

# rp_write PATH STAGING MODE OWNER GROUP FOLLOW FLAGS INHERIT FUNCTION [ARGUMENT]
rp_write() {
  mode=$3 flags=$7 inherit=$8 is_unseen=''
  rp_ids "$4" "$5" || return
  case $1 in /*) destination=$1 ;; *) destination=$PWD/$1 ;; esac
  [ ! "$6" ] || { rp_resolve "$1" && destination=$resolved; } || return
  case $inherit in old) model=$destination ;; source) model=${10-} ;; *) model='' ;; esac
  rp_staged=${destination%/*}/$2
  for folder in /tmp /var/tmp; do ! rp_asks unsafe_writes || [ -w "${rp_staged%/*}/" ] || rp_staged=$folder/$2; done
  rp_entrust staged= "$rp_staged"
  trap '! rp_present "$rp_staged" || rm -f "$rp_staged"' EXIT
  trap 'exit 1' HUP INT TERM PIPE
  (umask 077; set -C; true >"$rp_staged") && "$9" "${10-}" && rp_set_attributes || exit
  sync "$rp_staged" 2>/dev/null
  (rp_validate) || exit
  if rp_asks in_place; then rp_overwrite; return; fi
  if [ "$is_unseen" ] && [ "$inherit" = old ] && [ ! -h "$destination" ]; then rp_refill; fi
  rp_rename "$rp_staged" "$destination" || { rp_asks unsafe_writes && rp_overwrite; } || return
  # Some filesystems have one label for all files, so this may fail.
  if [ -e /sys/fs/selinux/enforce ] && { [ "$inherit" != old ] || [ ! "$old" ]; }; then
    PATH=/usr/sbin:/sbin:/usr/bin restorecon -F "$destination" >/dev/null 2>&1 || true
  fi
}

# rp_run FOLDER CREATES REMOVES SECONDS PROGRAM [ARGUMENT...]
# It uses pipes alone, so it works on a full or read-only disk. Each part reports to the monitor.
rp_run() {
  [ ! "$1" ] || cd -P "$1" 2>/dev/null || { stat "$1/" >/dev/null && rp_fail 'Permission denied'; } || return
  if [ "$2" ] && rp_each_match "$2" true; then rp_field already_created; return; fi
  if [ "$3" ] && ! rp_each_match "$3" true; then rp_field already_removed; return; fi
  rp_seconds=$4
  shift 4
  {
    rp_ticker 2>/dev/null 3>&- 4<&- 9>&- &
    echo "ticker $!"
    { { rp_launch "$@" | rp_copy >&3; } 5>&1 | rp_copy | base64 | rp_send_errors; } 6>&1 2>/dev/null
    echo finished
  } | rp_monitor
}

# For a command that only reads, after which rp need not look for changes to the login.
rp_query() { rp_run "$@"; }

# It takes its sleep with it, since any process of a user keeps that user from being changed.
rp_ticker() {
  trap '' HUP
  trap 'kill -KILL $!; wait; exit' TERM
  while sleep 1 >/dev/null & wait $!; do echo tick || exit; done
}

# The command tells the guardian of itself, since the monitor may be killed before it could.
rp_launch() {
  # shellcheck disable=SC2059,SC2016
  printf "$rp_input" | (
    rp_restore_locale
    rp_environment && rp_check_program "$1" &&
      exec "$rp_setsid" /bin/sh -c 'trap : PIPE; echo "{ leader=$$; }" >&9 2>/dev/null
        echo "leader $$" >&6 && exec "$@" 6>&- 9>&-' sh "$@" 2>&5 3>&- 4<&- 5>&-
  )
  echo "exited $?" >&6
}

rp_check_program() {
  case $1 in */*) rp_folders=: ;; *) rp_folders=$PATH: ;; esac
  rp_reason='No such file or directory'
  while [ "$rp_folders" ]; do
    rp_folder=${rp_folders%%:*} rp_folders=${rp_folders#*:}
    rp_program=${rp_folder:+$rp_folder/}$1
    if [ -f "$rp_program" ] && [ -x "$rp_program" ]; then return; fi
    [ ! -e "$rp_program" ] || rp_reason='Permission denied'
  done
  echo "refused $rp_reason" >&6
  false
}

# A daemon may hold the pipe open for ever, so the monitor must be able to end the copy.
rp_copy() {
  exec 7<&0
  cat <&7 5>&- &
  echo "copier $!" >&6
  wait
}

rp_send_errors() { while read -r rp_line; do printf '%se%s\n' "$rp_mark" "$rp_line"; done >&3; }

rp_monitor() {
  trap '' HUP PIPE
  rp_ticks=0 rp_lingered=0 rp_leader='' rp_copiers='' rp_code='' rp_late='' rp_reason=''
  while read -r rp_event rp_value; do
    case $rp_event in
      ticker) rp_ticker=$rp_value ;;
      leader) rp_leader=$rp_value ;;
      copier) rp_copiers="$rp_copiers $rp_value" ;;
      exited) rp_code=$rp_value rp_leader=''; echo '{ leader=; }' >&9 2>/dev/null ;;
      refused) rp_reason=$rp_value ;;
      finished) break ;;
      tick) rp_tick 2>/dev/null ;;
    esac
  done
  [ ! "$rp_leader" ] || kill -KILL "-$rp_leader"
  kill "$rp_ticker" 2>/dev/null
  [ ! "$rp_reason" ] || rp_fail "$rp_reason"
  rp_field "${rp_late:-$rp_code}"
  [ "$rp_late$rp_code" = 0 ] || return "$rp_unsuccessful"
}

rp_tick() {
  rp_ticks=$((rp_ticks + 1))
  if [ "$rp_leader" ] && [ "$rp_seconds" ] && [ $rp_ticks -ge "$rp_seconds" ]; then rp_late=timed_out; fi
  # The heartbeat fails once rplay has gone, and the signal once the agent itself has been killed.
  if ! printf %sb "$rp_mark" || ! kill -0 $$ || [ "$rp_late" ]; then
    [ ! "$rp_leader" ] || kill -KILL "-$rp_leader"
  fi
  # shellcheck disable=SC2086
  if [ "$rp_code" ] && [ $((rp_lingered += 1)) = 3 ]; then kill $rp_copiers; fi
}

echo 'rplay sh'
rp rp_login
rp_login_home=$([ ! "${SUDO_USER-}" ] || rp_account passwd "$SUDO_USER" | cut -d: -f6)
rp_first_stamp=$(rp_stamp)
