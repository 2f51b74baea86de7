"""Reads a policy's `[service]`: its port, and each route that is to be tried."""

import json
import posixpath
from dataclasses import replace
from typing import Any

from msgspec import Struct

from conformance.launch.secrecy import hidden
from conformance.model.policy import DeclaredEndpoint, Service, StaticRoute, Upload
from conformance.policy.table import Strings, Table, Values

_UPLOAD_METHODS = ("PUT", "POST", "PATCH")
_ENDPOINT_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_NAMES, _CONTENTS = ("{path}", "{name}"), ("{text}", "{base64}")
#: How each list of tables is written.
_EXAMPLES = {
    "static": 'static = [{ url = "/assets/{path}", control = "index.html" }]',
    "endpoint": "put each under its own [[service.endpoint]] line",
}


class _ServiceKeys(Struct, forbid_unknown_fields=True):
    port: int
    probe: str = ""
    files: Strings = ()
    static: tuple[Values, ...] = ()
    upload: str | Values | None = None
    private: Strings = ()
    websocket: str | None = None
    endpoint: tuple[Values, ...] = ()


class _StaticKeys(Struct, forbid_unknown_fields=True):
    url: str
    control: str


class _UploadKeys(Struct, forbid_unknown_fields=True):
    url: str
    method: str = ""
    json: Values | None = None
    stored: str | None = None


class _EndpointKeys(Struct, forbid_unknown_fields=True):
    url: str
    method: str = ""
    json: Values | None = None


def read_service(table: Table) -> Service:
    """Reads the table, and raises BadInput for a mistake in it."""
    for key, example in _EXAMPLES.items():
        given = table.values.get(key, [])
        if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
            raise table.error(key, f"{key} must be a list of tables: {example}")
    keys = table.convert(_ServiceKeys)
    if not 0 < keys.port < 65536:
        raise table.error("port", "port must be from 1 to 65535")
    for path in keys.private:
        if path.startswith("/") or ".." in path.split("/"):
            raise table.error("private", f"private takes paths in the workspace, not {path!r}")
    return Service(
        port=keys.port,
        files=tuple(_file_url(table, "files", url) for url in keys.files),
        websocket=None if keys.websocket is None else _url(table, "websocket", keys.websocket),
        probe=_url(table, "probe", keys.probe or "/"),
        upload=None if keys.upload is None else _upload(table, keys.upload),
        private=keys.private,
        static=tuple(_static(table.inner(v, "static", n)) for n, v in enumerate(keys.static)),
        endpoint=tuple(
            _endpoint(table.inner(v, "endpoint", n)) for n, v in enumerate(keys.endpoint)
        ),
    )


def without_secrets(service: Service) -> Service:
    """Gives the service with `<secret>` for each secret in an endpoint's body, for a report."""
    endpoints = (replace(each, json=_hidden("", each.json)) for each in service.endpoint)
    return replace(service, endpoint=tuple(endpoints))


def _hidden(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(name, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_hidden(key, each) for each in value]
    if isinstance(value, str):
        # The key may be all that marks a value as a secret.
        return hidden(f"{key}={hidden(value)}").removeprefix(f"{key}=")
    return value


def _static(table: Table) -> StaticRoute:
    keys = table.convert(_StaticKeys)
    url, control = _file_url(table, "url", keys.url), keys.control
    parts = control.split("/")
    if not control.isprintable() or not parts[0] or ".." in parts or parts[-1] in ("", "."):
        cause = (
            f'control takes the file that goes in place of {{path}}, such as "index.html", '
            f"not {control!r}"
        )
        raise table.error("control", cause, control or url)
    return StaticRoute(url, posixpath.normpath(control))


def _upload(service: Table, given: str | Values) -> Upload:
    if isinstance(given, str):
        upload = Upload(_url(service, "upload", given))
    else:
        table = service.inner(given, "upload")
        keys = table.convert(_UploadKeys)
        method = _method(table, keys.method or "PUT", _UPLOAD_METHODS)
        upload = Upload(_url(table, "url", keys.url), method, keys.json, keys.stored)
    body = _json_text(service, "upload", upload.json)
    if upload.takes_a_name:
        return upload
    if not upload.stored:
        cause = (
            "upload needs {path} or {name} where the file is named; if the server names it, "
            'give the key of its reply that holds the name: stored = "file"'
        )
        raise service.error("upload", cause)
    if upload.json is not None and not any(each in body for each in _CONTENTS):
        raise service.error("upload", "upload's json needs {text} or {base64} where the file goes")
    return upload


def _endpoint(table: Table) -> DeclaredEndpoint:
    keys = table.convert(_EndpointKeys)
    url = _url(table, "url", keys.url)
    if any(each in url for each in _NAMES):
        cause = "an endpoint's url is sent as it is written; list a route for files under `files`"
        raise table.error("url", cause, url)
    usual = "GET" if keys.json is None else "POST"
    method = _method(table, keys.method or usual, _ENDPOINT_METHODS)
    if method == "GET" and keys.json is not None:
        raise table.error("json", "a GET has no body: leave out json, or give another method")
    _json_text(table, "json", keys.json)
    return DeclaredEndpoint(url, method, keys.json)


def _method(table: Table, method: str, choices: tuple[str, ...]) -> str:
    if method.upper() not in choices:
        raise table.error("method", f"method must be one of {', '.join(choices)}")
    return method.upper()


def _json_text(table: Table, key: str, body: object) -> str:
    try:
        return json.dumps(body, allow_nan=False)
    except (TypeError, ValueError):
        whose = "json" if key == "json" else f"{key}'s json"
        raise table.error(key, f"{whose} holds a value that JSON lacks") from None


def _file_url(table: Table, key: str, url: str) -> str:
    if not any(each in url for each in _NAMES):
        raise table.error(key, f"{url!r} needs {{path}} where the file is named", url)
    return _url(table, key, url)


def _url(table: Table, key: str, url: str) -> str:
    """Only a path, so that no request can be sent to another host."""
    if not url.startswith("/") or url.startswith("//") or " " in url or not url.isprintable():
        cause = f"{key} takes a URL's path, such as /api/health, with no host or space"
        raise table.error(key, cause, url)
    return url
