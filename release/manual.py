"""Writes man pages and shell completions from what `allot --help` and its commands print."""

import argparse
import re
import shlex
import subprocess
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADING = re.compile(r"^([A-Z][A-Za-z ]*):\n(?=  )", re.MULTILINE)
FLAG = re.compile(r"  (?:-(\w), |    )--([\w-]+)(?: (\S+))?(?: +(.*))?")
COMMAND = re.compile(r"  ([\w-]+) +(.*)")
PATH_OPERAND = re.compile(r"\b(FILE|DIR|PATH)\b")


@dataclass
class Flag:
    letter: str | None
    name: str
    operand: str | None
    text: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def takes_path(self) -> bool:
        return bool(PATH_OPERAND.search(self.operand or ""))


class Command:
    """A command's help, and those of the commands under it."""

    def __init__(self, program: Path, words: tuple[str, ...] = (), summary: str = "") -> None:
        self.words = ("allot", *words)
        text = subprocess.check_output([program, *words, "--help"], text=True)
        head, *rest = HEADING.split(text)
        self.sections = dict(zip(rest[::2], rest[1::2], strict=True))
        before, _, after = head.partition("Usage: ")
        usage, _, after = after.partition("\n\n")
        self.usage: str = usage
        self.summary = summary or before.strip()
        self.description = (before + after).strip() or summary
        self.flags = list(parse_flags(self.sections.pop("Flags", "")))
        listed = map(COMMAND.fullmatch, self.sections.pop("Commands", "").splitlines())
        self.commands = [Command(program, (*words, each[1]), each[2]) for each in listed if each]
        if not any(flag.name == "help" for flag in self.flags):
            self.flags.append(Flag("h", "help", None, "Print this help."))

    @property
    def page(self) -> str:
        return "-".join(self.words)

    @property
    def takes_paths(self) -> bool:
        return bool(PATH_OPERAND.search(self.usage))

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.commands:
            yield from command.walk()


def parse_flags(section: str) -> Iterator[Flag]:
    for entry in re.split(r"\n(?= {2,6}-)", section.rstrip()):
        first, *further = entry.split("\n")
        if match := FLAG.fullmatch(first):
            text = " ".join(" ".join([match[4] or "", *further]).split())
            yield Flag(match[1], match[2], match[3], text)
        elif entry:
            raise ValueError(f"this is no flag's help: {first!r}")


def first_sentence(text: str) -> str:
    return re.split(r"\.(?: |$)", text)[0]


def roff(text: str) -> str:
    """Text that stays text, and whose dashes and quotes can be pasted into a shell."""
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "~": r"\(ti", "`": r"\(ga", "^": r"\(ha"}
    escaped = "".join(escapes.get(each, each) for each in text)
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)


def man_page(command: Command, version: str) -> Iterator[str]:
    yield f'.TH {roff(command.page.upper())} 1 "" "allot {version}" "allot manual"'
    yield f".nh\n.ad l\n.SH NAME\n{roff(command.page)} \\- {roff(first_sentence(command.summary))}"
    yield f".SH SYNOPSIS\n.nf\n{roff(command.usage)}\n.fi"
    yield ".SH DESCRIPTION\n" + roff(command.description).replace("\n\n", "\n.PP\n")
    if command.commands:
        yield ".SH COMMANDS"
    for each in command.commands:
        yield f".TP\n.BR {roff(each.page)} (1)\n{roff(each.summary)}"
    yield ".SH OPTIONS"
    for flag in command.flags:
        names = ", ".join(rf"\fB{roff(each)}\fR" for each in flag.spellings)
        operand = rf" \fI{roff(flag.operand)}\fR" if flag.operand else ""
        yield f".TP\n{names}{operand}\n{roff(flag.text)}"
    for heading, text in command.sections.items():
        yield f".SH {heading.upper()}\n.EX\n{roff(textwrap.dedent(text).strip())}\n.EE"
    yield ".SH EXIT STATUS\n0 if done, 1 if it failed, 2 for wrong usage."
    if parent := command.words[:-1]:
        yield f".SH SEE ALSO\n.BR {roff('-'.join(parent))} (1)"


