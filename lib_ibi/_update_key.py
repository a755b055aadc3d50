"""The key that signs updates. A board holds its public half as an enrolment with no secret."""

from lib_ibi._group import group
from lib_ibi._locks import Lock
from lib_ibi._schemes import Scheme

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._group import Shape


class _Keys:
    """What `Scheme` asks of a family."""

    def check_mpk(self, scheme: "Shape", mpk: bytes) -> None:
        from lib_ibi._linear import check_points

        check_points(mpk, 32, "the update key")

    screen_mpk = check_mpk

    def setup(self, scheme: "Shape", seed: bytes | bytearray) -> bytes:
        secret = secret_of(seed)
        try:
            return group.base_mult(secret)
        finally:
            group.wipe(secret)

    def extract(self, scheme: "Shape", seed: bytes | bytearray, identity: bytes) -> bytes:
        return b""

    def is_key(self, scheme: "Shape", mpk: bytes, identity: bytes, usk: bytes | bytearray) -> bool:
        return not usk


SCHEME = Scheme(14, "update", (32, 0, 0, 32), Lock(), _Keys)


def secret_of(seed: bytes | bytearray) -> bytearray:
    from lib_ibi._linear_keys import derive

    return derive(SCHEME, b"master", seed)[0]
