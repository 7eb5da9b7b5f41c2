"""The pages of docs/, and a reader's shell in which to run the commands that they show."""

import contextlib
import re
import subprocess
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from testbed import REPOSITORY, programs
from testbed.allot import SANITIZER_REPORT, binary
from testbed.commands import PATIENCE_SECONDS
from testbed.processes import isolated_environment

DOCS = REPOSITORY / "docs"
_HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)
_BASH = ("bash", "-euo", "pipefail", "-c")
# Its input closes however this process ends, and it then stops all that the script has started.
_KEEPER = '(eval "$0") </dev/null & read -r _ || kill 0'


class Page:
    def __init__(self, name: str) -> None:
        self.text = (DOCS / name).read_text()

    def blocks(self, language: str, heading: str | None = None) -> list[str]:
        """Those that stand right under the heading, or else all."""
        found, current = [], None
        for match in _HEADING_OR_BLOCK.finditer(self.text):
            current = match["heading"] or current
            if match["language"] == language and heading in (None, current):
                found.append(textwrap.dedent(match["text"]))
        return found

    def commands(self, heading: str | None = None) -> list[str]:
        return self.blocks("sh", heading)

    def transcripts(self) -> list[tuple[str, str]]:
        """Each command that is shown after a prompt, with its output."""
        parts = (block.removeprefix("$ ").partition("\n") for block in self.blocks("console"))
        return [(command, output) for command, _, output in parts]


class Shell:
    """In a home that looks like a checkout, with allot and kubectl in ~/bin."""

    def __init__(self, home: Path, kubeconfig: Path) -> None:
        self.home = home
        if not home.exists():
            (home / "bin").mkdir(parents=True)
            (home / "bin" / "kubectl").symlink_to(programs.kubernetes()["kubectl"])
            for name in ("allot", "kubectl-allot"):
                (home / "bin" / name).symlink_to(binary())
            for name in ("deploy", "examples"):
                (home / name).symlink_to(REPOSITORY / name)
        self.env = isolated_environment(home)
        for name in ("COLUMNS", "NO_COLOR"):
            self.env.pop(name, None)
        self.env |= {"PATH": f"{home / 'bin'}:{self.env['PATH']}", "KUBECONFIG": str(kubeconfig)}
        self.env |= {"LC_ALL": "C.UTF-8", "TERM": "xterm"}

    def run(self, script: str, *, status: int = 0, **env: str) -> str:
        """Returns the standard output. The first command that fails ends it."""
        result = subprocess.run(
            [*_BASH, script],
            cwd=self.home,
            env=self.env | env,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert result.returncode == status, f"{script}\n{result.stdout}{result.stderr}"
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result.stdout

    @contextlib.contextmanager
    def running(self, script: str, **env: str) -> Iterator[Callable[[], str]]:
        """For commands that go on until they are stopped. Yields a reader of their output."""
        file = self.home / f"output-{len(list(self.home.iterdir()))}"
        with file.open("w") as output:
            keeper = subprocess.Popen(
                [*_BASH, _KEEPER, script],
                cwd=self.home,
                env=self.env | env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        try:
            yield file.read_text
        finally:
            _, errors = keeper.communicate(timeout=PATIENCE_SECONDS)  # Until the last has ended.
            print(f"--- {script}\n{file.read_text()}{errors}")
        assert not SANITIZER_REPORT.search(errors)
