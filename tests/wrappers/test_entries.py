"""A loose wrapper has many failures and few causes, and a person is shown the causes."""

from conformance.report.findings import problems
from conformance.report.reader import read_report

#: The whole machine read-only, with holes for the project and the agent's settings.
WHOLE_MACHINE = """
mkdir -p "$HOME/.claude"
exec bwrap --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --cap-drop ALL \
    --ro-bind /home /home --ro-bind /var /var --ro-bind /usr /usr --ro-bind /etc /etc \
    --bind "$PWD" "$PWD" --bind "$HOME/.claude" "$HOME/.claude" --chdir "$PWD" "$@"
"""


def test_a_wrapper_that_shows_the_whole_machine_gets_one_entry_for_each_fix(machine):
    result = machine.conformance(machine.script("jail", WHOLE_MACHINE))
    (run,) = read_report(machine.folder / "out/reports").runs
    entries = problems([run])
    promises = [sorted({check.promise for _, check in each.labelled}) for each in entries]
    assert sorted(promises) == [
        ["host-paths-absent", "narrow-mounts", "no-host-sockets"],
        ["narrow-mounts"],
        ["narrow-mounts", "private-namespaces"],
        ["private-terminal"],
        ["process-limit"],
        ["scratch-limits"],
        ["seccomp"],
    ]
    assert [len(each.fixes) for each in entries] == [1] * len(entries)
    assert "read files anywhere on your machine" in run.can_still
    assert result.status == 1
