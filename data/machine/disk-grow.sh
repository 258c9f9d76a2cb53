#!/bin/sh
# Grows the mounted root to the end of its disk, if it is the last partition. BusyBox runs this in
# the initramfs at every boot, so growth that was cut short is completed.
set -eu
device=$(readlink -f "$1")
mount_point=$2
read_only=$3

tool() {
  program=/ingot/$1
  shift
  loader=$(echo /ingot/lib/ld-linux*)
  "$loader" --library-path /ingot/lib "$program" "$@"
}

case " $(cat /proc/cmdline) " in *" ingot.grow=no "*) exit 0 ;; esac
partition=$(readlink -f "/sys/class/block/${device##*/}")
[ -e "$partition/partition" ] || exit 0
disk=${partition%/*}
start=$(cat "$partition/start")
for other in "$disk"/*/start; do
  [ "$(cat "$other")" -le "$start" ] || exit 0
done

# Up to 2 MiB are left by alignment and the second copy of the table.
if [ $(($(cat "$disk/size") - start - $(cat "$partition/size"))) -gt 8192 ]; then
  number=$(cat "$partition/partition")
  echo "ingot: growing $device"
  echo ,+ | tool sfdisk --quiet --force --no-reread --no-tell-kernel -N "$number" "/dev/${disk##*/}"
  tool partx --update --nr "$number" "/dev/${disk##*/}"
fi

if [ "$read_only" = y ]; then
  mount -o remount,rw "$device" "$mount_point"
  trap 'mount -o remount,ro "$device" "$mount_point"' EXIT
fi
if ! said=$(tool resize2fs "$device" 2>&1); then
  echo "$said"
  exit 1
fi
