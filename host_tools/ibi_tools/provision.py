"""Give a board its key, and see it prove its identity."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from ibi_tools._install import Code, Installer
from ibi_tools._link import Link, Refused
from ibi_tools._repl import BoardError, Repl, garbled
from ibi_tools._text import context_bytes, printable
from ibi_tools.errors import BuildError, InputError, LinkError
from ibi_tools.keys import Key
from ibi_tools.port import Port
from ibi_tools.verify import _meaning, _run
from lib_ibi import Rejected, Verifier, frames, parse_identity
from lib_ibi._schemes import PairingScheme, check_agent_context

__all__ = ["Provisioned", "provision"]


@dataclass(frozen=True)
class Provisioned:
    """What was done. With `main` "kept", the board answers only if its main.py starts the agent.

    With `code` "kept", the board has a copy that the user or a newer ibi installed.
    """

    key_written: bool
    main: Literal["written", "unchanged", "kept"]
    runtime: str
    backend: str
    code: Code
    small: bool


def provision(
    port: Port,
    key: Key,
    *,
    context: str | bytes | None = None,
    replace_key: bool = False,
    replace_main: bool = False,
    small: bool | None = None,
    timeout: float = 20,
) -> Provisioned:
    """Install what the firmware lacks, test it, write the key, and prove the identity once.

    Without `context`, a board that holds this key keeps its own, and any other gets none.
    Without `small`, a board keeps its kind of native module, or gets the fastest that fits.
    `timeout` is for each step.
    """
    wanted = None if context is None else _agent_context(context)
    repl = Repl(port, timeout)
    repl.enter()
    return _provision(port, repl, lambda _: key, wanted, replace_key, replace_main, small, timeout)


def _replace_key(
    port: Port, choose: Callable[[dict[str, str]], Key], context: str | bytes, timeout: float
) -> None:
    wanted, repl = _agent_context(context), Repl(port, timeout)
    repl.enter()
    _provision(port, repl, choose, wanted, True, False, None, timeout)


def _provision(
    port: Port,
    repl: Repl,
    choose: Callable[[dict[str, str]], Key],
    wanted: bytes | None,
    replace_key: bool,
    replace_main: bool,
    small: bool | None,
    timeout: float,
) -> Provisioned:
    """From raw mode. `choose` gets what the board holds, once it has passed its self-test."""
    try:
        with _explained(port.name, "the code"):
            installer = Installer(repl, port.name)
            try:
                installer.prepare(small)
                board = _describe(repl)
                key = choose(board)
                same_key = _holds(board, key)
                if not same_key and not replace_key:
                    _refuse_if_keyed(board, port.name)
                if not same_key:
                    _refuse_to_drop_enrolment(board, key, port.name)
                if installer.include(_native_modules(key)):
                    _describe(repl)  # the board was reset
                code = installer.commit()
            except (InputError, BoardError):
                installer.abandon()
                raise
        held = _hex(board, "context") if same_key else b""
        bound = held if wanted is None else wanted
        write_key = replace_key or not same_key or bound != held or "problem" in board
        extras = {role: (k.scheme.name, k.mpk, k.usk) for role, k in key._extras.items()}
        write_key |= any(board.get(role) != extra[0] for role, extra in extras.items())
        write_main = board["main"] == "none" or (board["main"] == "theirs" and replace_main)
        if write_key:
            # A new salt every time: the board's boot counter starts again with it.
            arguments = key.scheme.name, key.mpk, key.identity, key.usk, bound, os.urandom(32)
            with _explained(port.name, "the key"):
                repl.run(f"p.install_key{(*arguments, extras)!r}")
        if write_main:
            with _explained(port.name, "main.py"):
                repl.run("p.install_main()")
    except (InputError, BuildError):
        with contextlib.suppress(LinkError):
            repl.restart()
        raise

    if write_main or board["main"] == "ours":
        repl.restart()
        _prove(port, key, bound, timeout)
        main: Literal["written", "unchanged", "kept"] = "written" if write_main else "unchanged"
    else:
        repl.start("import ibi_agent\nibi_agent.Agent().run()")
        try:
            _prove(port, key, bound, timeout)
        finally:
            repl.interrupt()
            repl.restart()
        main = "kept"
    return Provisioned(write_key, main, board["runtime"], board["backend"], code, installer.small)


def _native_modules(key: Key) -> list[str]:
    needs = {
        "esem": key.signing and key.signing.scheme.name != "schnorr",
        "pairing": key.pairwise or isinstance(key.scheme, PairingScheme),
    }
    return [name for name, needed in needs.items() if needed]


def _agent_context(context: str | bytes) -> bytes:
    encoded = context_bytes(context)
    try:
        check_agent_context(encoded)
    except Rejected as error:
        raise InputError(f"{str(error).capitalize()}. Choose another.") from None
    return encoded


def _describe(repl: Repl) -> dict[str, str]:
    said = repl.facts(
        "import ibi_agent._provision as p\np.describe()", "runtime", "backend", "main"
    )
    return {name: printable(value) for name, value in said.items()}


def _hex(board: dict[str, str], name: str) -> bytes:
    try:
        return bytes.fromhex(board.get(name, ""))
    except ValueError:
        raise garbled() from None


def _holds(board: dict[str, str], key: Key) -> bool:
    held = board.get("scheme"), _hex(board, "mpk"), _hex(board, "identity")
    return held == (key.scheme.name, key.mpk, key.identity)


def _held_identity(board: dict[str, str]) -> tuple[str, int, int] | None:
    try:
        return parse_identity(_hex(board, "identity")) if "identity" in board else None
    except Rejected:
        raise garbled() from None


def _other_key(board: dict[str, str]) -> str | None:
    if held := _held_identity(board):
        return f'another key, for "{printable(held[0])}" (serial {held[1]})'
    return f"a key that it cannot use ({board['problem']})" if "problem" in board else None


def _refuse_if_keyed(board: dict[str, str], port: str) -> None:
    if what := _other_key(board):
        raise InputError(f"{port} already holds {what}. Add --replace-key to replace it.")


def _refuse_to_drop_enrolment(board: dict[str, str], key: Key, port: str) -> None:
    """A board that keeps its name keeps its program, which would stop without these keys."""
    held = _held_identity(board)
    options = {"signing": f"--sign {board.get('signing')}", "pairwise": "--pairwise"}
    lost = [option for role, option in options.items() if role in board and role not in key._extras]
    if held and held[0] == key.name and lost:
        raise InputError(
            f"{port} is enrolled for more than this key is. Issue it with {' '.join(lost)}, or "
            "first delete the board's ibi.key."
        )


@contextlib.contextmanager
def _explained(port: str, what: str) -> Iterator[None]:
    """Turn the board's exception, while it installs `what`, into advice."""
    try:
        yield
    except BoardError as error:
        if error.out_of_memory:
            raise InputError(
                f"{port} has too little free RAM ({error.exception}). Free what boot.py takes, "
                "or use `ibi flash`: built-in code runs from flash. Of the loadable modules, "
                "that of --small needs less."
            ) from None
        raise InputError(
            f"Cannot install {what} on {port} ({error.exception}). Check that the board's "
            "filesystem has room and can be written, and run the command again."
        ) from None


def _prove(port: Port, key: Key, context: bytes, timeout: float) -> None:
    try:
        link = Link(port, timeout)
        link.ask(frames.HELLO)  # the board may still be starting
        _run(link.ask, Verifier(key.scheme, key.mpk, key.identity, context))
    except (Rejected, Refused) as error:
        why = _meaning(error.code, port.name)[1] if isinstance(error, Refused) else f"{error}."
        raise LinkError(
            f"{port.name} holds the key but could not prove it: {why} Try again with --replace-key."
        ) from None
