"""RFC 9496, appendix A, on every build."""

from ibi_tools.lab._reference import G, H, J, encode


def test_multiples_of_the_generator(compute, attempt, rfc9496, costly):
    multiples = [bytes.fromhex(text) for text in rfc9496["generator_multiples"]]
    for k, expected in list(enumerate(multiples))[-costly:]:
        assert compute("base_mult", encode(k), None) == expected
        assert attempt("point_add", multiples[k // 2], multiples[k - k // 2]) == expected
        assert attempt("mult", encode(k), G) == expected


def test_invalid_encodings_are_refused(backend, rfc9496):
    for reason, encodings in rfc9496["invalid_encodings"].items():
        for text in encodings:
            assert not backend.call("r255_point_is_valid", bytes.fromhex(text)) & 0xFF, reason


def test_element_derivation(compute, rfc9496):
    same = rfc9496["from_uniform_bytes_same_output"]
    cases = [(case["input"], case["output"]) for case in rfc9496["from_uniform_bytes"]]
    for uniform, point in [*cases, *((text, same["output"]) for text in same["inputs"])]:
        assert compute("point_from_hash", bytes.fromhex(uniform)).hex() == point


def test_square_root_of_a_ratio(backend, rfc9496):
    for case in rfc9496["sqrt_ratio_m1"]:
        root, u, v = bytearray(32), bytes.fromhex(case["u"]), bytes.fromhex(case["v"])
        was_square = backend.call("r255_field_sqrt_ratio", root, u, v) & 0xFF
        assert (was_square, root.hex()) == (case["was_square"], case["r"])


def test_generators_are_those_of_the_protocol(backend):
    assert backend.program.contents("r255_generators") == G + H + J
