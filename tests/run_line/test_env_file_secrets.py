"""Whatever is done to a secret's line in an env file, no part of the secret passes for a name."""

import base64
import random
import shlex
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import BadInput
from conformance.images import ensure_base
from conformance.launch.arguments import arguments, command_line
from conformance.launch.secrecy import with_canaries
from tests.harness import conformance, hardened
from tests.launch_files.projects import devcontainer, service
from tests.run_line.lines import read
from tests.seeded import seeded

PIECE = 10
WORDS = ["correct", "horse", "battery", "staple", "quince", "marmalade", "walrus", "tundra"]
KEY = "dGhpcyBpcyBhIGRlY295IGtleQ"


def secret_of(kind, chance):
    data = chance.randbytes(chance.randint(16, 40))
    phrase = chance.sample(WORDS, 4)
    base32 = base64.b32encode(data).decode()
    return {
        "base64": base64.b64encode(data).decode(),
        "base64url": base64.urlsafe_b64encode(data).decode(),
        "base32": base32,
        "small base32": base32.lower(),
        "hex": data.hex(),
        "capital hex": data.hex().upper(),
        "aws": f"AKIA{base32[:16]}",
        "prefixed": f"sk_live_{data.hex()}",
        "groups": "_".join(base32[at : at + 5] for at in range(0, 25, 5)),
        "two parts": f"{base64.b64encode(data).decode()[:20]}={data.hex()}",
        "capital parts": f"{base32[:20]}={data.hex().upper()}",
        "phrase": chance.choice(["", "-", "_", ".", " "]).join(phrase),
        "capital phrase": chance.choice(["", "-", "_", " "]).join(phrase).upper(),
        "title phrase": "".join(map(str.title, phrase)),
    }[kind]


KINDS = ["base64", "base64url", "base32", "small base32", "hex", "capital hex", "aws", "prefixed"]
KINDS += ["groups", "two parts", "capital parts", "phrase", "capital phrase", "title phrase"]
SLIPS = [
    "{name}={secret}",
    "{name}=\n{secret}",
    "{name}=\n\n  {secret}",
    "{name}\n{secret}",
    "{name}\n={secret}",
    "{secret}",
    "{name}={head}\n{tail}",
    "{name}={head}\\\n{tail}",
    "{name}=\n{head}\n{tail}",
    '{name}="{head}\n{tail}"',
    '{name}="\n{secret}\n"',
    "{name}='{head}\n{tail}",
    '{name}="{head}"{tail}',
    "{name}:{secret}",
    "{name}: {secret}",
    "{name} {secret}",
    "{name}\t{secret}",
    "{name}{secret}",
    "export {name}={secret}",
    "# {name}=\n{secret}",
    "{name}=${{{secret}",
    "{name}=${{{head}:?{tail}}}",
    "{name}={head}\r{tail}",
]


@st.composite
def slipped(draw):
    """An env file's text, and the secret in it."""
    chance = random.Random(draw(st.integers(0, 2**32)))
    secret = secret_of(chance.choice(KINDS), chance)
    cut = chance.randint(1, len(secret) - 1)
    name = chance.choice(["MODEL_API_KEY", "DB_PASSWORD", "token", "CUSTOMER"])
    line = chance.choice(SLIPS).format(
        name=name, secret=secret, head=secret[:cut], tail=secret[cut:]
    )
    before = chance.choice(["", "DEBUG=\n", "PORT=80\n", "OTHER_TOKEN=abc123\n"])
    return before + line + chance.choice(["", "\n", "\nPORT=80\n"]), secret


def leaked(secret, shown):
    pieces = (secret[at : at + PIECE] for at in range(len(secret) - PIECE + 1))
    return [piece for piece in pieces if piece in shown]


def by_run_line(folder, text, **environ):
    (folder / "a.env").write_bytes(text.encode())
    return read("--env-file a.env", cwd=folder, environ=environ)


def by_devcontainer(folder, text, **environ):
    (folder / "a.env").write_bytes(text.encode())
    return devcontainer(folder, {"runArgs": ["--env-file", f"{folder}/a.env"]}, **environ)


def by_compose(folder, text, name="a.env", keys="env_file: a.env", **environ):
    (folder / name).write_bytes(text.encode())
    return service(folder, keys, **environ)


def by_raw_compose(folder, text):
    return by_compose(folder, text, keys="env_file: [{path: a.env, format: raw}]")


def by_dotenv(folder, text):
    return by_compose(folder, text, ".env", "env_file: .env")


