#!/bin/bash
# Train the shipped head and prompts from nothing, on Debian or Ubuntu. See docs/model_card.md.
#   tools/train_head.sh M3SVD_FOLDER WORK_FOLDER
set -euo pipefail
m3svd=$(realpath "$1")
mkdir -p "$2"
work=$(realpath "$2")
cd "$(dirname "$0")/.."

if [[ ! -d $work/data ]]; then
  (cd "$work" && apt-get download openclipart-png python3-skimage)
  for package in "$work"/*.deb; do dpkg -x "$package" "$work/packages"; done
  python -m tools.prompt_data "$m3svd" "$work/packages" "$work/data.partial"
  mv "$work/data.partial" "$work/data"
fi
mmt train head --data "$work/data/train" --validation "$work/data/validation" --workers 0 --out "$work/head"
python -m tools.ship_head "$work/head"
