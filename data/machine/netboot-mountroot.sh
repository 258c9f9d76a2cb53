#!/bin/sh
# initramfs-tools reads this as its boot script, and sets the variables.
# shellcheck disable=SC2154
mountroot() {
  for module in loop squashfs overlay; do modprobe "$module"; done
  wait_for_udev 30
  configure_networking
  for server in $IPV4DNS0 $IPV4DNS1; do
    [ "$server" = 0.0.0.0 ] || echo "nameserver $server" >>/etc/resolv.conf
  done
  until /ingot/busybox sh /ingot/helper "$rootmnt"; do
    panic "ingot: there is no root file system"
  done
}