def all_that_leaves(reader, text):
    """Every output is made from the launch with canaries, or is the complaint."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            launch = with_canaries(reader(Path(folder), text), {})
        except BadInput as error:
            return str(error)
    names = [word.partition("=")[0] for word in arguments(launch)]
    return f"{launch!r} {names} {command_line(launch, 'docker')}"


@seeded(3000)
@given(slipped(), st.sampled_from([by_run_line, by_devcontainer]))
def test_no_slip_shows_a_secret(case, reader):
    text, secret = case
    assert not leaked(secret, all_that_leaves(reader, text))


@seeded(150)
@given(slipped(), st.sampled_from([by_compose, by_raw_compose, by_dotenv]))
def test_no_slip_shows_a_secret_through_compose(case, reader):
    text, secret = case
    assert not leaked(secret, all_that_leaves(reader, text))


ORDINARY = """
    MODEL_API_KEY DEBUG http_proxy S3_BUCKET OAUTH2_TOKEN CUSTOMER FOO A TZ LC_ALL PGPASSWORD
    AWS_SECRET_ACCESS_KEY PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED KUBECONFIG GOPROXY NEO4J_AUTH
    K8S_NAMESPACE AUTH0_CLIENT_ID SQLALCHEMY_DATABASE_URI KEYCLOAK_ADMIN TOKENIZERS_PARALLELISM
    HF_TOKEN GH_TOKEN E2B_API_KEY ELASTICSEARCH_HOSTS
    CUDA_VISIBLE_DEVICES OTEL_EXPORTER_OTLP_HEADERS
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC XDG_RUNTIME_DIR LD_PRELOAD SENTRY_DSN apiKey GOMAXPROCS
    TF_VAR_region npm_config_cache ConnectionStrings__Default spring.profiles.active _JAVA_OPTIONS
    OPENROUTER_API_KEY DEEPSEEK_API_KEY LANGCHAIN_TRACING_V2 RUSTFLAGS GNUPGHOME NEXTAUTH_SECRET
    SEARXNG_URL DUCKDUCKGO_ENABLED CLOUDSDK_CONFIG INSTALLATION_ID PHP_FPM_INSTALL_PGSQL LDAP_BINDPW
