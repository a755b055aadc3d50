import hashlib

import mclbn256 as mcl
import py_arkworks_bls12381 as ark

from ibi_tools.bench import bench
from ibi_tools.bench._pairings import DIGESTS, DOMAIN, SCALAR

S = int.from_bytes(SCALAR, "little")


def oracles():
    p, q = (kind() * ark.Scalar.from_le_bytes(SCALAR) for kind in (ark.G1Point, ark.G2Point))
    bls = {"g1": p, "g2": q}
    bls |= {f"g{n}_hash": type(g).hash_to_curve(SCALAR, DOMAIN) for n, g in enumerate((p, q), 1)}
    bls = {name: bytes(point.to_compressed_bytes()) for name, point in bls.items()}
    for name, first in (("pairing", ark.G1Point()), ("power", p)):
        bls[name] = bytes.fromhex(str(ark.GT.pairing(first, ark.G2Point())))

    def encoded(point, order):
        parts = point.tostr().split()[1:]
        return b"".join(int(parts[i], 16).to_bytes(32) for i in order)

    g1, g2, s = mcl.G1.base_point(), mcl.G2.base_point(), mcl.Fr(S)
    bn = {"g1": encoded(g1 * s, (0, 1)), "g2": encoded(g2 * s, (1, 0, 3, 2))}
    bn |= {"pairing": bytes((g1 @ g2).serialize()), "power": bytes((g1 * s @ g2).serialize())}
    return {
        curve: {name: hashlib.sha512(data).hexdigest()[:16] for name, data in values.items()}
        for curve, values in (("bls12_381", bls), ("bn254", bn))
    }


def test_the_known_answers_are_the_oracles():
    assert oracles() == DIGESTS


def test_a_board_gives_them_within_5_kb_of_stack(count):
    only = count(
        ["*_bn254", "pairing_*", "g2_hash_*", "agree/lesser", "prove/bls"],
        ["*_bn254", "*_bls12_381", "agree/*", "*/bls"],
    )
    for name, figures in bench("qemu-m33", runs=1, only=only)["operations"].items():
        assert figures["cycles"] > 0 and ("/" in name or figures["stack"] < 5120), name
