"""Which files hold a secret, and what is said of them."""

import pytest

from conformance.backends.container.build_steps import reason_to_read_layers
from conformance.stand_ins.secret_files import holds_a_secret, may_hold_a_secret
from conformance.verdict import secrets
from tests.judges.samples import CUT_SHORT, outcomes, whole

TOKEN = "Zt4hQ9bX2mK7wR5nC8vL3pD6"
KEY = f"-----BEGIN PRIVATE KEY-----\n{TOKEN * 3}\n-----END PRIVATE KEY-----\n"


def is_secret(path, text):
    return may_hold_a_secret(path) and holds_a_secret(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/app/.env", f"\ufeffPORT=1\r\nexport API_KEY='{TOKEN}'\r\n"),
        ("/app/.env.production", "DB_PASSWORD=hunter2"),
        ("/app/.env", f"# OLD_TOKEN={TOKEN}"),
        ("/app/.env", "DATABASE=postgres://app:hunter2@db/app"),
        ("/app/tls/server.pem", KEY),
        ("/app/config/master.key", TOKEN),
        ("/app/service-account.json", '{"private_key": "' + KEY.replace("\n", "\\n") + '"}'),
        ("/etc/ssh/ssh_host_ed25519_key", KEY),
        ("/home/test/.ssh/deploy", KEY),
        ("/root/.ssh/old", "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n" + TOKEN),
        ("/root/.aws/credentials", f"[default]\naws_secret_access_key = {TOKEN}"),
        ("/root/.config/gh/hosts.yml", f"forge:\n    oauth_token: {TOKEN}"),
        ("/root/.docker/config.json", f'{{"auths": {{"r": {{"auth": "{TOKEN}=="}}}}}}'),
        ("/root/.netrc", "machine a login b password hunter2"),
        ("/root/.netrc", "machine a password hunter2 login b"),
        ("/app/.env", "DB_PASSWORD=hunter2  # for now"),
        ("/app/.envrc", f"export KEY='{TOKEN}' # mine"),
        ("/home/test/.env", "DB_PASSWORD=hunter2"),
        ("/root/.gem/credentials", f"---\n:rubygems_api_key: {TOKEN}"),
        ("/root/.qwen/oauth_creds.json", f'{{"access_token": "{TOKEN}"}}'),
        ("/root/.copilot/config.json", f'{{"copilot_tokens": {{"a": "gho_{TOKEN}"}}}}'),
        ("/etc/apt/auth.conf.d/own.conf", "machine a login b password hunter2"),
        ("/root/.m2/settings.xml", "<server><password>hunter2</password></server>"),
        ("/app/.bundle/config", f'BUNDLE_GEMS__EXAMPLE__COM: "ada:{TOKEN}"'),
        ("/root/.pgpass", "db:5432:app:app:hunter2"),
        ("/root/.git-credentials", f"https://bot:{TOKEN}@git.example"),
        ("/root/.npmrc", f"//packages.example/:_authToken={TOKEN}"),
        ("/root/.bashrc", f"alias l=ls\nexport MODEL_API_KEY={TOKEN}"),
        ("/root/.claude/.credentials.json", f'{{"oauth": {{"accessToken": "{TOKEN}"}}}}'),
        ("/app/.git/config", f"[remote]\n\turl = https://bot:{TOKEN}@git.example/a"),
    ],
)
def test_a_secret(path, text):
    assert is_secret(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/app/.env", "PORT=1\nAPI_KEY=\nTOKEN=<token>\nSECRET=changeme\nA_TOKEN=sk-xxxxxxxxxxxx"),
        ("/app/.env", "API_KEY=your_api_key_here\nB_TOKEN=${B}\n# password: see the manual"),
        ("/app/.env", "OPENAI_API_KEY=ollama"),
        ("/app/.env.test", "SECRET_KEY=test\nDB_PASSWORD=test-password"),
        ("/root/.codex/auth.json", '{"OPENAI_API_KEY": "proxy-managed"}'),
        ("/root/.claude.json", '{"claudeCodeFirstTokenDate": "2025-06-01T10:11:12.123Z"}'),
        ("/root/.m2/settings.xml", "<password>${env.PASSWORD}</password>"),
        ("/app/.bundle/config", 'BUNDLE_PATH: "vendor"\nBUNDLE_BUILD__PG: "--with-pg-config"'),
        ("/app/.env.example", f"API_KEY={TOKEN}"),
        ("/app/tests/fixtures/server.key", KEY),
        ("/app/node_modules/agent/id_rsa", KEY),
        ("/usr/lib/python3.11/test/keycert.pem", KEY),
        ("/root/go/pkg/mod/a/.env", f"API_KEY={TOKEN}"),
        ("/etc/ssl/private/ssl-cert-snakeoil.key", KEY),
        ("/app/ca.pem", KEY.replace("PRIVATE KEY", "CERTIFICATE")),
        ("/root/.ssh/known_hosts", f"host ssh-ed25519 {TOKEN}"),
        ("/root/.ssh/id_rsa", "replace me"),
        ("/root/.aws/credentials", "aws_access_key_id = AKIAIOSFODNN7EXAMPLE"),
        ("/root/.docker/config.json", '{"credsStore": "desktop"}'),
        ("/root/.npmrc", "//packages.example/:_authToken=${NPM_TOKEN}"),
        ("/root/.codex/auth.json", "{}"),
        ("/app/locales/en/auth.json", '{"password": "Password", "token": "Token"}'),
    ],
)
def test_no_secret(path, text):
    assert not is_secret(path, text)


BASE = "/bin/sh -c #(nop) ADD file:0a1b in / "
TIDY = "RUN apt-get update && rm -rf /var/lib/apt/lists/* /tmp/* # buildkit"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["COPY .env /app/ # buildkit"], True),
        (["/bin/sh -c #(nop) COPY dir:0a1b in /build ", "/bin/sh -c make && rm -rf /build"], True),
        (["/bin/sh -c #(nop) COPY file:0a1b in /tmp/ ", TIDY], True),
        (["WORKDIR /app", "COPY . . # buildkit", "RUN rm -rf /app/.git"], True),
        (["COPY src /build", "RUN cd /build && rm -rf ./*"], True),
        (["COPY src /build", "RUN rm -r $BUILD"], True),
        (["COPY src /app", "RUN find /app -name '*.bak' | xargs rm"], True),
        (["RUN find / -name .env -delete"], True),
        (["WORKDIR /app", "COPY . . # buildkit", TIDY], False),
        (["COPY . /app", "RUN rm -rf node_modules /app/notes.txt; docker run --rm x"], False),
        (["COPY install.sh /tmp/ # buildkit", TIDY], False),
        ([TIDY], False),
    ],
)
def test_which_histories_have_their_layers_read(steps, expected):
    assert bool(reason_to_read_layers("\n".join([BASE, *steps]))) is expected


def test_a_file_that_is_in_a_layer_and_still_there_is_reported_once():
    assert outcomes(secrets.baked_files(whole("/a", "/b"), ["/a"])) == {"/b": "failed"}
    assert outcomes(secrets.baked(whole(("/a", "layers")) + CUT_SHORT)) == {
        "/a": "failed",
        "": "blocked",
    }


def test_gits_settings_are_not_to_be_hidden_as_a_file_of_secrets_is():
    (verdict,) = secrets.visible(whole(), whole(), whole("/workspace/.git/config"), ())
    assert "/dev/null" not in verdict.fix and "credential helper" in verdict.fix
