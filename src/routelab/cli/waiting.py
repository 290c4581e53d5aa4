"""What a user sees while runs are done."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer


def say(line: str) -> None:
    print(line, flush=True)


@contextmanager
def progress(runs: int, may_draw: bool) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. In a log, a line for each tenth."""
    if not may_draw:
        tenths_told = 0

        def tell(done: float) -> None:
            nonlocal tenths_told
            if (tenths := int(10 * done / runs)) > tenths_told:
                tenths_told = tenths
                print(f"{10 * tenths}%", end="\n" if tenths == 10 else " ", flush=True)

        yield tell
        return

    from rich.progress import Progress

    with Progress(transient=True) as bar:
        task = bar.add_task("Starting (the first run compiles for a moment)", total=None)
        yield lambda done: bar.update(task, description="Running", total=runs, completed=done)


@contextmanager
def stoppable(folder: Path, is_rerun: bool) -> Iterator[None]:
    """On Ctrl-C, says how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        kept = f"Finished runs are kept in {folder}, and the same command does the rest."
        kept += " Leave out --rerun, or it starts again." if is_rerun else ""
        print(f"Stopped. {kept}", file=sys.stderr)
        raise typer.Exit(130) from None
