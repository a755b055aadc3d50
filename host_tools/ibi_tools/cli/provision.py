"""`ibi provision`."""

from pathlib import Path
from typing import Annotated

import typer

from ibi_tools.cli._options import Baud, Context, Dtr, Expires, PassphraseFile, PortName, Rts
from ibi_tools.cli._output import JsonFlag, note, print_json
from ibi_tools.errors import InputError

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
    context: Context = None,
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
