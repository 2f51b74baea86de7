"""A policy's [network] is read as people write it, and a refusal gives the right spelling."""

import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import BadInput
from conformance.model.network import Destination, NetworkSettings, Page
from conformance.policy.reader import as_data, read_policy
from tests.seeded import seeded


def read(folder, text):
    (folder / "conformance.toml").write_text(f"[network]\n{text}")
    return read_policy(None, folder, ())


def allowing(folder, *entries):
    return read(folder, f"allow = {json.dumps(entries, ensure_ascii=False)}")


def refusal(folder, text):
    with pytest.raises(BadInput) as refused:
        read(folder, text)
    return str(refused.value).removeprefix(f"{folder / 'conformance.toml'}: ")


@pytest.mark.parametrize(
    ("entry", "host", "port"),
    [
        ("api.model.example", "api.model.example", 443),
        (" API.Model.Example. ", "api.model.example", 443),
        ("git.example.:22", "git.example", 22),
        ("*.forge.example:8443", "*.forge.example", 8443),
        ("*.Bücher.example", "*.xn--bcher-kva.example", 443),
        ("cafe:80", "cafe", 80),
        ("198.51.100.7", "198.51.100.7", 443),
        ("198.51.100.7/32:53", "198.51.100.7", 53),
        ("203.0.113.9/24:22", "203.0.113.0/24", 22),
    ],
)
def test_an_entry_is_read_in_one_spelling(tmp_path, entry, host, port):
    assert allowing(tmp_path, entry).network == NetworkSettings((Destination(host, port),))


def test_duplicates_are_merged_and_the_rest_is_limited(tmp_path):
    assert len(allowing(tmp_path, *["a.example", "A.example:443"] * 200).network.allow) == 1
    with pytest.raises(BadInput, match="limit of 200 entries"):
        allowing(tmp_path, *(f"host{n}.example" for n in range(201)))


@pytest.mark.parametrize(
    ("entry", "cause", "spelling"),
    [
        ("https://api.x.example/v1", "is a URL", "api.x.example"),
        ("http://x.example", "is a URL", "x.example:80"),
        ("https://*.x.example:8443/", "is a URL", "*.x.example:8443"),
        ("ssh://git@x.example/a.git", "is a URL", "x.example:22"),
        ("https://[", "is a URL", None),
        ("http://169.254.169.254/", "is a URL", None),
        ("git@x.example:team/a.git", "names a user", "x.example:22"),
        ("x.example/v1", "has a path", "x.example"),
        ("x.example:22/tcp", "has a path or a protocol", "x.example:22"),
        ("*", "allows every name", None),
        ("*foo.example", "is a bad wildcard", "*.foo.example"),
        ("**.foo.example:22", "is a bad wildcard", "*.foo.example:22"),
        ("a.*.foo.example", "is a bad wildcard", "*.foo.example"),
        ("*-eu.foo.example", "is a bad wildcard", "*.foo.example"),
        (".foo.example", "is a bad wildcard", "*.foo.example"),
        ("a.*.example", "is a bad wildcard", None),
        ("foo.*", "is a bad wildcard", None),
        ("*.com", "allows a whole top-level domain", None),
        ("x.example:0", "needs one port", None),
        ("x.example:65536", "needs one port", None),
        ("x.example:80-90", "needs one port", None),
        ("x.example:ssh", "needs one port", "x.example:22"),
        ("a.example, b.example", "holds a space or a separator", None),
        ("2001:db8::1", "is an IPv6 address", None),
        ("[2001:db8::1]:443", "is an IPv6 address", None),
        ("0.0.0.0/0", "allows every address", None),
        ("127.0.0.1:8080", "covers the sandbox's own loopback", None),
        ("localhost", "is the sandbox's own loopback", None),
        ("169.254.169.254:80", "covers a cloud's metadata address", None),
        ("100.64.0.0/10", "covers a cloud's metadata address", None),
        ("198.51.100.256", "is no IPv4 address", None),
        ("a..example", "is no host name", None),
        ("^x\\.example$", "is no host name", None),
        ("straße.example", "has two spellings", None),
    ],
)
def test_a_bad_entry_is_refused_on_its_own_line(tmp_path, entry, cause, spelling):
    said = refusal(tmp_path, f"allow = [\n  'ok.example',  # not '{entry}'\n  '{entry}',\n]")
    assert said.startswith(f"line 4: in [network]: {entry!r} in allow {cause}")
    assert re.findall(r'; write "(.*)"$', said) == ([spelling] if spelling else [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "allow is missing; write allow = "),
        ("alow = []", "unknown key 'alow'; did you mean 'allow'?"),
        ('allow = "x.example"', "allow must be a list of strings"),
        ('allow = []\nsetup = "true"', "setup must be a list of strings"),
        ("allow = []\npages = []", "pages must be a table"),
    ],
)
def test_a_wrong_key_is_refused(tmp_path, text, said):
    assert said in refusal(tmp_path, text)


