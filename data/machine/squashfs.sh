#!/bin/bash
# Packs the tar file on stdin. Every kernel reads gzip, while zstd needs Linux 4.14.
tar2sqfs --quiet --no-skip --exportable --compressor gzip --comp-extra level=5 \
  --num-jobs "$JOBS" --defaults "mtime=$SOURCE_DATE_EPOCH" result
