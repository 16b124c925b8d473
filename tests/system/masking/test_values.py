"""Which variables count as secrets, and how text may spell them."""

import json
from urllib.parse import quote

import pytest

from pdx.system.masking import known, values
from pdx.system.masking.digests import FILE, Mask

SECRET = "dummy-4fQz81kLm"
ODD = 'dummy/"pä$s"+8 1\\x'


def masked(text, **variables):
    return Mask(values.digests_of(variables.items())).text(text)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, SECRET) for name in ("ANTHROPIC_API_KEY", "GH_TOKEN", "PGPASSWORD", "npm_auth")),
        *((name, SECRET) for name in ("SSHPASS", "API_TOKEN2", "SERVICE_JWT", "STRIPE_KEY")),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("STORAGE", f"AccountName=shop;AccountKey={SECRET}"),
        ("SETTINGS", json.dumps({"signingKey": SECRET})),
        ("JAVA_OPTS", f'-Ddb.password="{SECRET}"'),
        ("HTTPS_PROXY", f"http://me:{SECRET}@proxy:8080"),
        ("ANTHROPIC_CUSTOM_HEADERS", f"Authorization: Bearer {SECRET}"),
        ("ANTHROPIC_CUSTOM_HEADERS", f"x-api-key:{SECRET}"),
        ("CONNECTION", f"Server=db;Password={SECRET};Port=1"),
        ("SETTINGS", json.dumps({"db": {"password": SECRET}})),
        ("SIGNING_KEY", f"-----BEGIN KEY-----\n{SECRET}\n-----END KEY-----"),
    ],
)
def test_a_secret_is_found_by_its_name_or_inside_another_value(name, value):
    assert masked(f"It was {SECRET}.", **{name: value}) == "It was [secret]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SSH_AUTH_SOCK", "/run/user/1000/agent.sock"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/account.json"),
        ("TOKEN_ENDPOINT", "https://login.example.invalid/token"),
        ("MAX_THINKING_TOKENS", "31999"),
        ("GIT_AUTHOR_NAME", "Somebody Or Other"),
        ("USE_AUTH", "enabled"),
        ("JWT_SECRET_KEY", "config/jwt/private.pem"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "service-account.json"),
        ("OPENAI_API_KEY", "${OPENAI_API_KEY}"),
        ("DATABASE_URL", "postgres://app:$POSTGRES_PASSWORD@db/shop"),
    ],
)
def test_what_only_says_something_about_a_secret_stays(name, value):
    assert masked(f"{name}={value}", **{name: value}) == f"{name}={value}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AUTH_REGION", "us-east-1"),
        ("AUTH_HEADER", "Authorization"),
        ("AUTH_REDIRECT", "/dashboard/home"),
        ("CACHE_KEY", "user-sessions"),
        ("TOKEN_ISSUER", "https://shop.example.invalid"),
        ("WEBHOOK_EVENTS", "pull_request"),
    ],
)
def test_a_setting_in_plain_words_is_not_cut_out_of_ordinary_text(name, value):
    assert masked(f"Use {value} here.", **{name: value}) == f"Use {value} here."


@pytest.mark.parametrize("name", ["DB_PASS", "DB_PASSWORD_PROD", "SECRET_KEY_BASE", "MY_API_KEY_2"])
def test_a_passphrase_of_plain_words_is_masked_anywhere(name):
    assert (
        masked("Try correct-horse-battery.", **{name: "correct-horse-battery"}) == "Try [secret]."
    )


def test_a_password_that_is_an_ordinary_word_is_masked_only_after_its_name():
    text = "PGPASSWORD=postgres, so start postgres"
    assert masked(text, PGPASSWORD="postgres") == "PGPASSWORD=[secret], so start postgres"


@pytest.mark.parametrize(
    "spell", [str, json.dumps, lambda x: json.dumps(json.dumps(x)), lambda x: quote(x, safe="")]
)
def test_a_secret_is_masked_in_json_and_in_a_url(spell):
    assert masked(spell(ODD), DB_PASSWORD=ODD) == spell("@").replace(
        spell("@").strip('"\\'), "[secret]"
    )


def test_a_key_that_was_replaced_stays_masked_and_no_file_holds_it(tmp_path):
    known.note(tmp_path, {"A_TOKEN": SECRET})
    known.note(tmp_path, {"A_TOKEN": ODD})
    assert known.mask(tmp_path).text(f"{SECRET} {ODD}") == "[secret] [secret]"
    stored = (tmp_path / FILE).read_text()
    assert SECRET[4:] not in stored
    assert SECRET[4:].encode().hex() not in stored
    assert (tmp_path / FILE).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_dotenv_file_is_read_as_people_save_it_and_a_sample_is_not(tmp_path, encoding):
    (tmp_path / ".env").write_text(f'export A_TOKEN="{SECRET}" # live\r\n', encoding)
    (tmp_path / ".env.example").write_text("A_TOKEN=put-your-token-here\n")
    assert known.env_files(tmp_path) == [{"A_TOKEN": SECRET}]


@pytest.mark.parametrize("place", ["/src/My_shop_backend", "/worktrees/my-shop-backend-fix-0a1b2c"])
def test_a_password_that_is_the_repos_name_leaves_its_paths_whole(tmp_path, place):
    known.note(tmp_path, {"POSTGRES_PASSWORD": "My_shop_backend"}, place=place)
    text = "repo:/src/My_shop_backend POSTGRES_PASSWORD=My_shop_backend"
    assert known.mask(tmp_path).text(text) == "repo:/src/My_shop_backend POSTGRES_PASSWORD=[secret]"
