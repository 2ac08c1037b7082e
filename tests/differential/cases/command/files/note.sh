#!/bin/sh
echo "$# $1 in $PWD" >>/srv/script.log
printf finished
exit "${2:-0}"
