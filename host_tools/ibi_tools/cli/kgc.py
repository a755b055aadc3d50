"""`ibi kgc`: the key centre."""

from pathlib import Path
from typing import Annotated

import typer

from ibi_tools.cli._options import (
    DEFAULT_SCHEME,
    Expires,
    PassphraseFile,
    SchemeName,
    passphrase_from,
)
from ibi_tools.cli._output import JsonFlag, note, print_json
from ibi_tools.errors import InputError

app = typer.Typer(help="Create a key centre; issue, list and revoke keys.", no_args_is_help=True)

_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The key centre's folder.")]
_Name = Annotated[str, typer.Argument(metavar="NAME", help="The board's name.")]


@app.command()
def init(
    folder: _Folder,
    scheme: SchemeName = DEFAULT_SCHEME,
    no_passphrase: Annotated[
        bool, typer.Option("--no-passphrase", help="Store the master seed unsealed.")
    ] = False,
    passphrase_file: PassphraseFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a key centre. DIR/trust.json is all that a verifier needs."""
    from ibi_tools.kgc import KeyCentre
    from ibi_tools.trust import Trust

    if no_passphrase and passphrase_file:
        raise InputError("Give --no-passphrase or --passphrase-file, not both.")
    passphrase = None if no_passphrase else passphrase_from(passphrase_file, new=True)
    path = KeyCentre.create(folder, scheme, passphrase=passphrase).trust_path
    fingerprint = Trust.load(path).fingerprint
    if no_passphrase:
        note(f"The master seed is not sealed: whoever reads {folder} can pose as any board.")
    if as_json:
        print_json({"scheme": scheme, "trust": str(path), "fingerprint": fingerprint})
    else:
        print(f"Created a key centre for {scheme}. Give verifiers {path}.")
        print(f"Fingerprint: {fingerprint}")


@app.command()
def issue(
    folder: _Folder,
    name: _Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The key file to write.")],
    expires: Expires = None,
    serial: Annotated[
        int | None, typer.Option(metavar="N", help="Issue this earlier key again.")
    ] = None,
    passphrase_file: PassphraseFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the key for a name to a private file."""
    from ibi_tools.cli import _keys

    key = _keys.issue(folder, passphrase_file, name, expires, serial)
    key.save(out)
    _keys.warn_if_expired(key)
    if as_json:
        print_json({**_keys.identity_json(key), "scheme": key.scheme.name, "file": str(out)})
    else:
        print(f"Wrote the key for {_keys.label(key)} to {out}. Keep it secret.")


@app.command("list")
def list_keys(folder: _Folder, as_json: JsonFlag = False) -> None:
    """Show every key issued so far."""
    from ibi_tools.cli._keys import identity_json, label
    from ibi_tools.kgc import KeyCentre

    keys = KeyCentre(folder).issued()
    if as_json:
        print_json([{**identity_json(key), "revoked": key.revoked} for key in keys])
        return
    for key in keys:
        print(label(key) + (" revoked" if key.revoked else ""))
    if not keys:
        note("No key has been issued.")


@app.command()
def revoke(
    folder: _Folder,
    name: _Name,
    serial: Annotated[
        int | None, typer.Option(metavar="N", help="Default: every serial so far.")
    ] = None,
    passphrase_file: PassphraseFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Revoke a name's keys, and sign a new trust.json."""
    from ibi_tools._text import normal, printable
    from ibi_tools.kgc import KeyCentre

    centre = KeyCentre(folder, passphrase_from(passphrase_file))
    serials = centre.revoke(name, serial)
    if as_json:
        print_json({"name": normal(name), "serials": serials, "trust": str(centre.trust_path)})
    else:
        print(
            f'Revoked "{printable(name)}", serial {", ".join(map(str, serials))}. '
            f"Give verifiers the new {centre.trust_path}."
        )
