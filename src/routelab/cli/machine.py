"""`routelab shell` and `routelab doctor`."""

from typing import Annotated

import typer
from typer import Argument, Option

from routelab.cli.running import On, Settings, Source
from routelab.cli.settings import read_settings
from routelab.cli.waiting import say


def shell(
    scenario: Source,
    routing: Annotated[
        str | None, Option(metavar="NAME", help="The entry or controller.  [default: the first]")
    ] = None,
    settings: Settings = None,
    on: On = None,
) -> None:
    """Run a scenario on Mininet, with Mininet's prompt. Nothing is stored."""
    from routelab.scenarios import load_scenario
    from routelab.study.shell import open_shell
    from routelab.testbed.prompt import open_shell_on

    changes = read_settings(settings)
    loaded = load_scenario(scenario, routing=routing, settings=changes)
    raise typer.Exit(open_shell(loaded) if on is None else open_shell_on(on, loaded, say))


def doctor(
    backend: Annotated[
        str | None, Argument(help="Check only this backend, and exit with 1 if it cannot run.")
    ] = None,
    on: On = None,
) -> None:
    """Say what each backend has and lacks on this machine, and how to mend it."""
    from routelab.backends import BACKENDS, backend_named
    from routelab.testbed.host import Host

    if on is not None:
        named = [] if backend is None else [backend_named(backend).name]
        with Host(on, named or ["mininet"], say) as host:
            raise typer.Exit(host.run_on_terminal("routelab", "doctor", *named))
    for each in BACKENDS.values() if backend is None else [backend_named(backend)]:
        needs = each.needs()
        is_ready = not any(need.is_lacking for need in needs)
        version = f" (version {each.version()})" if is_ready and each.version() else ""
        print(f"{each.name}: {'ready' if is_ready else 'cannot run'}{version}")
        for need in needs:
            print(f"  has {need.what}" if need.is_met else f"  lacks {need.what}: {need.mend}")
        if backend is not None and not is_ready:
            raise typer.Exit(1)
