#!/bin/sh
# Takes a moment. If a fault struck meanwhile, it stays, so that the suite sees whether anything stops it.
echo $$ >/run/lingering
sleep 0.05
[ "$(cat /run/held 2>/dev/null)" != $$ ] || exec sleep 3600
