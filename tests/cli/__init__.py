"""Tests of the program that need no cluster."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.running")
