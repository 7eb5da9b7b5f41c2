"""Tests of allot against a real etcd and kube-apiserver."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.scenario")
