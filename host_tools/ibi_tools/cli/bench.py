"""`ibi bench`: what each operation costs when MicroPython calls it."""

from typing import Annotated

import typer

from ibi_tools.cli._output import JsonFlag, print_json

_UNITS = {"model": "cycles (model)", "instructions": "instructions"}


def bench(
    board: Annotated[str, typer.Option(help="An emulated board with a counter: pico or qemu-m33.")],
    runs: Annotated[int, typer.Option(help="How many seeded inputs to time.")] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Time the native module from MicroPython, on an emulated board."""
    from ibi_tools.bench import bench

    report = bench(board, runs=runs)
    if as_json:
        print_json(report)
        return
    print(f"{report['board']}, emulated, with the {report['backend']} back end")
    for name, figures in report["operations"].items():
        samples = figures["samples"]
        print(
            f"{name}: {figures['cycles']:,} {_UNITS[figures['method']]}; "
            f"median of {len(samples)}, from {min(samples):,} to {max(samples):,}"
        )
