"""What the backend needs of a machine, and how it gets namespaces of its own."""

import functools
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys

from routelab.backends.backend import Need

TUN_DEVICE = "/dev/net/tun"
FOLDERS = ("/usr/sbin", "/sbin", "/usr/lib/frr", "/usr/libexec/frr")
"""Where its programs are, which a user's PATH may leave out."""
PACKAGE_OF = {
    "unshare": "util-linux",
    "setpriv": "util-linux",
    "ip": "iproute2",
    "tc": "iproute2",
    "mnexec": "mininet",
    "zebra": "frr",
    "ospfd": "frr",
}


@functools.cache
def program(name: str) -> str:
    """Its path, or its bare name if it is not found."""
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *FOLDERS])) or name


_INSTALL = "in routelab's folder, run: pip install '.[mininet]'"


def isolation() -> list[str]:
    """The command under which a program has its own network, mounts and processes.

    The program is process 1 there, so the kernel ends all the rest when it ends; and it ends
    when its caller does, even by SIGKILL.
    """
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    spaces = ["--net", "--mount", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return [program("setpriv"), "--pdeathsig", "KILL", program("unshare"), *as_root, *spaces]


def _works_in_isolation(*command: str) -> bool:
    try:
        return subprocess.run([*isolation(), *command], capture_output=True).returncode == 0
    except OSError:
        return False


def _has_qdisc(name: str) -> bool:
    return _works_in_isolation(program("tc"), "qdisc", "add", "dev", "lo", "root", name)


@functools.cache
def uses_netem() -> bool:
    is_wanted = os.environ.get("ROUTELAB_NETEM") != "0"
    return is_wanted and sys.platform == "linux" and _has_qdisc("netem")


def needs() -> list[Need]:
    if sys.platform != "linux":
        return [Need("Linux", False, "add --on vagrant, or --on USER@HOST for a Linux host")]
    # Mininet imports distutils, which newer Pythons have only through setuptools.
    is_installed = any(importlib.metadata.distributions(name="mininet"))
    has_package = is_installed and importlib.util.find_spec("distutils") is not None
    found = [Need("the Python package mininet", has_package, _INSTALL)]
    for name, package in PACKAGE_OF.items():
        mend = f"sudo apt-get install --no-install-recommends {package}"
        found.append(Need(name, program(name) != name, mend))
    has_tun = os.access(TUN_DEVICE, os.R_OK | os.W_OK)
    found.append(Need(TUN_DEVICE, has_tun, f"sudo modprobe tun && sudo chmod 666 {TUN_DEVICE}"))
    is_isolated = _works_in_isolation("true")
    mend = "run routelab with sudo; in a container, start that with --privileged"
    found.append(Need("private namespaces", is_isolated, mend))
    if is_isolated and program("tc") != "tc":
        found.append(Need("the kernel's htb", _has_qdisc("htb"), "sudo modprobe sch_htb"))
        mend = "it is optional, as routelab's own delay line takes its place"
        found.append(Need("the kernel's netem", uses_netem(), mend, is_optional=True))
    return found


def versions() -> str:
    said = subprocess.run([program("zebra"), "--version"], capture_output=True, text=True).stdout
    frr = re.search(r"version (\S+)", said)
    return (
        f"{importlib.metadata.version('mininet')}, FRR {frr[1] if frr else 'unknown'}, "
        f"Linux {os.uname().release}, {'netem' if uses_netem() else 'delay line'}"
    )
