"""`routelab testbed`."""

from typing import Annotated

import typer
from typer import Option

from routelab.cli.waiting import say

app = typer.Typer(
    help="Drive the Vagrant machine that `--on vagrant` uses.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def up(
    provider: Annotated[
        str | None, Option(help="virtualbox or libvirt.  [default: whichever Vagrant finds]")
    ] = None,
) -> None:
    """Make or start the machine, and install this routelab with Mininet, FRR and ns-3."""
    from routelab.testbed import host, vagrant

    host.require_fabric()
    vagrant.up(provider)
    with host.Host("vagrant", host.EXTRAS, say) as machine:
        machine.run_on_terminal("routelab", "doctor")
    print("The testbed is up. Use it with --on vagrant.")


@app.command()
def status() -> None:
    """Say whether the machine exists and is running."""
    from routelab.testbed import vagrant

    state, provider = vagrant.status()
    print(f"The testbed is {state.replace('_', ' ')} ({provider}).")
    print(f"For Vagrant's own commands, go to: {vagrant.folder()}")


@app.command()
def down(
    destroy: Annotated[
        bool, Option("--destroy", help="Also delete it, with any runs not yet brought back.")
    ] = False,
) -> None:
    """Shut the machine down. It keeps its disk."""
    from routelab.testbed import vagrant

    vagrant.down(destroy)
