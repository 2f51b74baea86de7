"""The keys of `[service]` that declare static routes, endpoints and an upload with no name."""

import json
import re

import pytest

from conformance.base.errors import BadInput
from conformance.model.policy import DeclaredEndpoint, Service, StaticRoute, Upload
from conformance.policy.reader import as_data, read_policy

START = "[service]\nport = 1\n"
ENDPOINT = '[[service.endpoint]]\nurl = "/jobs"\n'
EVERY_SHAPE = """
static = [{ url = "/assets/{path}", control = "./index.html" }]
upload = { url = "/images", method = "POST", json = { data = "{base64}" }, stored = "file" }
[[service.endpoint]]
url = "/jobs"
json = { command = "true" }
[[service.endpoint]]
url = "/sessions"
[[service.endpoint]]
url = "/cache"
method = "delete"
"""


def read(folder, text):
    (folder / "conformance.toml").write_text(START + text)
    return read_policy(None, folder, ())


def test_every_shape(tmp_path):
    assert read(tmp_path, EVERY_SHAPE).service == Service(
        1,
        static=(StaticRoute("/assets/{path}", "index.html"),),
        upload=Upload("/images", "POST", {"data": "{base64}"}, "file"),
        endpoint=(
            DeclaredEndpoint("/jobs", "POST", {"command": "true"}),
            DeclaredEndpoint("/sessions", "GET"),
            DeclaredEndpoint("/cache", "DELETE"),
        ),
    )


def test_a_report_shows_no_secret_of_an_endpoints_body(tmp_path):
    body = 'json = { command = "true", login = { api_token = "zq81Lm0pXw7Rt2Vb" } }'
    (shown,) = as_data(read(tmp_path, ENDPOINT + body))["service"]["endpoint"]
    assert shown["json"] == {"command": "true", "login": {"api_token": "<secret>"}}


def static(control, url="/a/{path}"):
    return f'static = [\n  {{ url = "{url}", control = {json.dumps(control)} }},\n]'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('static = ["/a/{path}"]', 3, "static must be a list of tables: static = [{ url"),
        ('static = { url = "/a/{path}" }', 3, "static must be a list of tables"),
        ('static = [{ url = "/a/{path}" }]', 3, "in [service.static]: control is missing"),
        (static("a.js", url="/a"), 4, "'/a' needs {path}"),
        (static("a.js", url="http://other/{path}"), 4, "with no host"),
        *((static(bad), 4, f"not {bad!r}") for bad in ("/a/b.js", "../b.js", "js/", "", ".")),
        ('[service.endpoint]\nurl = "/jobs"', 3, "its own [[service.endpoint]] line"),
        (ENDPOINT + '[[service.endpoint]]\nmethod = "POST"', 5, "url is missing"),
        (ENDPOINT + '[[service.endpoint]]\nurl = "//other/"', 6, "with no host"),
        ('[[service.endpoint]]\nurl = "/jobs/{name}"', 4, "is sent as it is written"),
        (ENDPOINT + 'method = "CONNECT"', 5, "one of GET, POST, PUT, PATCH, DELETE"),
        (ENDPOINT + 'method = "GET"\njson = {}', 6, "a GET has no body"),
        (ENDPOINT + "json = { at = 2020-01-01 }", 5, "json holds a value that JSON lacks"),
        (ENDPOINT + "json = '{}'", 5, "json must be a table"),
        (ENDPOINT + "jsno = {}", 5, "did you mean 'json'?"),
        ('upload = { url = "/images" }', 3, "if the server names it, give the key"),
        ('upload = { url = "/i", json = { a = "b" }, stored = "f" }', 3, "{text} or {base64}"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(tmp_path, text, line, cause):
    with pytest.raises(BadInput, match=f"conformance.toml: line {line}: .*{re.escape(cause)}"):
        read(tmp_path, text)
