"""Code hosts, containers and clouds. Looking is free; changing something there is asked."""

import re

from pdx.gate import places, started_containers
from pdx.gate.call import Call, Options, options
from pdx.gate.programs import git_trunk
from pdx.gate.programs.registry import always, by_name, knows, name_set
from pdx.gate.shell.state import JOB, known

# A command only looks, or works on local files, if one of its first words is one of these.
_LOOKS = by_name(
    {
        "gh glab hub": "view list status diff checks watch search checkout clone download browse",
        "tea": "list ls checkout co clone open whoami help",
        "kubectl oc": "get describe logs explain top version diff kustomize api-resources status"
        " current-context get-contexts cluster-info",
        "helm": "list ls status lint template show search version dependency package history",
        "terraform tofu terragrunt packer": "init fmt validate plan show version providers graph",
        "pulumi": "preview version about",
        "aws": "ls describe-.* list-.* get-caller-identity help",
        "gcloud gsutil az doctl": "list ls describe show version info",
        "heroku fly flyctl railway supabase argocd flux": "status logs list version info",
        "minikube kind vagrant k3d": "status version get list validate",
    }
)
_DEPTHS = {"gcloud": 4, "az": 4, "doctl": 3, "gh": 2, "glab": 2, "tea": 2, "aws": 2}
_SECRETS = re.compile(r".*(secret|token|password|credential|keyvault).*|auth|login|ssh-key")
_DOCKER_LOOKS = """ps images logs inspect version info build buildx pull tag ls list history top
    stats port diff config search create start up down wait events df save load bake watch"""
_DOCKER_VALUED = (
    "-v -e -p -w -u -f -H -m -l --volume --mount --env --env-file --name --network --workdir"
    " --user --publish --entrypoint --platform --file --host --context --profile --project-name"
    " --pid --device --cap-add --restart --label --hostname --memory --cpus --add-host --pull"
    " --shm-size --tmpfs --health-cmd --health-interval"
)
_STOPS = name_set("stop kill restart pause unpause rm")
_STOP_FLAGS = name_set("-f -v -t -s --force --volumes --time --timeout --signal")
_PICKS_AN_ENGINE = re.compile(r"(DOCKER|CONTAINER[DS]?)_(?!BUILDKIT)")

always("remote", "ansible ansible-playbook salt knife fab eksctl stripe huggingface-cli hf")


@knows(" ".join(_LOOKS))
def _service(call: Call) -> None:
    valued = "-n -R -o -f -l --namespace --context --repo --profile --region --project"
    words = options(call.args, valued).operands
    if call.name in ("gh", "glab", "hub") and words[:1] == ["api"]:
        _api(call)
        return
    depth = _DEPTHS.get(call.name, 1)
    depth += words[:1] in (["config"], ["rollout"])
    looks = _LOOKS.get(call.name, "").replace(" ", "|")
    changes = re.compile(r"delete|destroy|create|rm|remove|update|set|deploy|apply|merge")
    leading = words[:depth]
    if words and (
        not any(re.fullmatch(looks, w) for w in leading) or any(map(changes.fullmatch, leading))
    ):
        call.flag("remote")
    shows_login = words[:2] == ["auth", "status"] and not {"-t", "--show-token"} & set(call.args)
    if any(map(_SECRETS.fullmatch, words[:2])) and not shows_login:
        call.flag("credentials")
    if words[:2] == ["repo", "clone"]:
        call.touch("write", *words[3:4] or ["."])
    call.mention(*call.args)


def _api(call: Call) -> None:
    parsed = options(call.args, "-X -f -F -H -q --method --field --raw-field --input --jq")
    method = "".join(parsed.values("-X --method")[-1:]).upper()
    fields = parsed.has("-f -F --field --raw-field --input")
    if method != "GET" and (method or fields):
        call.flag("remote")
        for ref in re.findall(r"git/refs/heads/(\S+)", " ".join(parsed.operands)):
            if ref in git_trunk.trunks(call):
                call.flag("trunk", ref)


@knows("docker podman nerdctl docker-compose podman-compose buildah")
def _containers(call: Call) -> None:
    call.needs_all_arguments()
    args = call.args
    while True:
        own = options(args, _DOCKER_VALUED, stop=True)
        verb, args = "".join(own.operands[:1]), own.operands[1:]
        if own.has("-H --host --context"):
            call.flag("remote")
        if verb not in ("compose", "container", "image", "volume", "network", "system", "buildx"):
            break
    parsed = options(args, _DOCKER_VALUED, stop=verb in ("run", "exec", "create"))
    if verb == "push" or parsed.has("--push"):
        call.flag("publish")
    elif verb in ("login", "logout"):
        call.flag("credentials")
    elif verb == "down" and options(args).has("-v --volumes"):
        call.flag("database", "it removes the project's volumes")
    elif verb in ("run", "exec", "create"):
        if verb != "exec":
            _starts(call, parsed, detached=verb == "create" or parsed.has("-d --detach"))
        if parsed.has("--privileged --device --pid --cap-add"):
            call.flag("sudo", "the container would have the run of this machine")
        mounts = parsed.values("-v --volume")
        mounts += re.findall(r"(?:source|src)=([^,]+)", ",".join(parsed.values("--mount")))
        for mount in mounts:
            source = mount.partition(":")[0]
            if source.startswith(("/", ".")) or not known(source):
                call.touch("search", source)
                call.touch("fill", *[] if mount.endswith(":ro") else [source])
                if source.endswith(".sock") or places.STREAMS.fullmatch(source):
                    call.flag("system")
        if re.search(r"(?i)\b(drop (database|table)|flushall|dropdb)\b", " ".join(args)):
            call.flag("database")
        if "--rm" not in args or mounts:
            # The paths are the container's, so the gate cannot tell what they hold.
            _deletes_inside(call, " ".join(parsed.operands))
    elif verb == "cp":
        call.touch("search", *parsed.operands[:1])
        call.touch("fill", *(path for path in parsed.operands[1:] if ":" not in path))
    elif verb in ("stop", "restart", "rm") and "compose" in " ".join(call.argv[:2]):
        return
    elif verb and verb not in _DOCKER_LOOKS.split() and not _stops_its_own(call):
        call.flag("system")


def _starts(call: Call, parsed: Options, detached: bool) -> None:
    names = parsed.values("--name")[-1:]
    call.inquiry.containers += filter(started_containers.NAME.fullmatch, names)
    if detached:
        call.output = JOB


def _stops_its_own(call: Call) -> bool:
    """Only on the engine that the run's environment names, which is the one that the gate asks."""
    verb, *args = call.args[call.args[0] == "container" :]
    parsed = options(args, "-t -s --time --timeout --signal")
    elsewhere = any(
        _PICKS_AN_ENGINE.match(name) and value != call.where.env.get(name)
        for name, value in call.state.variables.items()
    )
    if verb not in _STOPS or set(parsed.flags) - _STOP_FLAGS or not parsed.operands or elsewhere:
        return False
    return call.name in ("docker", "podman", "nerdctl") and all(
        target == JOB
        or started_containers.is_no_one_elses(call.where, call.inquiry.probes, call.name, target)
        for target in parsed.operands
    )


def _deletes_inside(call: Call, command: str) -> None:
    if re.search(r"(^|[ ;&|])(rm +-\w*[rR]|mkfs|dd )| -delete\b", command):
        call.flag("unclear", "it deletes files in a container that keeps or shares them")
