"""How much memory a process holds."""

from __future__ import annotations

import re
from pathlib import Path


def megabytes(pid: int, field: str) -> float:
    """A process's VmRSS (resident now) or VmHWM (at its peak). 0 once it has ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(rf"{field}:\s*(\d+)", status))) * 1024 / 1e6
