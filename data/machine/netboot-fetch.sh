#!/bin/sh
# Fetches the root into memory, checks it, and mounts it beneath an overlay. BusyBox runs this in
# the initramfs.
set -euf
mount_point=$1
memory=/run/netboot

url=
read -r command_line </proc/cmdline
for word in $command_line; do
  case $word in ingot.url=*) url=${word#*=} ;; esac
done
case $url in
  http://* | https://*) ;;
  *)
    echo "ingot: ingot.url must be the HTTP address of the netboot folder, but is '$url'"
    exit 1
    ;;
esac
url=${url%/boot.ipxe}
url=${url%/}/root.squashfs

fetch() {
  echo "ingot: fetching $url"
  wget -q -T 60 -O "$memory/root.squashfs" "$url" || return
  [ "$(sha256sum <"$memory/root.squashfs" | cut -c -64)" = "$(cat /ingot/root.sha256)" ] && return
  echo "ingot: $url is not the root that this initrd.img was built with"
  return 1
}

mkdir -p "$memory"
grep -q " $memory " /proc/mounts || mount -t tmpfs -o mode=755,size=90% netboot "$memory"
# A whole cluster may be asking at once.
pause=1
until fetch; do
  [ "$pause" -le 16 ] || exit 1
  sleep "$pause"
  pause=$((pause * 2))
done

chmod 400 "$memory/root.squashfs"
mkdir -p "$memory/lower" "$memory/upper" "$memory/work"
mount -t squashfs -o loop,ro "$memory/root.squashfs" "$memory/lower"
mount -t overlay -o "lowerdir=$memory/lower,upperdir=$memory/upper,workdir=$memory/work" \
  overlay "$mount_point"
