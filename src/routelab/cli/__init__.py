"""The `routelab` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from routelab.cli import (
    listing,
    machine,
    project,
    reporting,
    reproducing,
    running,
    solving,
    testbed,
)
from routelab.errors import InputError, RunError

app = typer.Typer(
    help="Run routing controllers on a fast packet simulator, and compare them with OSPF.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "init": project.init,
    "run": running.run,
    "report": reporting.report,
    "reproduce": reproducing.reproduce,
    "shell": machine.shell,
    "doctor": machine.doctor,
    "solve": solving.solve,
    "policies": solving.policies,
    "topology": listing.topology,
    "list": listing.list_bundled,
}
for name, command in COMMANDS.items():
    app.command(name, short_help=command.__doc__)(command)  # typer would cut it off in mid-sentence
app.add_typer(testbed.app, name="testbed")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"routelab {version('routelab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Bad input exits with 2, a failed run with 1, and Ctrl-C with 130."""
    try:
        app(prog_name="routelab")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"error: {error.filename}: {error.strerror}. Check that path.", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python would search all that was imported for garbage before it ends
