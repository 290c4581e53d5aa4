"""`routelab init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from routelab.errors import InputError

TEMPLATE = Path(__file__).with_name("new-project")
FILES = ("scenario.toml", "links.csv", "my_controller.py", "test_my_controller.py")


def init(
    folder: Annotated[Path, Argument(help="Where to write. It is made if need be.")] = Path(),
) -> None:
    """Write a working project: a scenario, a controller and its test. Overwrites nothing."""
    if taken := [name for name in FILES if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder.absolute()} already has {', '.join(taken)}, so nothing was written. "
            "Name a new folder, as in: routelab init my-study"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            with (folder / name).open("xb") as file:
                file.write((TEMPLATE / name).read_bytes())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name a folder you can write in.") from None
    print(f"Wrote {', '.join(FILES)}. Next:")
    if folder != Path():
        print(f"  cd {shlex.quote(str(folder))}")
    print("  routelab run scenario.toml    # compares it with OSPF, and writes a report")
    print("  pytest                        # tests it; first, pip install pytest")
