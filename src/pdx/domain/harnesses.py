"""What a kind of harness declares about itself, for the layers that cannot import its code."""

from typing import NamedTuple

Version = tuple[int, ...]


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


class Tools(NamedTuple):
    """Its tools by what they touch. The gate ignores case, and asks about a tool not named here."""

    # Each takes a shell line as `command`.
    shells: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()
    # Each reads a whole tree: the working directory unless given a path, narrowed by `glob`.
    searchers: tuple[str, ...] = ()
    # Each with the argument that names the file.
    writers: tuple[tuple[str, str], ...] = ()
    # Each takes a `url`.
    fetchers: tuple[str, ...] = ()
    # These list names, keep notes, or lead to calls that come through the gate one by one.
    harmless: tuple[str, ...] = ()
    path_arguments: tuple[str, ...] = ()
    # The arguments for an edit's old text and its new text. Every harness lists several edits
    # as `edits`, and gives a whole file as `content`.
    edit_arguments: tuple[tuple[str, str], ...] = ()
    # Flags that make an edit apply wherever its old text occurs.
    everywhere_arguments: tuple[str, ...] = ()
    # A transcript sums up a call by the first of these that it has.
    summary_arguments: tuple[str, ...] = ()
    # Each takes a patch as `command`, in the format of gate/programs/patches.py.
    patchers: tuple[str, ...] = ()
    # Those of the harmless ones that list a `path`, or the names under it that match a `pattern`.
    listers: tuple[str, ...] = ()
    # Each loads a skill, with the argument that names it.
    skill_loaders: tuple[tuple[str, str], ...] = ()


class Variables(NamedTuple):
    # What it sets for the programs that it starts. An agent that had them would act as its child.
    for_children: tuple[str, ...] = ()
    # Prefixes of those that must not reach a tmux server, whose later sessions would inherit them.
    session_prefixes: tuple[str, ...] = ()
    # These say where its files are, so the service's definition carries them.
    locations: tuple[str, ...] = ()
    # Prefixes of those that it logs in with. They are secret, so the service needs them in .env.
    login_prefixes: tuple[str, ...] = ()
    # With one of these set, runs may be billed to it instead of a subscription.
    api_keys: tuple[str, ...] = ()
    # Regular expressions. With one of these set, it needs no other login.
    logins: tuple[str, ...] = ()


class Files(NamedTuple):
    """A `*` in a path stands for any part of one name."""

    # Under the home. All beneath each is secret too.
    credentials: tuple[str, ...] = ()
    # Under the home. Each is secret as a whole, though most files in it are not.
    credential_folders: tuple[str, ...] = ()
    # Each variable that moves one of those folders, with the folder that it moves.
    moved_by: tuple[tuple[str, str], ...] = ()
    # In a project. Writing one changes how later sessions are checked, or what skills they have.
    settings: tuple[str, ...] = ()
    # What it puts before the session's id in the name of a transcript.
    transcript_prefixes: tuple[str, ...] = ()
    # Where its subagents log, inside the folder that is named after the transcript.
    subagent_folders: tuple[str, ...] = ()
    # The names in a project's folder that it loads by itself, and that can run code or are hidden
    # from git. A confined run must not leave one behind for a later session.
    in_project: tuple[str, ...] = ()
    # Under the home, each with a regular expression that finds a login or a key in it.
    logins: tuple[tuple[str, str], ...] = ()


class Errors(NamedTuple):
    """Its own and its providers' words, beyond the plain English that `verdicts` knows."""

    # Regular expressions, matched without case.
    login: tuple[str, ...] = ()
    limit: tuple[str, ...] = ()
    outage: tuple[str, ...] = ()
    model: tuple[str, ...] = ()
    # The same for faults of one conversation, which outrank whatever else the error says.
    conversation: tuple[str, ...] = ()
    # Codes that come with a limit's status, though waiting will not help.
    empty_account: tuple[str, ...] = ()
    # Codes with which it stops itself at the budget that it was launched with.
    over_budget: tuple[str, ...] = ()
    # What stands before an HTTP status that does not start the message.
    status_prefixes: tuple[str, ...] = ()
    # Response headers that give a limit's end in epoch seconds.
    reset_headers: tuple[str, ...] = ()
    # Regular expressions for a limit's end in a message. The first group is epoch seconds.
    reset_epochs: tuple[str, ...] = ()
    # The same on a clock, matched without case. The groups are `hour` and `half` (am or pm), and
    # `minute`, `day` (such as Mar 4) and `zone`, which may match nothing.
    reset_clocks: tuple[str, ...] = ()


class Local(NamedTuple):
    """What tells its clouds from a local model, and how much of a context it takes by itself."""

    # Its adapter points it at the `server` of a local harness. Without that, a kind that has a
    # program of its own cannot be local.
    takes_server: bool = False
    # With no `server`, it calls its maker unless this names another address.
    address_variable: str = ""
    # Variables that choose a cloud, whatever the address.
    cloud_switches: tuple[str, ...] = ()
    # For a harness whose models are spelt PROVIDER/MODEL.
    cloud_providers: tuple[str, ...] = ()
    # A `*` stands for any part of a name.
    cloud_hosts: tuple[str, ...] = ()
    # Regular expressions for the start of the names of keys, beyond those in `Variables`.
    cloud_variables: tuple[str, ...] = ()

    # Of its first request on the tested version: its own prompt, the tools of every role, and
    # what each toolset adds. "all" takes the place of the other toolsets.
    prompt_bytes: int = 0
    tool_bytes: int = 0
    toolset_bytes: tuple[tuple[str, int], ...] = ()
    # In a project. It adds the first of these that exists.
    instruction_files: tuple[str, ...] = ()
    # What it keeps free of a context, besides room for the reply.
    margin_tokens: int = 0


class Declaration(NamedTuple):
    # Also the name of its package.
    kind: str
    # None if the role's `harness.argv` names the program.
    program: str | None = None
    # The command that installs the program, and the package's name, as `npx` would be given it.
    install: str = ""
    package: str | None = None
    # The tests run both. Launches refuse what is older, and doctor points out what is newer.
    oldest_version: Version = ()
    tested_version: Version = ()
    # With no kind in config, the installed program of the lowest rank is used.
    rank: int = 100

    # It has a terminal interface. Without one it plays only headless roles, and is no default.
    interactive: bool = True
    # Every tool call waits for the gate.
    gated: bool = False
    # It has hooks, but only the calls that it chooses to ask about reach the gate.
    partly_gated: bool = False
    # It says when its session has begun, and whether it is working, idle or waiting.
    reports_activity: bool = False
    # Its adapter can wake an idle session, so nothing is typed into its terminal.
    wakeable: bool = False
    # It logs its conversation. Without that, its output is all the record there is.
    keeps_transcript: bool = False
    # Without this, a request for its transcript is refused, and told where its output is.
    shows_transcript: bool = True

    tools: Tools = Tools()
    variables: Variables = Variables()
    files: Files = Files()
    errors: Errors = Errors()
    local: Local = Local()
    # Text that marks a prompt as one that it wrote itself, and no person typed.
    own_prompt_marks: tuple[str, ...] = ()
    # It may tell its model the names of all files below its directory, with no call to gate.
    lists_directory: bool = False
