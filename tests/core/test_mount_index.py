"""The index of mounts answers as a search of them does."""

from hypothesis import given
from hypothesis import strategies as st

from conformance.model.launch import Mount, MountKind
from conformance.model.mounts import Mounts, mount_at, ways_to
from tests.seeded import seeded

paths = st.lists(st.sampled_from(["a", "ab", "b", ""]), max_size=3).map(lambda p: "/" + "/".join(p))
mounts = st.builds(Mount, st.sampled_from(MountKind), paths, paths, st.booleans())


@seeded(300)
@given(st.lists(mounts, max_size=6), paths)
def test_the_index_changes_no_answer(listed, path):
    assert mount_at(Mounts(listed), path) == mount_at(listed, path)
    assert ways_to(Mounts(listed), path) == ways_to(listed, path)
