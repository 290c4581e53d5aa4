"""The `routelab` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import sys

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
app.command()(project.init)
app.command()(running.run)
app.command()(reporting.report)
app.command()(reproducing.reproduce)
app.command()(machine.shell)
app.command()(machine.doctor)
app.command()(solving.solve)
app.command()(solving.policies)
app.command()(listing.topology)
app.command("list")(listing.list_bundled)
app.add_typer(testbed.app, name="testbed")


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
