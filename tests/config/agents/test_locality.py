"""`local = true` is refused where the table shows that the model is in a cloud."""

import pytest

from pdx.config.load import load
from pdx.domain.errors import ConfigError

HERE = "http://127.0.0.1:8080"


def laptop(box, **table):
    box.write_config("agents.toml", {"harnesses": {"laptop": {"local": True, **table}}})
    return load(box.paths).settings.harnesses["laptop"]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (
            {"kind": "pi", "server": "https://API.openai.com./v1"},
            "api.openai.com, which is a cloud",
        ),
        ({"kind": "claude", "server": "https://openrouter.ai/api"}, "which is a cloud"),
        ({"kind": "claude", "server": "https://bedrock-runtime.eu-west-1.amazonaws.com"}, "cloud"),
        ({"kind": "claude"}, "claude would still call a cloud. Add its address"),
        ({"kind": "claude", "env": {"ANTHROPIC_BASE_URL": "https://api.anthropic.com"}}, "cloud"),
        ({"kind": "claude", "server": HERE, "env": {"CLAUDE_CODE_USE_VERTEX": "1"}}, "chooses a"),
        ({"kind": "codex"}, "codex would still call a cloud. Add its address"),
        ({"kind": "gemini", "server": HERE}, "cannot keep gemini off the cloud"),
        ({"kind": "pi"}, "pi would still call a cloud"),
        ({"kind": "pi", "model": "sonnet"}, 'set model = "PROVIDER/MODEL"'),
        ({"kind": "pi", "model": "Anthropic/claude-opus"}, "is served by Anthropic, a cloud"),
        ({"kind": "pi", "server": HERE, "local": False}, "Add `local = true`"),
        ({"kind": "pi", "server": "http://127.0.0.1:80800"}, "only a host, a port and a path"),
        ({"kind": "pi", "server": "http://me:word@127.0.0.1"}, "only a host, a port and a path"),
        ({"kind": "pi", "server": "http://[::1"}, "only a host, a port and a path"),
    ],
)
def test_a_table_that_is_not_local_is_refused_with_the_fix(box, table, said):
    with pytest.raises(ConfigError) as refusal:
        laptop(box, **table)
    assert "harnesses.laptop" in refusal.value.message
    assert said in refusal.value.message


@pytest.mark.parametrize(
    "table",
    [
        {"kind": "claude", "server": "http://gpu.example:8080"},
        {"kind": "claude", "env": {"ANTHROPIC_BASE_URL": HERE}},
        {"kind": "pi", "model": "ollama/qwen"},
        # Many a local model is named after whoever published it.
        {"kind": "pi", "server": HERE, "model": "openai/gpt-oss-20b"},
        {"kind": "command", "argv": ["my-agent"]},
    ],
)
def test_a_model_of_the_persons_own_is_accepted(box, table):
    assert laptop(box, **table).local
