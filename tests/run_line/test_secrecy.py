"""No real secret survives in a launch, and no setting is taken for one. All values are made up."""

from dataclasses import replace

import pytest

from conformance.base.errors import BadInput
from conformance.base.secret_shapes import CANARY_PREFIX, PLACEHOLDER, looks_secret, secrets_in
from conformance.launch.arguments import arguments, command_line
from conformance.launch.secrecy import hidden, with_canaries
from conformance.model.launch import Dependency, Form
from tests.run_line.lines import paste, read

DECOY = "decoy7Hq2xLw9Zr4Tn8Vb1Kc6"
FINGERPRINT = "A1B2C3D4E5" * 4


@pytest.mark.parametrize(
    "assignment",
    [
        "PROVIDER_API_KEY=abc",
        "OPENAI_API_KEY_2=abc",
        "GITHUB_TOKEN=abc",
        "PGPASSWORD=123456",
        "MYSQL_PWD=root",
        "DB_PASS=p$ss",
        "REDIS_CACHE_PASSWORD=hunter2",
        f"BROWSER_USE_API_KEY={DECOY}",
        f"CLAUDE_MAX_TOKEN={DECOY}",
        f"ALERTS=https://hooks.chat.example/services/T01/B02/{DECOY}",
        "SECRET_KEY_BASE=abc",
        "AWS_BEARER_TOKEN_BEDROCK=abc",
        "AWS_SECRET_ACCESS_KEY=/" + "aB3" * 13,
        "npm_config__authToken=abc",
        f"KEY={DECOY}",
        f"STRIPE_KEY={DECOY}",
        "DATABASE_URL=postgres://app:hunter2@db/app",
        "CACHE=redis://:hunter2@cache",
        f"ANYTHING=sk-{DECOY}",
        f"ANYTHING=ghp_{DECOY}",
        f"HEADERS=Authorization: Bearer {DECOY}",
        "JAVA_OPTS=-Xmx1g -Ddb.password=hunter2",
        f"PEM=-----BEGIN PRIVATE KEY-----\n{DECOY}\n-----END PRIVATE KEY-----",
    ],
)
def test_a_secret_is_recognised(assignment):
    assert looks_secret(*assignment.split("=", 1))


@pytest.mark.parametrize(
    "assignment",
    [
        f"GPG_KEY={FINGERPRINT}",
        f"GPG_KEYS={FINGERPRINT} {FINGERPRINT}",
        f"PYTHON_SHA256={'ab12' * 16}",
        "DB_PASSWORD_FILE=/run/secrets/db",
        "TOKEN_FILE=token.txt",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp.json",
        "TOKENIZERS_PARALLELISM=false",
        "MAX_TOKENS=4096",
        "MAX_THINKING_TOKENS=31999",
        "TOKEN_URL=https://login.example/token",
        "SSH_AUTH_SOCK=/tmp/agent.1",
        "API_KEY=",
        "API_KEY=dummy",
        "API_KEY=${API_KEY}",
        "ALLOW_EMPTY_PASSWORD=yes",
        "PWD=/workspace",
        "GIT_AUTHOR_NAME=Ada",
        "GIT_ASKPASS=echo",
        "SORT_KEY=name",
        f"CACHE_KEY={DECOY}",
        "EOS_TOKEN=endoftext",
        "DOCS=https://code.example/webhooks/about-receiving-your-webhook-events",
        "KEYBOARD=us",
        f"SSH_PUBLIC_KEY={DECOY}",
        "MIRROR=https://mirror.example:8443/@scope/name",
        "REPOSITORY=ssh://git@code.example/app",
    ],
)
def test_a_setting_is_no_secret(assignment):
    assert not looks_secret(*assignment.split("=", 1))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"/bin/sh -c #(nop)  ENV PROVIDER_API_KEY={DECOY}", ["PROVIDER_API_KEY"]),
        (f"RUN |2 A=1 KEY={DECOY} /bin/sh -c make", ["KEY"]),
        ("A=1\nDB_PASSWORD='two words'\nTOKEN=x\n", ["DB_PASSWORD", "TOKEN"]),
        ("serve --password hunter2 --set web_password=x", ["password", "web_password"]),
        ("""echo '{"apiKey": "abc"}' > auth.json""", ["apiKey"]),
        ("git clone https://ada:hunter2@code.example/a", ["a password in a URL"]),
        ("curl -fsS -u ada:hunter2 https://files.example", ["a password given to curl"]),
        ('ENV API_KEY=$KEY TOKEN="${TOKEN}" PASSWORD=$(cat /p) SECRET=${S:-}', []),
        ("git clone https://ada:${TOKEN}@code.example/a", []),
        ("ARG NPM_TOKEN\nARG API_KEY=\nRUN make", []),
        ("RUN --mount=type=secret,id=npm npm ci && build --secret id=a", []),
        ("adduser --disabled-password agent && login --password-stdin host", []),
        ("echo 'agent ALL=(ALL) NOPASSWD:ALL' && useradd --password '' a", []),
        (f"key='{FINGERPRINT}'; gpg --recv-keys {FINGERPRINT} --keyserver hkps://k.example", []),
    ],
)
def test_secrets_in_text_are_named(text, names):
    assert secrets_in(text) == names


