"""Finds advice that names a flag which the launch has, or which its engine lacks."""

import re


def lacked_by(engine):
    """From each engine's manual, and not from the product's own table."""
    major = int(engine.version.partition(".")[0])
    if engine.name == "podman":
        lacked = ["seccomp=builtin", "inhibit_ipv4", "bind-recursive", "volume-subpath"]
        lacked += ["keep-id"] * (not engine.rootless)
    else:
        lacked = ["keep-id", "notmpcopyup", "--disable-dns", "unmask=", ":U"]
        lacked += ["seccomp=builtin"] * (major < 23)
        lacked += ["bind-recursive" if major < 25 else "bind-nonrecursive"]
    lacked += ["--pids-limit", "pids_limit", "PidsLimit"] * (not engine.limits_pids)
    return lacked + ["--memory", "mem_limit"] * (not engine.limits_memory)


def misfits(fix, line, engine):
    """`line` is the launch's words. A value does not count where any would do, as for a limit."""
    given = " ".join(line).replace("=", " ") + " "
    found = [each for each in lacked_by(engine) if each in fix]
    for clause in re.split(r"[;,] ", fix):
        if re.search(r"\b(remove|without)\b|as in:", clause):
            continue
        for name, value in re.findall(
            r"(?<![\w-])(--[a-z-]+|-v)(?:[ =](?!(?:and|or) )(\S+))?", clause
        ):
            if name in ("--pids-limit", "--memory"):
                value = "" if f"{name} -1 " not in given and f"{name} 0 " not in given else value
            elif name in ("--tmpfs", "--ulimit"):
                value = re.match(r"[^:=]*[:=]?", value)[0]
            if f"{name} {value}".replace("=", " ") in given:
                found.append(f"{name} {value}".strip())
    return found
