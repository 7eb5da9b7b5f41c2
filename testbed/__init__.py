"""A real Kubernetes control plane on loopback, and what tests and benchmarks need around it."""

from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
LOOPBACK = "127.0.0.1"

Json = dict[str, Any]
