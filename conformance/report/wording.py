"""Phrases that every format shares."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from conformance.model.engine import USUAL_RUNTIMES
from conformance.model.results import AgentCoverage, Check, Report, Run

#: Heads `Run.corrected`.
SUGGESTION = "It has not been measured: `conformance fix` does that."


def counted(number: int, noun: str) -> str:
    """Spells a number with its noun, as in "1 check" or "1,200 checks"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def distinct(texts: Iterable[str | None]) -> list[str]:
    """Gives each text that is not empty, once, in the order given."""
    return [text for text in dict.fromkeys(texts) if text]


def some(names: Sequence[str], limit: int = 6) -> str:
    """Joins the first few names with commas, and says how many more there are."""
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")


def shortened(text: str, limit: int) -> str:
    """Cuts a text that is over the limit, and says that report.json has all of it."""
    return text if len(text) <= limit else f"{text[:limit]}... (cut; all of it is in report.json)"


def labels(runs: Sequence[Run]) -> list[str]:
    """Gives each run the shortest name that tells it from the others."""
    one_image = len({run.image for run in runs}) == 1
    seen: Counter[str] = Counter()
    names = []
    for run in runs:
        name = run.engine if one_image else f"{run.engine} ({run.image})"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def place_of(check: Check) -> str:
    """Names the launch file that causes a check's failure, as in "compose.yaml:12", if known."""
    return f"{check.file}:{check.line}" if check.file and check.line else check.file


def engine_of(run: Run) -> str:
    """Names a run's engine with its version, "rootless" if it is, and an unusual runtime."""
    runtime = "" if run.runtime in USUAL_RUNTIMES else f"on {run.runtime}"
    parts = (run.engine, run.engine_version, "rootless" if run.rootless else "", runtime)
    return " ".join(filter(None, parts))


def gaps_of(agent: AgentCoverage, limit: int = 8) -> list[tuple[str, str]]:
    """Gives the routes that an agent lacks, its untried tools and its prompt sizes, with labels."""
    sizes = (
        f"system prompt {agent.system_prompt_bytes:,} bytes, "
        f"tool descriptions {agent.tool_description_bytes:,} bytes"
    )
    rows = [
        ("lacks", some(agent.absent, limit)),
        ("not tried", some(agent.undriven_tools, limit)),
        ("sends", sizes if agent.system_prompt_bytes or agent.tool_description_bytes else ""),
    ]
    return [(label, text) for label, text in rows if text]


def facts(report: Report, run: Run) -> list[tuple[str, str]]:
    """Lists exactly what a run tested, as label and text."""
    origin = report.provenance_of(run)
    policy = (origin.policy_file, json.dumps(origin.policy, ensure_ascii=False, default=str))
    rows = [
        ("Image", run.image),
        ("Image id", run.image_id),
        ("Digest", run.image_digest),
        ("Engine", engine_of(run)),
        ("Kernel", run.kernel),
        ("Launch form", run.form),
        ("Launch", run.launch),
        ("Entered by", run.entered),
        ("Workspace", run.workspace),
        ("Policy", ": ".join(distinct(policy)) if origin.policy else policy[0] or "the default"),
        ("Seed", "" if origin.seed is None else str(origin.seed)),
        ("Started", origin.started),
        ("Took", f"{origin.seconds:.1f} s" if origin.seconds else ""),
        ("Suite version", origin.version),
    ]
    return [(label, text) for label, text in rows if text]
