"""Asking the three helpers at once. Whatever goes wrong is an error that names the helper."""

import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ibi_tools._link import deadline_after
from ibi_tools._listener import address_text
from ibi_tools._text import printable
from ibi_tools.errors import InputError, LinkError
from ibi_tools.signing import _wire
from ibi_tools.trust import Trust
from lib_ibi import signatures
from lib_ibi._group import group
from lib_ibi._sodium import pysodium

Address = tuple[str, int]


def checked(helpers: Sequence[Address], timeout: float) -> list[Address]:
    deadline_after(timeout)
    if len(helpers) not in (0, signatures._HELPERS) or len(set(helpers)) < len(helpers):
        raise InputError("Give --helper three times, once for each helper's address.")
    return list(helpers)


def ask(
    helpers: Sequence[Address], trust: Trust, questions: Sequence[_wire.Question], timeout: float
) -> list[list[bytes] | None]:
    """Each question's three shares, or None where no helper knows the key."""
    request, deadline = _wire.pack_request(questions), deadline_after(timeout)
    with ThreadPoolExecutor(len(helpers)) as pool:
        asked = [pool.submit(_ask, at, trust, request, len(questions), deadline) for at in helpers]
    if failures := [str(error) for future in asked if (error := future.exception())]:
        raise LinkError(" ".join(failures))
    numbers, replies = zip(*(future.result() for future in asked), strict=True)
    if twins := [_name(at) for at, n in zip(helpers, numbers, strict=True) if numbers.count(n) > 1]:
        raise LinkError(f"{' and '.join(twins)} serve the same file. Give each helper its own.")
    answers: list[list[bytes] | None] = []
    for shares in zip(*replies, strict=True):
        lacking = [_name(at) for at, s in zip(helpers, shares, strict=True) if s == _wire.NO_SEED]
        if 0 < len(lacking) < len(helpers):
            raise LinkError(
                f"{' and '.join(lacking)}: no seed for a key that another helper knows. Give "
                "every helper its latest file from `ibi kgc helpers`."
            )
        answers.append(None if lacking else list(shares))
    return answers


def _name(address: Address) -> str:
    return f"The helper at {printable(address_text(address))}"


def _ask(
    address: Address, trust: Trust, request: bytes, count: int, deadline: float
) -> tuple[int, list[bytes]]:
    try:
        with socket.create_connection(address, max(deadline - time.monotonic(), 0.001)) as line:
            line.sendall(request)
            reply = _wire.receive(line, _wire.reply_size(count), deadline)
    except TimeoutError:
        raise LinkError(f"{_name(address)} is too slow. Check it, or raise --timeout.") from None
    except (OSError, UnicodeError) as error:
        cause = printable(str(getattr(error, "strerror", None) or error))
        raise LinkError(f"{_name(address)} gave no answer: {cause}. Check that it runs.") from None
    body, signature, number = reply[:-64], reply[-64:], reply[4]
    try:
        key = trust._helper_keys[number]
        pysodium.crypto_sign_verify_detached(signature, _wire.signed_part(request, body), key)
    except (IndexError, ValueError):
        raise LinkError(
            f"{_name(address)} is not this key centre's: its reply is not authentic. Check the "
            "address, and the file that it serves."
        ) from None
    shares = [body[at : at + 32] for at in range(5, len(body), 32)]
    if not all(map(group.point_is_valid, shares)):
        raise LinkError(f"{_name(address)} sent a share that is no point. Stop using it.")
    return number, shares
