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
    ],
)
def test_includes_must_point_down(tmp_path, include, objection):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "pod.c").write_text(f"#include {include}\n")
    assert [objection in each for each in findings(tmp_path)] == ([True] if objection else [])