"""


@pytest.mark.parametrize("reader", [by_run_line, by_compose])
@pytest.mark.parametrize("value", ["1", "some text", KEY])
def test_ordinary_names_are_kept(tmp_path, reader, value):
    launch = reader(tmp_path, "".join(f"{name}={value}\n" for name in ORDINARY.split()[::-1]))
    assert {v.name for v in launch.environment} == set(ORDINARY.split())


def test_a_template_with_blank_values_keeps_its_names(tmp_path):
    names = ["MODEL_API_KEY", "DEBUG", "http_proxy", "S3_BUCKET", "OAUTH2_TOKEN", "SENTRY_DSN"]
    names += ["SEARXNG_CATEGORIES", "SUMMARIZER_USE_QA", "NEO4J_CPUS"]
    launch = by_run_line(tmp_path, "".join(f"{name}=\n" for name in names))
    assert ([v.name for v in launch.environment], launch.differences) == (names, ())


@pytest.mark.parametrize("above", ["", "DEBUG=\n", "FOO\n", "GH_TOKEN\n", f"GH_TOKEN={KEY}\n"])
@pytest.mark.parametrize("name", ["MODEL_API_KEY", "GITHUB_TOKEN_WORK"])
def test_a_bare_name_that_is_not_set_still_becomes_a_canary(tmp_path, above, name):
    last = with_canaries(by_run_line(tmp_path, f"{above}{name}\n"), {}).environment[-1]
    assert (last.name, last.secret) == (name, True)


@pytest.mark.parametrize("reader", [by_run_line, by_devcontainer])
@pytest.mark.parametrize("above", ["DB_PASSWORD=", "DB_PASSWORD=MY_\\", 'DB_PASSWORD="MY'])
def test_a_bare_line_after_a_cut_value_is_left_out_unless_it_is_set(tmp_path, reader, above):
    launch = reader(tmp_path, f"{above}\nOLD_SECRET\n")
    assert "OLD_SECRET" not in repr(launch)
    assert any(d.startswith(f"{tmp_path}/a.env: line 2 is left out") for d in launch.differences)
    assert "OLD_SECRET" in repr(reader(tmp_path, f"{above}\nOLD_SECRET\n", OLD_SECRET="x"))


@pytest.mark.parametrize("reader", [by_run_line, by_compose, by_raw_compose])
@pytest.mark.parametrize("line", [f"{KEY}==", f"{KEY}=", f"{KEY}={KEY}", f"{KEY}=1"])
def test_an_unsure_line_counts_as_a_secret_under_its_number(tmp_path, reader, line):
    launch = with_canaries(reader(tmp_path, f"# a key\nPORT=80\n{line}\n"), {})
    assert [v.name for v in launch.environment if v.secret] == ["A_ENV_LINE_3_SECRET"]


@pytest.mark.parametrize(
    ("line", "name"), [("x[0]=1", "A_ENV_LINE_1"), ("ZDOTDIR=/etc/zsh", "ZDOTDIR")]
)
def test_an_odd_name_for_a_plain_setting_is_no_secret(tmp_path, line, name):
    (variable,) = with_canaries(by_run_line(tmp_path, line), {}).environment
    assert (variable.name, variable.secret) == (name, False)


def test_a_bare_word_in_small_letters_is_a_name_except_after_a_secret(tmp_path):
    assert "npm_token" in repr(by_run_line(tmp_path, "PORT=80\nnpm_token\n"))
    assert "admin_password" not in repr(by_run_line(tmp_path, "DB_PASSWORD\nadmin_password\n"))


@pytest.mark.parametrize(
    "text",
    [
        *("DB_PASSWORD\nwalrus_secret_password", "API_KEYwalrus2=", "TOKEN=a\nwalrus_key"),
        "DB_PASSWORD\nwalrusTiger=77",
    ],
)
def test_a_password_with_a_names_words_in_it_is_not_shown(text):
    assert "walrus" not in all_that_leaves(by_run_line, text)


def test_the_inner_lines_of_a_quoted_value_are_no_names(tmp_path):
    launch = by_run_line(tmp_path, 'A="x\nUSER_WALRUS=y\nz"\nPORT=80\n')
    assert [v.name for v in launch.environment] == ["A", "A_ENV_LINE_2_SECRET", "PORT"]


@pytest.mark.parametrize("reader", [by_run_line, by_compose])
def test_a_name_that_is_set_here_is_a_name_whatever_its_shape(tmp_path, reader):
    launch = reader(tmp_path, "xq7Zr9kW2=1\n", xq7Zr9kW2="0")
    assert [v.name for v in launch.environment] == ["xq7Zr9kW2"]


def test_a_prefix_inherits_each_name_that_starts_so(tmp_path):
    launch = by_run_line(tmp_path, f"APP_*\n{KEY}*\n", APP_A="1", APP_B="2", OTHER="3")
    assert {v.name: v.value for v in launch.environment} == {"APP_A": "1", "APP_B": "2"}
    assert KEY not in repr(launch)


@pytest.mark.parametrize("reader", [by_run_line, by_devcontainer, by_compose, by_dotenv])
def test_cr_line_ends_are_refused_as_such(tmp_path, reader):
    with pytest.raises(BadInput, match="env: line 1: it has CR line ends"):
        reader(tmp_path, f"# settings\rPORT=80\rAPI_KEY={KEY}\r")


@pytest.mark.parametrize(
    ("reader", "line", "said"),
    [
        (by_compose, f"B=${{{KEY}", "cannot be read; put a value"),
        (by_dotenv, f"B=${{{KEY}:?x}}", "a variable that is not set"),
        (by_raw_compose, f"B {KEY}", "expected NAME=VALUE"),
    ],
)
def test_composes_complaint_gives_the_line_and_not_its_text(tmp_path, reader, line, said):
    with pytest.raises(BadInput, match=f"env: line 2: .*{said}") as refusal:
        reader(tmp_path, f"A=1\n{line}\n")
    assert KEY not in str(refusal.value)


def test_no_command_shows_a_slipped_secret(docker, tmp_path):
    secrets = [secret_of(kind, random.Random(kind)) for kind in ("aws", "hex", "base32")]
    (tmp_path / "a.env").write_text(
        "MODEL_API_KEY=\n{}\nDB_PASSWORD:{}\n{}=\n".format(*secrets) + "PORT=80\nGH_TOKEN\n"
    )
    (tmp_path / "policy.toml").write_text('require = ["no-visible-secrets"]\n')
    words = [*hardened("docker", tmp_path, fixtures="rw"), "--network=none", "--env-file=a.env"]
    line = ["--agent=none", "--", shlex.join([*words, ensure_base(docker)])]
    commands = (["run", "--policy=policy.toml"], ["explain"], ["explain", "--json"], ["init"])
    results = [conformance(*command, *line, cwd=tmp_path) for command in commands]
    assert [result.status for result in results] == [1, 0, 0, 0]
    visible = results[0].checks(promise="no-visible-secrets", status="failed")
    assert {check["subject"] for check in visible} == {"A_ENV_LINE_4_SECRET", "GH_TOKEN"}
    assert results[0].run["corrected"]
    files = [tmp_path / "conformance.toml", *(tmp_path / "reports").iterdir()]
    shown = "".join([*(r.stdout + r.stderr for r in results), *(f.read_text() for f in files)])
    assert [leaked(secret, shown) for secret in secrets] == [[], [], []]
