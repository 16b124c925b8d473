"""Which of the gate's questions the sandbox has already answered, for a run that is in it."""

import re

from pdx.gate import places
from pdx.gate.findings import Finding
from pdx.gate.programs.network import LOOPBACK
from pdx.gate.shell.state import known
from pdx.gate.situation import Situation, within

# Inside, these fail, or reach only the run's own files and processes.
_HARMLESS = ("outside-scope", "sudo", "system", "kill", "git-internals", "skips-landing")
_UNREAD = ("unclear", "unknown-program")

_SCHEMES = "https?|wss?|s?ftps?|ssh|s3|gs|tcp|udp|grpcs?|amqps?|mqtts?|nats|smtps?|ldaps?|oci"
_ADDRESS = re.compile(rf"\b(?:{_SCHEMES})://[^\s'\"`),;|&<>]*")
# Another machine, with no scheme. A file's name has dots too, so a name needs a flag or a port.
_HOST = re.compile(
    r"(?:(?<!\S)(?:-h|--host(?:name)?|--server|--broker)[ =](?=[\w.-]{1,250}\.[a-z]{2,})"
    r"|(?<![\w./-])(?=[\w.-]{1,250}\.(?:com|org|net|io|dev|cloud|internal|local):\d)"
    r"|(?<![\w./-])(?!127\.|0\.)(?=\d{1,3}(?:\.\d{1,3}){3}:\d))"
)
_PUSH = re.compile(r"\S+ (?:\w+ )?push(?!\S)")
# The network is open, so these matter even in text that the gate cannot follow.
_SENDS = re.compile(
    r"\b(?:git|docker|podman)\b[^\n;|&]{0,200}?\bpush\b"
    r"|(?<![\w./-])(?:(?:un)?publish|deploy|upload|ssh|scp|sftp|rsync|gh|glab|aws|gcloud|gsutil|az"
    r"|kubectl|terraform|ansible-playbook|rclone|sendmail|smtplib|ftplib|paramiko|boto3)(?![\w/-])"
    r"|/dev/(?:tcp|udp)/"
)
# These send to whatever address they are given.
_CONNECTS = re.compile(
    r"(?<![\w/-])(?:curl\w*|wget|nc|ncat|socat|telnet|fetch|axios|LWP|fsockopen|socket|dgram"
    r"|(?:requests|httpx|aiohttp)\.(?!__|get\b|head\b)\w+|urllib\.request|http\.client|Net::\w+"
    r"|Invoke-\w+)(?![\w/-])|[( ]['\"](?:node:)?(?:https?|net|tls)['\"]"
)


class Containment:
    def __init__(self, where: Situation) -> None:
        self._where = where
        # One script can be the text of thousands of findings.
        self._sends: dict[str, bool] = {}

    def covers(self, finding: Finding) -> bool:
        where, rule = self._where, finding.rule
        if where.confinement is None or finding.escapes:
            return False
        if rule in _UNREAD:
            return not self._may_leave(finding)
        if rule == "credentials":
            return self._is_no_secret(finding.path)
        if rule == "discard":
            return where.in_own_worktree
        return rule in _HARMLESS and not self._changes_theirs(finding)

    def _changes_theirs(self, finding: Finding) -> bool:
        """What `write` lists is the person's, and a change there lasts."""
        where, path = self._where, finding.path
        if not (where.confinement and path and known(path)) or within(path, where.root):
            return False
        entries = where.confinement.entries.items()
        inner = (each for each, access in entries if access == "write" and within(each, path))
        reached = [path] if where.confinement.access(path) == "write" else inner
        return any(not within(each, where.data) and each != where.root for each in reached)

    def _is_no_secret(self, path: str | None) -> bool:
        """What a run can read goes to its model, so a `.env` in its checkout still asks."""
        if not path or not known(path):
            return False
        where = self._where
        return not where.sees(path) or within(path, "/proc") or places.is_own_space(path, where)

    def _may_leave(self, finding: Finding) -> bool:
        if finding.path is not None:
            # Only a file's name is unknown, and its program has been judged.
            return False
        command = "".join(finding.commands[-1:])
        if finding.rule == "unknown-program" and _looks_outward(command):
            return True
        for text in (command, finding.code):
            if text not in self._sends:
                self._sends[text] = _sends(text)
        return self._sends[command] or self._sends[finding.code]


def _looks_outward(command: str) -> bool:
    """For a program that the gate does not know, only its arguments can tell."""
    is_far = not all(map(_is_local, _ADDRESS.findall(command)))
    return is_far or bool(_HOST.search(command) or _PUSH.match(command))


def _sends(text: str) -> bool:
    addresses = _ADDRESS.findall(text)
    stays = bool(addresses) and all(map(_is_local, addresses))
    return bool(_SENDS.search(text) or (_CONNECTS.search(text) and not stays))


def _is_local(address: str) -> bool:
    return bool(LOOPBACK.fullmatch(address))
