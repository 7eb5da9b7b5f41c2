"""The check on includes can fail."""

import pytest

from scripts.check_layers import findings


@pytest.mark.parametrize(
    ("include", "objection"),
    [
        ('"base/buf.h"', None),
        ('"sched/sched.h"', "is above model/"),
        ("<sched/sched.h>", "is above model/"),
        ('"../sched/sched.h"', "does not start with a layer"),
        ("<time.h>", "is pure"),
        ('"limiter/layout.h"', "cannot use"),
    ],
)
def test_includes_must_point_down(tmp_path, include, objection):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "pod.c").write_text(f"#include {include}\n")
    assert [objection in each for each in findings(tmp_path)] == ([True] if objection else [])


@pytest.mark.parametrize(
    ("layer", "header", "is_allowed"),
    [
        ("node", "limiter/layout.h", True),
        ("node", "limiter/books.h", False),
        ("limiter", "limiter/books.h", True),
        ("limiter", "base/buf.h", False),
    ],
)
def test_the_limiter_shares_only_its_layout(tmp_path, layer, header, is_allowed):
    (tmp_path / layer).mkdir()
    (tmp_path / layer / "some.c").write_text(f'#include "{header}"\n')
    assert (list(findings(tmp_path)) == []) == is_allowed