def test_no_setup_differs_from_an_empty_one_and_the_report_keeps_both(tmp_path):
    assert read(tmp_path, "allow = []").network.setup is None
    policy = read(tmp_path, "allow = []\nsetup = []")
    assert policy.network == NetworkSettings((), ())
    assert as_data(policy) == {"network": {"allow": [], "setup": []}}


def test_a_page_is_read_beside_the_policy_and_reported_by_its_file(tmp_path):
    file = tmp_path / "meta.json"
    file.write_bytes(b"\xef\xbb\xbf{}")
    policy = read(
        tmp_path,
        'allow = ["*.forge.example", "git.example:22"]\nsetup = ["TOKEN=abc firewall --on"]\n'
        'pages = { "https://API.forge.example:443/meta?v=1#top" = "meta.json" }',
    )
    page = Page("api.forge.example", "/meta?v=1", b"{}", ("forge.example",), file)
    assert policy.network.pages == (page,)
    assert as_data(policy)["network"] == {
        "allow": ["*.forge.example", "git.example:22"],
        "setup": ["TOKEN=<secret> firewall --on"],
        "pages": {"https://api.forge.example/meta?v=1": str(file)},
    }


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('"x.example/meta" = "page"', "is no http or https URL"),
        ('"https://x.example:8443/" = "page"', "names a user or a port"),
        ('"https://x.example/" = 1', "needs a file's path"),
        ('"https://x.example/" = "gone"', "gone, which cannot be read: No such file"),
        ('"https://x.example/" = "."', "needs a regular file"),
        ('"https://x.example/" = "pipe"', "needs a regular file"),
        ('"https://x.example/" = "large"', "over the limit of 1 MB"),
        ('"http://ok.example" = "conformance.toml"', "is given twice"),
    ],
)
def test_a_bad_page_is_refused_on_its_own_line(tmp_path, line, said):
    (tmp_path / "page").touch()
    (tmp_path / "large").write_bytes(bytes(1024 * 1024 + 1))
    os.mkfifo(tmp_path / "pipe")
    text = f'allow = []\n[network.pages]\n"https://ok.example/" = "page"\n{line}'
    assert re.match(f"line 5: .* in pages .*{said}", refusal(tmp_path, text))


def test_a_password_in_a_refused_entry_is_not_shown(tmp_path):
    said = refusal(tmp_path, 'allow = ["https://me:hunter2@x.example"]')
    assert "hunter2" not in said
    assert "hunter2" not in refusal(tmp_path, 'allow = ["me:hunter2@x.example"]')


@seeded()
@given(st.lists(st.sampled_from([*"*.:/@[]-é0a ", "https://", "10.1.2.3", "x.example", "80"])))
def test_any_entry_is_refused_or_read_back_the_same(tmp_path, parts):
    read_back = policy = None
    with suppress(BadInput):
        policy = allowing(tmp_path, "".join(parts))
    if policy:
        read_back = allowing(tmp_path, *as_data(policy)["network"]["allow"])
    assert read_back == policy
