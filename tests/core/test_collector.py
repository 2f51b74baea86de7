"""The collector is stopped only in a Python whose parser it can break."""

import gc
import sys

import pytest

from conformance.base.collector import safe_parsing


@pytest.mark.parametrize(
    ("version", "collects"), [((3, 11, 7), False), ((3, 11, 8), True), ((3, 12, 0), True)]
)
def test_it_is_stopped_only_before_3_11_8(version, collects, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", version)
        with safe_parsing():
            assert gc.isenabled() is collects
    assert gc.isenabled()
