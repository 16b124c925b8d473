"""Programs that act on the machine: disks, power, processes, services and accounts."""

import re

from pdx.gate.call import Call, Options, options
from pdx.gate.programs.registry import always, by_name, knows
from pdx.gate.shell.state import JOB, known

always("shutdown", "shutdown reboot halt poweroff telinit init kexec")
always("box-process", "killall5")
always(
    "system",
    """useradd userdel usermod adduser deluser groupadd groupdel passwd chpasswd chsh visudo
    umount swapon swapoff losetup modprobe insmod rmmod iptables ip6tables nft ufw firewall-cmd
    pfctl setenforce setcap update-alternatives update-grub grub-install ldconfig hostnamectl
    timedatectl nmcli networksetup scutil csrutil nvram spctl pmset dscl mknod screen renice
    osascript open xdg-open efibootmgr tmutil softwareupdate""",
)
always("credentials", "security secret-tool pass op bw gopass vault ssh-add keyctl sops gpg age")

# The first words with which each one only looks.
_LOOKS = by_name(
    {
        "systemctl launchctl loginctl": "status show cat list.* is-.* print",
        "apt apt-get apt-cache dnf yum zypper apk snap port": "list search show info policy",
        "brew": "list ls search info deps outdated doctor config --prefix",
        "dpkg rpm pacman": "-l -L -s -S --list -q.* -Q.* --print-architecture",
        "defaults": "read",
        "crontab": "-l",
        "diskutil zpool zfs cryptsetup mdadm nvme": "list info status",
        "mount ifconfig route": "-l -a -n",
    }
)
_ERASES = re.compile(r"(?i).*erase.*|.*format.*|zerodisk|partitiondisk|destroy|--zero-superblock")
_POWER = re.compile(r"reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency|soft-reboot")
_LOOKUP = re.compile(
    r"^(p?grep|pidof|awk|lsof) .*(pdx|tmux|pithos)|daemon(_pid|\.lock)|^pdx daemon|^tmux .*pid"
)
# What the box's own processes are called.
_OWN = ("tmux: server", "tmux", "pdx", "pdx daemon run", "pithos", "python", "python3", "pandora")


@knows(" ".join(_LOOKS))
def _manages(call: Call) -> None:
    first = call.args if call.name in ("dpkg", "rpm", "pacman", "crontab", "brew") else None
    words = first or options(call.args).operands
    looks = _LOOKS.get(call.name, "").replace(" ", "|")
    if words and re.fullmatch(looks, words[0]):
        return
    if not call.args and call.name != "crontab":
        return
    call.flag("system")
    if call.name in ("systemctl", "launchctl", "loginctl"):
        if any(_POWER.fullmatch(word.removesuffix(".target")) for word in words):
            call.flag("shutdown")
        if any(re.search(r"pdx|pandora|^(kill|terminate)-user", word) for word in words):
            call.flag("box-process")
    elif call.name in _LOOKS and "status" in looks and any(map(_ERASES.fullmatch, call.args)):
        call.flag("device")


@knows("ip sysctl service")
def _shows_or_sets(call: Call) -> None:
    sets = r"add|del|delete|set|flush|change|replace|exec|start|stop|restart|reload|-[wp]|.*=.*"
    if any(re.fullmatch(sets, arg) or not known(arg) for arg in call.args):
        call.flag("system")


@knows("mkfs mke2fs mkswap mkdosfs mkntfs wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk")
@knows("parted hdparm badblocks pvcreate pvremove vgremove lvremove tune2fs resize2fs debugfs")
def _formats(call: Call) -> None:
    parsed = options(call.args)
    lists = call.name.endswith(("disk", "parted")) and set(parsed.flags) in ({"-l"}, {"--list"})
    call.flag("system" if lists else "device")


@knows("kill")
def _kill(call: Call) -> None:
    args = call.args
    if args[:1] in (["-l"], ["-L"], ["-0"]):
        return
    if args and args[0].startswith("-") and len(args) > 1:
        args = args[2:] if args[0] in ("-s", "-n", "--signal") else args[1:]
    for target in (arg for arg in args if arg != "--"):
        if target in ("-1", "1") or (not known(target) and _looked_up_the_box(call)):
            call.flag("box-process")
        elif target.lstrip("-").isdecimal() and len(target) < 10:
            _signals(call, abs(int(target)))
        elif target.lstrip("-") != JOB and not target.startswith("%"):
            call.flag("kill")


def _looked_up_the_box(call: Call) -> bool:
    """Whether an earlier command of this call went looking for one of the box's processes."""
    earlier = (found.commands[-1] for found in call.inquiry.findings if found.commands)
    return any(map(_LOOKUP.search, earlier))


def _signals(call: Call, pid: int) -> None:
    import psutil

    try:
        process = psutil.Process(pid)
        words, environment = [process.name(), *process.cmdline()], process.environ()
    except psutil.Error:
        call.flag("kill")
        return
    of_the_box = any(re.fullmatch(r"tmux.*|(.*/)?pdx|pdx\.\w[\w.]*", word) for word in words[:6])
    if of_the_box:
        call.flag("box-process")
    elif environment.get("PITHOS_RUN_ID") != call.where.run_id:
        call.flag("kill")


@knows("pkill killall fuser")
def _kill_by_name(call: Call) -> None:
    args = [arg for arg in call.args if not re.fullmatch(r"-([A-Z]{3,}\d?|\d+)", arg)]
    parsed = options(args, "-u -U -s -g -G -P -t --signal")
    if call.name == "fuser" and not parsed.has("-k"):
        return
    if call.name != "pkill" or not _finds_only_its_own(call, parsed):
        call.flag("kill")
    if not parsed.operands and parsed.has("-u -U"):
        call.flag("box-process")
    for pattern in parsed.operands:
        # Judged as plain text, with the usual regular-expression dressing taken off.
        for text in re.sub(r"[\^$\[\]()\\]|\.[*+]", "", pattern.lower()).split("|"):
            own = any(name.startswith(text) for name in _OWN if "python" not in name)
            if own or text == "." or re.search(r"\b(pdx|tmux)\b", text) or text in _OWN:
                call.flag("box-process")


def _finds_only_its_own(call: Call, parsed: Options) -> bool:
    """Whether a plain `pkill [-f] TEXT` matches some processes now, all started by this run."""
    import psutil

    if set(parsed.flags) - {"-f"} or len(parsed.operands) != 1:
        return False
    if not re.fullmatch(r"[\w ./:=@-]+", pattern := parsed.operands[0]):
        return False
    owners = set()
    for process in psutil.process_iter(["name", "cmdline"]):
        line = " ".join(process.info["cmdline"] or ()) if parsed.has("-f") else ""
        if re.search(pattern, line or process.info["name"] or ""):
            try:
                owners.add(process.environ().get("PITHOS_RUN_ID"))
            except psutil.Error:
                return False
    return owners == {call.where.run_id}
