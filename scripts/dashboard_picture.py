"""Takes the dashboard's picture. From the repository's root, after `make`:

python3 -m scripts.dashboard_picture docs/dashboard.png
"""

import argparse
import contextlib
import json
import tempfile
from pathlib import Path

from testbed.browser import chromium
from testbed.commands import allot
from testbed.showcase import NODES_A_UNIT, showcase

NAME = "example-cluster"


def main() -> None:
    parser = argparse.ArgumentParser(description="Takes the dashboard's picture.")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--nodes", type=int, default=NODES_A_UNIT)
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 672))
    options = parser.parse_args()

    manifests = showcase(max(1, options.nodes // NODES_A_UNIT))
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, browser.tab() as tab:
        page = Path(folder, "page.html")
        Path(folder, NAME).write_text(json.dumps({"kind": "List", "items": manifests}))
        with contextlib.chdir(folder):  # The page names its input.
            allot("simulate", "--html", page, NAME)
        tab.resize(*options.size)
        tab.prefer(options.theme)
        tab.open(page.as_uri(), ".node")
        options.picture.write_bytes(tab.screenshot())


if __name__ == "__main__":
    main()
