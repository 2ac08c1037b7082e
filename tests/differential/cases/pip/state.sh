# shellcheck shell=sh
find /srv -name '*.dist-info' ! -name 'pip-*' ! -name 'setuptools-*' -printf '%p %M\n' | LC_ALL=C sort
