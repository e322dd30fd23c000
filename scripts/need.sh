#!/bin/sh
# need.sh NAME PACKAGE...: makes sure that a program, or a file, from Debian's packages is there.
# It installs them only for root, as in a container; anyone else is told the command.
set -eu
wanted=$1
shift
if command -v "$wanted" > /dev/null || [ -e "$wanted" ]; then exit 0; fi
if [ "$(id -u)" = 0 ] && command -v apt-get > /dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive exec apt-get install -y -qq --no-install-recommends "$@"
fi
echo "error: $wanted was not found" >&2
echo "  hint: on Debian or Ubuntu: sudo apt install $*" >&2
exit 1
