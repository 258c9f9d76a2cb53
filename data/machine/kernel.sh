#!/bin/bash
# Ubuntu's arm64 kernels are gzip files, which firmware cannot start.
gzip --decompress --stdout --force /in/kernel >result
