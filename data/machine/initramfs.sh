#!/bin/bash
# Ours goes first, since older kernels read nothing after an lz4 stream.
bash -euo pipefail /in/machine/cpio.sh >result
cat /in/initramfs >>result
