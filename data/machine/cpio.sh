#!/bin/bash
# Prints an archive to go in front of an image's initramfs. It makes initramfs-tools mount the root
# through /in/mountroot, which can use BusyBox, /in/helper, and the programs that are named.
umask 022
mkdir -p /tmp/extra/{conf/conf.d,scripts,ingot/lib}
cd /tmp/extra || exit
echo BOOT=ingot >conf/conf.d/ingot
cp /in/mountroot scripts/ingot
cp /in/helper /usr/bin/busybox ingot/
if [[ -e /in/root.sha256 ]]; then cp /in/root.sha256 ingot/; fi
for name in "$@"; do
  program=$(command -v "$name")
  cp "$program" ingot/
  ldd "$program" | grep -o '/[^ ]*' | xargs cp --target-directory ingot/lib
done
find . -mindepth 1 -exec touch --date "@$SOURCE_DATE_EPOCH" {} +
find . -mindepth 1 -printf '%P\n' | sort |
  cpio --quiet --create --format newc --reproducible --owner 0:0
