#!/bin/bash
# The CUDA tests, then the benchmark. Arguments go to `mmt bench`.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -c "import sys, torch; sys.exit(None if torch.cuda.is_available() else 'torch sees no GPU')"
python3 -m pytest -q test/runtime/test_cuda.py
python3 -m multimodal_tracker.cli.main bench --device cuda --reference none \
  --models accurate,prompttrack,3dpt-ostrack "$@"
