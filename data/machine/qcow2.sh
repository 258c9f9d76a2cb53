#!/bin/bash
# With one writer, clusters are laid out in the disk's order.
qemu-img convert -f raw -O qcow2 -o compat=1.1 -m 1 /in/source result
