"""`ibi provision`, `ibi verify` and `ibi demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ibi_tools.cli._options import (
    DEFAULT_SCHEME,
    Baud,
    Dtr,
    Expires,
    PassphraseFile,
    Pins,
    PortName,
    Rts,
    SchemeName,
)
from ibi_tools.cli._output import JsonFlag, note, print_json
from ibi_tools.errors import InputError

_Context = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Text that board and verifier must agree on.")
]
_SMALL = "The board has the small module, which needs less RAM and is slower. See --no-small."
_ADD_TO_MAIN = """\
The board's own main.py was kept. The board will not answer until it starts the agent:

    import ibi_agent
    agent = ibi_agent.Agent()
    agent.run()    # or call agent.poll() in your loop, or await agent.serve()

Add these lines if they are not there, or run this again with --replace-main."""


def provision(
    port: PortName = None,
    kgc: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Issue the key at this key centre.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The board's name, with --kgc.")
    ] = None,
    key_file: Annotated[
        Path | None, typer.Option("--key", metavar="FILE", help="A file from `ibi kgc issue`.")
    ] = None,
    expires: Expires = None,
    context: _Context = None,
    replace_key: Annotated[
        bool, typer.Option("--replace-key", help="Replace a key that the board holds.")
    ] = False,
    replace_main: Annotated[
        bool, typer.Option("--replace-main", help="Replace the board's own main.py.")
    ] = False,
    small: Annotated[
        bool | None,
        typer.Option("--small/--no-small", help="Install the slower module that needs less RAM."),
    ] = None,
    passphrase_file: PassphraseFile = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For each step.")] = 20,
    baud: Baud = 115200,
    dtr: Dtr = True,
    rts: Rts = True,
    as_json: JsonFlag = False,
) -> None:
    """Give a board its key, and see it prove its identity."""
    from ibi_tools.cli import _keys
    from ibi_tools.keys import Key
    from ibi_tools.port import Port
    from ibi_tools.provision import provision

    from_centre = kgc is not None and name is not None and key_file is None
    from_file = key_file is not None and kgc is None and name is None and expires is None
    if not (from_centre or from_file):
        raise InputError("Give either --kgc DIR --name NAME [--expires DATE], or --key FILE.")
    key = Key.load(key_file) if key_file else None
    with Port(port, baud=baud, dtr=dtr, rts=rts) as opened:
        if key is None:  # only now, so that a mistyped port leaves nothing in the registry
            assert kgc is not None and name is not None
            key = _keys.issue(kgc, passphrase_file, name, expires)
        done = provision(
            opened,
            key,
            context=context,
            replace_key=replace_key,
            replace_main=replace_main,
            small=small,
            timeout=timeout,
        )
    if as_json:
        about = {"scheme": key.scheme.name, "port": opened.name}
        print_json({**_keys.identity_json(key), **about, **vars(done)})
    else:
        if done.code in ("installed", "upgraded"):
            print(f"{done.code.capitalize()} the code on {opened.name}; it passed its self-test.")
        holds = "now holds" if done.key_written else "already held"
        print(f"{opened.name} {holds} the key for {_keys.label(key)}, and has proved it.")
    _keys.warn_if_expired(key)
    if done.small and small is None and done.code in ("installed", "upgraded"):
        note(_SMALL)
    if done.main == "kept":
        note(_ADD_TO_MAIN)


def verify(
    trust: Annotated[
        list[Path], typer.Option(metavar="FILE", help="A key centre's trust.json; may be repeated.")
    ],
    port: PortName = None,
    pin: Pins = None,
    expect: Annotated[
        str | None, typer.Option(metavar="NAME", help="Accept only this name.")
    ] = None,
    context: _Context = None,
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
