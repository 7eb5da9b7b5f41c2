"""What holds for all pages of docs/. The tests that follow them say `Page("NAME").commands`."""

import re

from testbed import REPOSITORY
from testbed.manual import DOCS, Page

PAGES = sorted(file.name for file in DOCS.glob("*.md"))
NEEDS_A_GPU = {"limiter.md"}
MAKE_COMMAND = re.compile(r"^(?:\w+=\S+ )*make ([a-z-]+)", re.MULTILINE)


def shows_more_than_make(page):
    lines = "".join(page.commands()).replace("\\\n", "").splitlines()
    return page.transcripts() or any(line and not MAKE_COMMAND.match(line) for line in lines)


def test_a_test_follows_every_page_that_shows_commands():
    tests = "".join(file.read_text() for file in (REPOSITORY / "tests").rglob("*.py"))
    followed = set(re.findall(r'Page\("([\w.-]+)"\)\.(?:commands|transcripts)', tests))

    assert {name for name in PAGES if shows_more_than_make(Page(name))} - followed == NEEDS_A_GPU


def test_make_has_every_target_that_is_shown():
    targets = re.findall(r"^([a-z-]+):", (REPOSITORY / "Makefile").read_text(), re.MULTILINE)
    shown = MAKE_COMMAND.findall("".join(text for name in PAGES for text in Page(name).commands()))

    assert shown
    assert set(shown) - set(targets) == set()


def test_the_readme_installs_by_the_commands_that_are_tested():
    def lines_of(blocks):
        return {line.partition("#")[0].strip() for line in "".join(blocks).splitlines()}

    shown = lines_of(Page("../README.md").commands("On your cluster"))
    tested = lines_of(Page("install.md").commands("On a cluster"))

    # tests/cluster/test_entry_points.py applies the example.
    assert shown - tested == {"kubectl apply -f examples/pods/slice.yaml"}


def prose_of(file):
    return re.sub(r"^ *```.*?^ *```", "", file.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(file):
    headings = re.findall(r"^#+ (.*)", prose_of(file), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def leads_somewhere(source, link):
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    return target.exists() and (
        not anchor or target.suffix != ".md" or anchor in anchors_of(target)
    )


def test_every_link_leads_somewhere():
    files = [*DOCS.glob("*.md"), *REPOSITORY.glob("*.md")]
    links = [(f, link) for f in files for link in re.findall(r"\]\(([^):]+)\)", prose_of(f))]

    assert links
    assert [(file.name, link) for file, link in links if not leads_somewhere(file, link)] == []
