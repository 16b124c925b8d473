"""Programs that act on the machine: disks, power, services and accounts."""

import re

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import always, by_name, knows
from pdx.gate.shell.state import known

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
