#!/bin/sh
# initramfs-tools reads this as its boot script, and sets the variables.
# shellcheck disable=SC1091,SC2154
. /scripts/local

mountroot() {
  local_mount_root
  /ingot/busybox sh /ingot/helper "$ROOT" "$rootmnt" "$readonly" ||
    log_warning_msg "ingot: the root file system could not be grown"
}
