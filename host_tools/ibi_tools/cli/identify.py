"""`ibi verify` and `ibi demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ibi_tools.cli._options import (
    DEFAULT_SCHEME,
    Baud,
    Context,
    Dtr,
    Pins,
    PortName,
    Rts,
    SchemeName,
)
from ibi_tools.cli._output import JsonFlag, note, print_json


def verify(
    trust: Annotated[
        list[Path], typer.Option(metavar="FILE", help="A key centre's trust.json; may be repeated.")
    ],
    port: PortName = None,
    pin: Pins = None,
    expect: Annotated[
        str | None, typer.Option(metavar="NAME", help="Accept only this name.")
    ] = None,
    context: Context = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Reset a board that does not answer, and ask again.")
    ] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For the whole run.")] = 5,
    baud: Baud = 115200,
    dtr: Dtr = True,
    rts: Rts = True,
    as_json: JsonFlag = False,
) -> None:
    """Check who a board is. Exit status 0 accepted, 1 rejected, 3 no answer."""
    from ibi_tools.cli._keys import verdict_line
    from ibi_tools.port import Port
    from ibi_tools.trust_store import TrustStore
    from ibi_tools.verify import verify

    trusts = TrustStore(trust, pins=pin or ())
    with Port(port, baud=baud, dtr=dtr, rts=rts) as opened:
        verdict = verify(
            opened, trusts, expect=expect, context=context or "", timeout=timeout, restart=restart
        )
    if as_json:
        print_json(verdict.as_json())
    (note if as_json else print)(verdict_line(verdict))
    raise typer.Exit(0 if verdict.accepted else 1)


def demo(
    board: Annotated[
        str, typer.Option("--board", metavar="BOARD", help="An emulated board; see `ibi boards`.")
    ] = "virtual",
    scheme: SchemeName = DEFAULT_SCHEME,
    as_json: JsonFlag = False,
) -> None:
    """Provision and verify an emulated board, then turn an impostor away."""
    from ibi_tools._demo import demo
    from ibi_tools.cli._keys import label, verdict_line

    seen = demo(board, scheme)
    say = note if as_json else print
    say(f"A new key centre ({scheme}) issued a key for {label(seen.key)}.")
    say(f"Provisioned the emulated board {board}: {seen.runtime}, {seen.backend} code.")
    say("The verifier holds only trust.json.\n")
    steps = zip(("lock", "commit", "challenge", "response"), seen.honest.messages, strict=False)
    for number, (step, message) in enumerate(steps):
        arrow = "<-" if number % 2 else "->"
        start = f"{message[:12].hex()}..." if message else "(this scheme has none)"
        say(f"  verifier {arrow} board  {step:<9} {len(message):3} bytes  {start}")
    say(f"\n{verdict_line(seen.honest)}")
    say("An impostor replays that run.")
    say(verdict_line(seen.impostor))
    if as_json:
        about = {"runtime": seen.runtime, "backend": seen.backend}
        print_json({**seen.honest.as_json(), **about})
    raise typer.Exit(0 if seen.honest.accepted and not seen.impostor.accepted else 1)
