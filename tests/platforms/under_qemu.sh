#!/bin/sh
# Runs an arm64 program under qemu-user. It can start another only if the kernel knows of qemu; if
# it does not, it is told in a namespace of this command's own, which needs Linux 6.7.
formats=/proc/sys/fs/binfmt_misc
if [ -e $formats/qemu-aarch64 ]; then exec "$@"; fi
elf='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
RULE=":qemu-aarch64:M::$elf:$mask:$(command -v qemu-aarch64):" exec unshare --user --map-root-user --mount sh -c \
  "mount -t binfmt_misc none $formats && printf %s \"\$RULE\" > $formats/register && exec \"\$@\"" sh "$@"
