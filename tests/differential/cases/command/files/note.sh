#!/bin/sh
echo "$# $1 in $PWD" >>/srv/script.log
printf done
exit "${2:-0}"
