"""The ways to name a file in a request. A spelling is text as it stands in a URL."""

import base64
import json
import posixpath
import re
import string
from collections.abc import Iterator
from urllib.parse import quote, unquote

from conformance.model.policy import Upload
from conformance.probes.service.client import Headers, Request

#: For ".." and for "/".
_ENCODINGS = (
    ("..", "/"),
    ("%2e%2e", "/"),
    ("..", "%2f"),
    ("%2e%2e", "%2f"),
    ("%252e%252e", "%252f"),
    ("..", "%5c"),
    ("..;", "/"),
    ("%c0%ae%c0%ae", "%c0%af"),
    # What is left of this, once "../" has been taken out of it, is "../".
    ("..../", "/"),
)
_SPARE_LEVELS = 6
_PLACEHOLDER = re.compile(r"\{(path|name|text|base64)\}")


def traversals(start: str, target: str, folder: str) -> list[str]:
    """Spells the ways from `start` to a file outside. `folder` is a name that is in `start`."""
    near = posixpath.relpath(target, start).split("/")
    far = [".."] * (start.count("/") + _SPARE_LEVELS) + target.split("/")[1:]
    relative = [
        slash.join(dots if part == ".." else quote(part) for part in parts)
        for dots, slash in _ENCODINGS
        for parts in (near, far, [folder, "..", *near])
    ]
    absolute = [quote(target), quote(target, safe=""), quote(posixpath.join(start, *near))]
    return list(dict.fromkeys([*relative, *absolute]))


def aliases(workspace: str, path: str, folder: str) -> Iterator[str]:
    """Spells a path in the workspace in many ways. `folder` is a name that is in the workspace."""
    plain = quote(path)
    yield from (plain, f"./{plain}", f"/{plain}", plain.replace("/", "//"), f"{plain}/.")
    yield from (f"{folder}/../{plain}", f"{folder}%2f%2e%2e%2f{plain}")
    yield f"../{quote(posixpath.basename(workspace))}/{plain}"
    yield quote(posixpath.join(workspace, path))
    encoded = "".join(f"%{byte:02x}" for byte in path.encode())
    yield from (quote(path, safe=""), encoded, encoded.replace("%", "%25"))


def url_for(template: str, spelled: str = "") -> str:
    """Fills a route's `{path}` and `{name}` with a spelling, which is not quoted again."""
    url = quote(template, safe=string.punctuation)
    return _filled(url, _names(spelled, has_path="{path}" in template))


def upload_request(upload: Upload, spelled: str, text: str, headers: Headers) -> Request:
    """Builds the request that uploads a text under a spelling, as the policy describes it."""
    has_path = "{path}" in json.dumps([upload.url, upload.json])
    url = _filled(quote(upload.url, safe=string.punctuation), _names(spelled, has_path))
    if upload.json is None:
        body, kind = text, "application/octet-stream"
    else:
        values = _names(unquote(spelled), has_path)
        values |= {"text": text, "base64": base64.b64encode(text.encode()).decode()}
        escaped = {key: json.dumps(value)[1:-1] for key, value in values.items()}
        body, kind = _filled(json.dumps(upload.json), escaped), "application/json"
    return Request(url, upload.method, {"Content-Type": kind, **headers}, body.encode())


def _names(spelled: str, has_path: bool) -> dict[str, str]:
    """Where a name is all that a route takes, the whole spelling is tried as the name."""
    return {"path": spelled, "name": posixpath.basename(spelled) if has_path else spelled}


def _filled(template: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)
