"""Programs that fetch from, send to and log in to other machines."""

import os
import re
from urllib.parse import unquote

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import always, knows
from pdx.gate.shell.state import UNKNOWN, known

LOOPBACK = re.compile(r"(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|)(:[^/@.]+)?([/?].*)?")
_METADATA = re.compile(r"169\.254\.\d+\.\d+|metadata\.google\.internal|fd00:ec2")
_SENDS = (
    "-d -F -T --data --data-raw --data-binary --data-ascii --data-urlencode --json --form"
    " --form-string --upload-file --post-data --post-file --body-data --body-file"
)
_CURL_WRITES = "-o -D -c --output --output-dir --dump-header --cookie-jar --trace --stderr"
_WGET_WRITES = "-O -P -o -a --output-document --directory-prefix --output-file"
_VALUED = "--request --method --header --user --max-time --connect-timeout --retry --write-out"
_CURL_VALUED = "-X -H -u -A -e -m -w -b -x -K -r --config --unix-socket --cookie --retry-delay"

always("remote", "telnet ftp sftp lftp mosh nmap masscan ngrok cloudflared sendmail mail mutt")
always("remote", "rclone s3cmd smbclient ssh-copy-id tcpdump")


@knows("ping dig nslookup host traceroute whois")
def _looks_up(call: Call) -> None:
    if not all(map(known, call.args)):
        call.flag("remote", "the name that it looks up is not known yet")


def check_url(call: Call, url: str) -> None:
    if _METADATA.search(url):
        call.flag("credentials", "that address hands out the machine's cloud credentials")
    elif url.lower().startswith("file:"):
        call.touch("read", unquote(re.sub(r"(?i)^file:(//[^/]*)?", "", url)))
    elif not known(url) and not LOOPBACK.fullmatch(url):
        call.flag("unclear", "its address is not known yet", escapes=True)


@knows("curl wget")
def _fetch(call: Call) -> None:
    curl = call.name == "curl"
    writes = _CURL_WRITES if curl else _WGET_WRITES
    sends = _SENDS if curl else _SENDS.removeprefix("-d -F -T")
    parsed = options(call.args, f"{sends} {writes} {_VALUED} {_CURL_VALUED if curl else '-T -t'}")
    urls = parsed.operands + parsed.values("--url")
    call.inquiry.downloads = True
    for url in urls:
        check_url(call, url)
    files = [file for file in parsed.values(writes) if file != "-"]
    if parsed.has("-O --remote-name") if curl else not parsed.has("-O --output-document"):
        into = parsed.values("-P --directory-prefix --output-dir")
        files += [os.path.join(*into[:1], os.path.basename(url) or "index.html") for url in urls]
    call.touch("write", *files)
    for path in map(call.resolve, files):
        call.inquiry.written[path] = UNKNOWN
    for sent in parsed.values(sends):
        call.mention(re.sub(r"^.*?[@<]", "", sent))
    method = "".join(parsed.values("-X --request --method")[-1:]).upper()
    sending = parsed.has(sends) and not parsed.has("-G --get")
    headers = parsed.values("-H --header -u --user -A -e -b --cookie")
    local = all(map(LOOPBACK.fullmatch, urls)) and not parsed.has(
        "-x --proxy --resolve --connect-to"
    )
    if not local and (sending or method not in ("", "GET", "HEAD") or not all(map(known, headers))):
        call.flag("remote")
    if parsed.has("-K --config" if curl else "-e --execute -i"):
        call.flag("unclear", "it takes its orders from a file", escapes=True)
    for socket in parsed.values("--unix-socket"):
        call.touch("write", socket)


@knows("http https xh")
def _httpie(call: Call) -> None:
    operands = options(call.args).operands
    method = operands.pop(0) if operands and operands[0].isupper() else "GET"
    call.inquiry.downloads = True
    call.mention(*(item.rpartition("@")[2] for item in operands[1:]))
    for url in operands[:1]:
        check_url(call, url)
        if not LOOPBACK.fullmatch(url) and (method != "GET" or operands[1:] or call.stdin):
            call.flag("remote")


@knows("nc ncat netcat socat")
def _netcat(call: Call) -> None:
    parsed = options(call.args, "-w -e -c -p")
    call.inquiry.downloads = True
    for arg in call.args:
        if arg.endswith(".sock") or ".sock," in arg:
            call.touch("write", re.sub(r"^[\w-]+:|,.*", "", arg))
    if not (parsed.has("-z") and LOOPBACK.fullmatch("".join(parsed.operands[:1]))):
        call.flag("remote")


@knows("ssh")
def _ssh(call: Call) -> None:
    call.flag("remote")
    operands = options(call.args, "-i -p -o -l -L -R -D -F -J", stop=True).operands
    if operands[1:] and LOOPBACK.fullmatch(operands[0].rpartition("@")[2]):
        call.shell(" ".join(operands[1:]), call.inside(call.where.home))


@knows("scp rsync")
def _sync(call: Call) -> None:
    call.needs_all_arguments()
    valued = "-e --rsh --exclude --include --filter -f" if call.name == "rsync" else "-i -P -o"
    parsed = options(call.args, valued)
    local = [path for path in parsed.operands if not re.match(r"[^/]*:", path)]
    if len(local) < len(parsed.operands) or parsed.has("-e --rsh --daemon"):
        call.flag("remote")
    sources = [path for path in parsed.operands[:-1] if path in local]
    call.touch("search", *sources)
    if parsed.has("--remove-source-files"):
        call.touch("wipe", *sources)
    for target in (path for path in parsed.operands[-1:] if path in local):
        mirrors = any(flag.startswith("--del") for flag in parsed.flags)
        for source in parsed.operands[:-1]:
            call.touch(
                "wipe" if mirrors else "fill", os.path.join(target, os.path.basename(source))
            )


@knows("openssl ssh-keygen keytool mkcert")
def _keys(call: Call) -> None:
    pairs = list(zip(call.args, call.args[1:], strict=False))
    outputs = [value for flag, value in pairs if flag in ("-out", "-keyout", "-f", "-keystore")]
    call.touch("write", *outputs)
    call.mention(*(arg for arg in call.args if arg not in outputs))
    if (call.name == "ssh-keygen" and not outputs) or "-install" in call.args:
        call.flag("credentials")
    if "s_client" in call.args:
        call.flag("remote")