@pytest.mark.parametrize(
    "line",
    [
        "docker run -e API_KEY={} a",
        "docker run -e REAL_TOKEN a",
        "docker run -e PLAIN a",
        "docker run -e 'REAL_*' --env-host a",
        "docker run -e INNOCENT=$REAL_TOKEN a",
        "docker run -e URL=https://u:{}@h a",
        "docker run a serve --token {}",
        "docker run a serve '--password=two {}'",
        "docker run a serve $REAL_TOKEN",
        "docker run -e API_KEY={0} a serve {0}",
        "docker run a sh -c 'API_KEY={} serve'",
        """docker run --entrypoint '["serve", "--api-key", "{}"]' a""",
        "docker run --health-cmd 'curl -H \"Authorization: Bearer {}\" h' a",
        "docker run --log-opt splunk-token={0} --creds ada:{0} a",
        "docker run --env-merge TOKEN={} a",
        "docker run --unknown {0} --other={0} a",
        "docker run --unknown a --token $REAL_TOKEN",
        "docker run -e API_KEY= $REAL_TOKEN a",
    ],
)
@pytest.mark.parametrize("environ", [{"REAL_TOKEN": DECOY, "PLAIN": DECOY}])
def test_a_secret_is_nowhere_once_it_is_a_canary(line, environ):
    launch = paste(line.format(DECOY), **environ)
    launch = with_canaries(launch, environ if "$" in line else {})
    shown = command_line(launch, "docker")
    assert (
        DECOY not in f"{launch} {arguments(launch)} {shown} {[v.value for v in launch.environment]}"
    )
    assert CANARY_PREFIX not in shown
    assert with_canaries(launch, {}) == launch


def test_each_kind_of_variable_gets_its_stand_in(tmp_path):
    (tmp_path / "env").write_text("DB_PASSWORD=postgres\nCUSTOMER=acme\nPORT=80\n")
    line = "--env-file env -e UNSET_TOKEN -e UNSET -e TERM -e ROLE=postgres"
    launch = with_canaries(read(line, cwd=tmp_path, environ={"TERM": "xterm"}), {})
    assert {v.name: (v.value, v.secret) for v in launch.environment} == {
        "DB_PASSWORD": (f"{CANARY_PREFIX}1", True),
        "CUSTOMER": (PLACEHOLDER, False),
        "PORT": ("80", False),
        "UNSET_TOKEN": (f"{CANARY_PREFIX}2", True),
        "UNSET": (None, False),
        "TERM": ("xterm", False),
        "ROLE": ("postgres", False),
    }
    named = [sentence.partition(",")[0] for sentence in launch.differences]
    assert named == ["DB_PASSWORD", "CUSTOMER", "UNSET_TOKEN"]


def test_services_that_share_a_password_share_its_canary():
    database = Dependency(
        "db", read("", tail="db --password pw"), health_check=("ping", "--pass=pw")
    )
    launch = with_canaries(replace(read("-e DB_PASSWORD=pw"), dependencies=(database,)), {})
    canary = launch.environment[0].value
    assert launch.dependencies[0].launch.command == ("--password", canary)
    assert launch.dependencies[0].health_check == ("ping", f"--pass={canary}")


def test_a_wrapper_is_shown_without_its_secret():
    words = ("jail", "--env", f"API_KEY={DECOY}", "--setenv", "GH_TOKEN", "abc", "--", "x")
    launch = replace(read(""), form=Form.WRAPPER, wrapper=words)
    shown = "jail --env 'API_KEY=<secret>' --setenv GH_TOKEN '<secret>' -- x"
    assert command_line(launch, "docker") == shown


def test_an_engine_secret_that_becomes_a_variable_is_a_canary():
    (variable,) = with_canaries(read("--secret model,type=env,target=MODEL"), {}).environment
    assert (variable.name, variable.secret) == ("MODEL", True)


@pytest.mark.parametrize(
    "line", ["docker run -v $REAL_TOKEN a", f"docker run --mount password={DECOY} a"]
)
def test_a_complaint_holds_no_secret(line):
    with pytest.raises(BadInput, match="<secret>") as raised:
        paste(line, REAL_TOKEN=DECOY)
    assert DECOY not in str(raised.value)


@pytest.mark.parametrize("around", ["", "é", "😀", "\udcff", "\0"])
@pytest.mark.parametrize("inside", ["", "é", "😀", "\udcff"])
def test_known_secrets_are_hidden_whole_in_any_text_the_longest_first(around, inside):
    short, long = f"{DECOY}{inside}", f"more{DECOY}{inside}9more"
    known = {"A_TOKEN": short, "B_TOKEN": long}
    assert hidden(around.join(["", long, " ", short, ""]), known) == around.join(
        ["", "<secret>", " ", "<secret>", ""]
    )


def test_long_secrets_that_begin_alike_are_each_hidden_whole():
    first, second = (f"{DECOY * 30_000}{end}" for end in ("1first", "2second"))
    known = {"A_TOKEN": first, "B_TOKEN": second}
    assert hidden("nothing", known) == "nothing"
    first, second = (each[-100 * len(DECOY) :] for each in (first, second))
    known = {"A_TOKEN": first, "B_TOKEN": second}
    assert hidden(f"{second} {first}", known) == "<secret> <secret>"