def bash(root: Command) -> Iterator[str]:
    yield "_allot_describe() {\n    case $1 in"
    for command in root.walk():
        lists = {
            "commands": [each.words[-1] for each in command.commands],
            "flags": [f"--{flag.name}" for flag in command.flags],
            "with_value": [each for f in command.flags if f.operand for each in f.spellings],
            "with_path": [each for f in command.flags if f.takes_path for each in f.spellings],
            "paths": ["yes"] * command.takes_paths,
        }
        assignments = (f"{name}={shlex.quote(' '.join(words))}" for name, words in lists.items())
        yield f"    {command.page}) {' '.join(assignments)} ;;"
    yield "    esac\n}"
    yield (Path(__file__).parent / "completion.bash").read_text()


def zsh_flag(flag: Flag, spelling: str) -> str:
    text = re.sub(r"([][:\\])", r"\\\1", first_sentence(flag.text))
    if not flag.operand:
        return f"{spelling}[{text}]"
    joint = "=" if spelling.startswith("--") else "+"
    operand = flag.operand.replace(":", r"\:")
    return f"*{spelling}{joint}[{text}]:{operand}:{'_files' if flag.takes_path else ' '}"


def zsh(root: Command) -> Iterator[str]:
    yield "#compdef allot kubectl-allot"
    for command in root.walk():
        specs = [zsh_flag(flag, each) for flag in command.flags for each in flag.spellings]
        specs += ["*:file:_files"] * command.takes_paths
        specs += ["1: :->command", "*:: :->rest"] * bool(command.commands)
        yield f"__{command.page}() {{\n  local context state state_descr line; local -A opt_args"
        yield f"  _arguments {shlex.join(specs)} && return"
        if command.commands:
            items = (f"{each.words[-1]}:{each.summary}" for each in command.commands)
            yield f"  local -a known=({shlex.join(items)})"
            yield "  [[ $state == command ]] && { _describe command known; return }"
            yield f"  local next=__{command.page}-$words[1]\n  (( $+functions[$next] )) && $next"
        yield "}"
    yield '__allot "$@"'


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"([\\'])", r"\\\1", text) + "'"


def fish(root: Command) -> Iterator[str]:
    yield (Path(__file__).parent / "completion.fish").read_text()
    for command in root.walk():
        begin = f"complete -c allot -n '__allot_at {' '.join(command.words[1:])}'"
        for each in command.commands:
            only_here = f"complete -c allot -n '__allot_just_at {' '.join(command.words[1:])}'"
            yield f"{only_here} -a {each.words[-1]} -d {fish_quote(each.summary)}"
        if command.commands:
            begin = begin.replace("__allot_at", "__allot_just_at")
        for flag in command.flags:
            letter = f" -s {flag.letter}" if flag.letter else ""
            value = " -r -F" if flag.takes_path else " -x" if flag.operand else ""
            text = fish_quote(first_sentence(flag.text))
            yield f"{begin}{letter} -l {flag.name}{value} -d {text}"
        if command.takes_paths:
            yield f"{begin} -F"


def write_all(program: Path, share: Path) -> None:
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    root = Command(program)
    files = {f"man/man1/{each.page}.1": man_page(each, version) for each in root.walk()} | {
        "man/man1/kubectl-allot.1": iter([".so man1/allot.1"]),
        "bash-completion/completions/allot": bash(root),
        "zsh/site-functions/_allot": zsh(root),
        "fish/vendor_completions.d/allot.fish": fish(root),
    }
    for name, lines in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("share", type=Path, help="a folder to fill, laid out as PREFIX/share is")
    arguments = parser.parse_args()
    write_all(arguments.program.resolve(), arguments.share)
