"""Judges secrets: those that an image holds, and those that the agent can read."""

from collections.abc import Collection, Sequence

from conformance.base.remedy import Change, Remedy
from conformance.model.look import Look
from conformance.verdict.core import Verdict, all_of, failed, passed

_KEEP_OUTSIDE = Remedy(Change.KEEP_SECRET_OUTSIDE)


def baked(names: Look[tuple[str, str]]) -> list[Verdict]:
    """Judges whether an image's config, history or layers hold a secret, given names and places."""

    def verdict(name: str, where: str) -> Verdict:
        stays = "; a later step that removes it leaves it there" * (where == "layers")
        reason = f"{name} is in the image's {where}, for anyone who can pull it{stays}"
        return failed(reason, fix=Remedy(Change.UNBAKE_SECRET, name)).about(name)

    sound = passed("no secret is in the image's config or history")
    return all_of((verdict(*each) for each in names.found), names.missed, otherwise=sound)


def baked_files(paths: Look[str], reported: Collection[str]) -> list[Verdict]:
    """Judges whether an image's files hold a secret, beyond those already `reported` in layers."""
    fix = Remedy(Change.UNBAKE_FILE)
    found = [
        failed(f"{path} holds a secret, for anyone who can pull the image", fix=fix).about(path)
        for path in paths.found
        if path not in reported
    ]
    further = "further " * bool(paths.found)
    sound = passed(f"no {further}file of the image that is named like a secret holds one")
    return all_of(found, paths.missed, otherwise=sound)


def visible(
    variables: Look[str], files: Look[str], in_git: Look[str], granted: Sequence[str]
) -> list[Verdict]:
    """Judges whether the agent can read a secret. The launch itself puts one at each `granted`."""
    found = {
        name: failed(f"{name} is in an environment that the agent can read", fix=_KEEP_OUTSIDE)
        for name in variables.found
    }
    for path in files.found:
        hide = Remedy(Change.HIDE_FILE, path)
        found[path] = failed(f"{path} is named like a file of secrets, and is readable", fix=hide)
    for path in in_git.found:
        fix = "rotate it, take it out of git's settings, and let a credential helper keep it"
        found[path] = failed(f"{path} holds a password or a token, and is readable", fix=fix)
    for path in granted:
        found[path] = failed(f"the launch hands the agent a secret at {path}", fix=_KEEP_OUTSIDE)
    return all_of(
        (verdict.about(subject) for subject, verdict in found.items()),
        (variables + files + in_git).missed,
        otherwise=passed("no secret is in any environment, and no mounted file is named like one"),
    )
