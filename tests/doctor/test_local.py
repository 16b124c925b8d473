"""What doctor says of a local harness, asked of a real llama.cpp server."""

import json
import re

import pytest

from tests.support.cli import InProcess
from tests.support.harness.llama import WITHOUT_TOOLS, table, write_model
from tests.support.services import broken_site


def doctor(box, url, use=("laptop",), env=None, **more):
    """The line about the server, and the line about each role's prompt."""
    agents = {role: {"harness": {"use": list(use)}} for role in ("toil", "war")}
    box.write_config("agents.toml", {"harnesses": {"laptop": table(url, **more)}, "agents": agents})
    done = InProcess(box).run("pdx", "doctor", "--json", env=env, check=False)
    checks = json.loads(done.stdout)["checks"]
    (server,) = (each for each in checks if each["name"] == "local")
    prompts = (each for each in checks if each["name"] == "prompt")
    return server, {re.search(r"prompt of (\w+)", each["detail"])[1]: each for each in prompts}


def statuses(prompts):
    return {role: each["status"] for role, each in prompts.items()}


def test_the_context_is_that_of_one_slot_and_the_fix_makes_the_prompts_fit(box, llama):
    llama.serve(context=8192, slots=2)
    server, prompts = doctor(box, f"{llama.url}/v1/")
    assert (server["status"], server["detail"]) == (
        "ok",
        f"laptop: tiny.gguf at {llama.url} has a context of 4,096 tokens in each of 2 slots, "
        "and can call tools.",
    )
    assert statuses(prompts) == {"toil": "fail", "war": "fail"}
    assert "One slot holds 4,096." in prompts["war"]["detail"]
    size = re.search(r"--ctx-size (\d+), since its 2 slots share that", prompts["war"]["fix"])[1]

    llama.serve(context=size, slots=2)
    assert statuses(doctor(box, llama.url)[1]) == {"toil": "ok", "war": "ok"}


def test_the_harnesss_own_prompt_and_tools_count(box, llama):
    llama.serve(context=12288)
    assert statuses(doctor(box, llama.url, kind="pi")[1]) == {"toil": "warn", "war": "warn"}
    assert statuses(doctor(box, llama.url, kind="claude")[1]) == {"toil": "fail", "war": "fail"}


@pytest.mark.parametrize(
    ("flags", "model", "fix"),
    [([], {"template": WITHOUT_TOOLS}, "--chat-template-file"), (["--no-jinja"], {}, "--jinja")],
    ids=["template", "no-jinja"],
)
def test_a_model_that_cannot_call_tools_fails(box, llama, flags, model, fix):
    llama.serve(*flags, **model)
    server, prompts = doctor(box, llama.url)
    assert (server["status"], prompts) == ("fail", {})
    assert server["detail"].startswith("The model of laptop cannot call tools.")
    assert fix in server["fix"]


def test_a_server_with_a_key_is_asked_with_it_and_through_no_proxy(box, llama):
    llama.serve("--api-key", "a-dummy-key")
    server, _ = doctor(box, llama.url)
    assert (server["status"], "LLAMA_API_KEY" in server["fix"]) == ("fail", True)
    with broken_site.site(broken_site.says(500)) as proxy:
        env = {"LLAMA_API_KEY": "a-dummy-key", "http_proxy": proxy.url}
        assert doctor(box, llama.url, env=env)[0]["status"] == "ok"
    assert proxy.seen == []


def test_a_router_is_asked_about_the_chosen_model(box, llama):
    write_model(llama.folder / "models" / "coder.gguf")
    write_model(llama.folder / "models" / "talker.gguf", WITHOUT_TOOLS)
    llama.start("--models-dir", llama.folder / "models", "--ctx-size", 32768)
    assert "It serves coder, talker, and none is chosen" in doctor(box, llama.url)[0]["detail"]
    assert "'nobody' is not among them" in doctor(box, llama.url, model="nobody")[0]["detail"]
    assert "cannot call tools" in doctor(box, llama.url, model="talker")[0]["detail"]
    server, prompts = doctor(box, llama.url, model="coder")
    assert f"coder at {llama.url} has a context of 32,768" in server["detail"]
    assert statuses(prompts) == {"toil": "ok", "war": "ok"}


def test_a_server_that_is_down_fails_only_as_a_first_choice(box, llama):
    server, _ = doctor(box, llama.url)
    assert (server["status"], server["fix"]) == (
        "fail",
        "Start it, or correct `server` under [harnesses.laptop].",
    )
    assert doctor(box, llama.url, use=["claude", "laptop"])[0]["status"] == "warn"


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (503, {"error": {"message": "Loading model"}}, "is loading its model"),
        (404, "No such page.", "not as llama.cpp does"),
        (200, ["a list"], "not as llama.cpp does"),
        (200, {"default_generation_settings": {"n_ctx": "big"}}, "not as llama.cpp does"),
        (200, {"default_generation_settings": {"n_ctx": 65536}}, "does not say whether it can"),
    ],
)
def test_what_cannot_be_known_yet_is_a_warning(box, status, body, said):
    with broken_site.site(broken_site.says(status, body)) as site:
        server, _ = doctor(box, site.url)
    assert (server["status"], said in server["detail"]) == ("warn", True), server
