"""Loading ns-3 from its wheel, and the shim beside it.

`from ns import ns` loads all of ns-3's modules, which takes a quarter of a minute. This loads
the few that a run needs, through cppyy as the official bindings do.
"""

import ctypes
import functools
import importlib.metadata
import os
import platform
import signal
import sys
from pathlib import Path

from routelab.compiled import call_c
from routelab.errors import InputError

VERSION = "3.44"
SHIM = Path(__file__).with_name("shim.cc")
_MODULES = ("core", "network", "point-to-point")
_IP_MODULES = ("internet", "virtual-net-device")


def wheel() -> importlib.metadata.Distribution:
    """The installed ns-3, or an `InputError` that says how to get it."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise InputError(
            "ns-3's Python bindings exist only for Linux on x86-64. "
            "Name such a machine with --on, run in WSL on Windows, or use --backend sim."
        )
    mend = "In routelab's folder, run: pip install '.[ns3]' (it needs g++ and a few minutes)."
    try:
        installed = importlib.metadata.distribution("ns3")
    except importlib.metadata.PackageNotFoundError:
        raise InputError(f"ns-3 is not installed. {mend}") from None
    if installed.version.partition(".post")[0] != VERSION:
        raise InputError(f"ns-3 {installed.version} is installed, not {VERSION}. {mend}")
    return installed


class Shim:
    """The functions of `shim.cc`, which all take and return whole numbers."""

    def __init__(self, with_tcp: bool, with_captures: bool) -> None:
        root = Path(str(wheel().locate_file("ns3")))
        # cppyy catches a crash, to carry on in Python. After one in ns-3 nothing can be trusted.
        crashes = signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV
        import cppyy

        for crash in crashes:
            signal.signal(crash, signal.SIG_DFL)
        cppyy.add_include_path(str(root / "include"))
        for module in _MODULES + (_IP_MODULES if with_tcp or with_captures else ()):
            cppyy.load_library(str(root / "lib64" / f"libns{VERSION}-{module}.so"))
        name = f"routelab_{with_tcp:d}{with_captures:d}"  # a process may need several kinds
        lines = ["#undef SHIM", f"#define SHIM {name}"]
        for switch, is_on in {"WITH_TCP": with_tcp, "WITH_CAPTURES": with_captures}.items():
            lines.append(f"#{'define' if is_on else 'undef'} {switch}")
        cppyy.cppdef("\n".join([*lines, SHIM.read_text("utf-8")]))
        self.address_of = functools.cache(getattr(cppyy.gbl, name).AddressOfFunction)

    def call(self, function: str, *arguments: int | str | Path) -> None:
        """Text and paths are passed as the addresses of C strings."""
        texts = {
            each: ctypes.create_string_buffer(os.fsencode(each))
            for each in arguments
            if isinstance(each, str | Path)
        }
        words = (ctypes.addressof(texts[x]) if isinstance(x, str | Path) else x for x in arguments)
        call_c(self.address_of(function), *map(int, words))


load_shim = functools.cache(Shim)
