"""Where a service's variables come from, and that no secret outlives the reading."""

import pytest

from conformance.base.errors import BadInput
from conformance.launch.secrecy import with_canaries
from tests.launch_files.projects import SECRET, everything, mounts, service, variables


def test_each_variable_has_its_origin(tmp_path):
    launch = service(
        tmp_path,
        """
        extends: {file: base.yaml, service: base}
        env_file: agent.env
        environment:
          WRITTEN: 1$$
          BARE:
          UNSET:
          FILLED: at ${PLACE}
          DOTENV: ${COLOUR}
          DEFAULTED: ${NOPE:-${NEITHER:-plain}}
          MODEL_API_KEY: ${MODEL_API_KEY:-}
          SHADOWED: written
        """,
        files={
            "base.yaml": "services: {base: {environment: [EXTENDED=$PLACE, WRITTEN=$PLACE]}}",
            "agent.env": "FILED=yes\nSHADOWED=filed\n",
            ".env": "COLOUR=teal\n",
        },
        BARE="bare",
        PLACE="home",
    )
    assert variables(launch) == {
        "WRITTEN": ("1$", "literal"),
        "BARE": ("bare", "inherited"),
        "UNSET": (None, "inherited"),
        "FILLED": ("at home", "inherited"),
        "EXTENDED": ("home", "inherited"),
        "DOTENV": ("teal", "file"),
        "FILED": ("yes", "file"),
        "DEFAULTED": ("plain", "literal"),
        "MODEL_API_KEY": (None, "inherited"),
        "SHADOWED": ("written", "literal"),
    }


def test_no_secret_survives_wherever_it_is_filled_in(tmp_path):
    launch = service(
        tmp_path,
        """
        command: serve ${MODEL_API_KEY} ${DB_PASSWORD}
        entrypoint: [start, "x${DOT_TOKEN}"]
        hostname: ${DOT_TOKEN}
        env_file: agent.env
        environment: {NOTE: "use ${DB_PASSWORD}"}
        secrets: [key]
        configs: [inline]
        depends_on: [db]
        """,
        """
        secrets: {key: {environment: MODEL_API_KEY}}
        configs: {inline: {content: "${MODEL_API_KEY}"}}
        include: [db.yaml]
        """,
        files={
            ".env": "DOT_TOKEN: marmalade\n",
            "agent.env": "ADMIN_PASSWORD=quince\nCOPY=<${ADMIN_PASSWORD}>\n",
            "db.yaml": "services: {db: {image: d, healthcheck: {test: 'ping $DB_PASSWORD'}}}",
        },
        MODEL_API_KEY=SECRET,
        DB_PASSWORD="horse 'battery staple",
    )
    safe = with_canaries(launch, {})
    for word in (SECRET, "horse", "staple", "marmalade", "quince"):
        assert word not in everything(safe)
    assert safe.dependencies[0].health_check[-1] == f"ping {safe.command[2]}"
    assert not safe.mounts


def test_paths_and_builds_get_the_real_values(tmp_path):
    keys = "volumes: ['./${SECRET}:/s']\nbuild: {context: ., args: [NPM_TOKEN, 'B=-$NPM_TOKEN']}"
    launch = service(tmp_path, keys, SECRET="vault", NPM_TOKEN=SECRET)
    assert mounts(launch)["/s"][1] == f"{tmp_path}/vault"
    assert {a.name: a.value for a in launch.build.arguments} == {
        "NPM_TOKEN": SECRET,
        "B": f"-{SECRET}",
    }


@pytest.mark.parametrize(
    ("keys", "env_file", "said"),
    [
        ("ports: ['${API_TOKEN}']", "", "line 4: invalid containerPort: <secret>"),
        (f"command: 'run {SECRET}x ${{OPEN'", "", "line 4: invalid interpolation format"),
        ("env_file: a.env", f'A=1\nB="x{SECRET[6:]}', r"a.env: line \d: a quote is never closed"),
        ("env_file: a.env", f"A=1\nx/{SECRET[6:]}\n", "a.env: line 2: expected NAME=VALUE"),
    ],
)
def test_a_complaint_quotes_no_secret(tmp_path, keys, env_file, said):
    with pytest.raises(BadInput, match=said) as refusal:
        service(tmp_path, keys, files={"a.env": env_file}, API_TOKEN=SECRET)
    assert SECRET[6:] not in str(refusal.value)


def test_a_generated_value_in_a_command_is_a_secret_whatever_its_name(tmp_path):
    files = {".env": f"MODEL={SECRET}\nPORT=8010\n"}
    launch = service(tmp_path, "command: serve -k ${MODEL} -p ${PORT}", files=files)
    assert SECRET not in everything(launch)
    assert launch.command[-1] == "8010"
