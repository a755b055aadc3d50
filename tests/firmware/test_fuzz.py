"""Frames, updates and the native binding, in MicroPython under ASan and UBSan."""

import base64
import hashlib
from random import Random

import pytest

from ibi_tools._transport.repl import BoardError
from ibi_tools.errors import LinkError
from lib_ibi import Rejected, _updates, frames, pack_identity
from lib_ibi import _sodium as twin
from support import operands, symmetric_cases, updates
from support.binding_cases import FUNCTIONS, PRELUDE, case
from support.line import line_of
from support.sanitized import sanitized_desk

# The heap is filled, and then given back a block at a time until the call goes through.
STARVED = """
def starved(name, *arguments):
    function, spare, hog, size, refusals = getattr(r, name), [None] * 400, None, 1 << 20, 0
    for at in range(len(spare)): spare[at] = bytearray(1)
    while size:
        try: hog = (hog, bytearray(size))
        except MemoryError: size >>= 1
    for at in range(len(spare)):
        try: result = function(*arguments)
        except MemoryError: spare[at], refusals = None, refusals + 1
        else: break
    hog = spare = None
    return plain(result), refusals
"""
KEEPING = "_decode_vartime", "_comb_vartime", "_base_mult_with"  # whose results are opaque
FORMS = """
decoded = r._decode_vartime(p)
comb = r._comb_vartime(decoded, 0)
def changed(data, at): return exact(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :])
def uses(form):
    return (
        attempt('_comb_vartime', form, 0),
        attempt('_base_mult_with', g, s, form),
        attempt('_sum_vartime', [g, s], [r.G, form]),
        attempt('multi_mult_vartime', [s], [form]),
        attempt('_decode_vartime', form),
    )
def refusals(form): return [each if type(each) is str else None for each in uses(form)]
"""
UPDATING = """
import ibi_agent, os
from ibi_agent import _applying, _notice, _rejudging, _update_frames
from lib_ibi import _fetching, _updates
key = open('ibi.key', 'rb').read()
def reason(data, *at):
    try: assert ibi_agent.apply(data, *at) is None
    except _updates.Refused as error: return error.reason
def ways(data, size, noise):
    handler, found = _update_frames._Parts(), [reason(data)]
    handler.forget()
    for at in range(0, len(data), size):
        found.append(reason(data[at : at + size], at))
        payload = at.to_bytes(4, 'big') + data[at : at + size]
        assert handler.answer((1, 9, b'', payload))[1] != b'\\1'
    for payload in len(data).to_bytes(4, 'big'), noise:
        assert handler.answer((1, 9, b'', payload))[1] != b'\\1'
    for start in b'\\1' + bytes(4), b'\\3' + bytes(4), noise:
        fetching = _fetching.Fetching(_applying.taker, 51)
        fetching.take(start + data)
        assert len(fetching.ask()) == 27 and not fetching.renewed
    with open('stored', 'wb') as file: file.write(data)
    try:
        stored = _notice.Notice('stored')
        stored.objection(bytes(12) + b'a')
        _rejudging._has_refused_peer(bytearray(b'IBIL' + noise + data), stored)
    except ibi_agent.StoreError: pass
    return found
"""


@pytest.fixture
def board():
    with sanitized_desk() as running:
        running.repl.run(PRELUDE)
        yield running


@pytest.mark.parametrize(
    ("misuse", "finding"),
    [
        ("r.sha512(uctypes.bytearray_at(uctypes.addressof(data), 33))", "use-after-poison"),
        ("r.wipe(uctypes.bytearray_at(0, 1))", "runtime error"),
    ],
)
def test_each_sanitizer_sees_a_fault_in_the_native_module(misuse, finding):
    with pytest.raises(LinkError, match=finding), sanitized_desk() as board:
        board.repl.run(f"import uctypes, ristretto255 as r\ndata = bytearray(32)\n{misuse}")


def test_every_function_is_fuzzed(board):
    names = board.value("[name for name in dir(r) if callable(getattr(r, name))]")
    assert set(names) - {"__class__"} == {*FUNCTIONS, "wipe", *KEEPING}


def test_any_call_gives_libsodiums_answer_or_the_documented_exception(board, count):
    random, refused = Random(4), 0
    for turn in range(count(24, 1000)):
        # On some turns each allocation collects: what the binding fails to hold is reused.
        board.repl.run(f"gc.threshold({1 if turn % 8 == 7 else -1})")
        for name in FUNCTIONS:
            call = case(random, name)
            got = board.value(f"attempt({name!r}, {call.arguments})")
            assert got in call.allowed, call
            refused += isinstance(got, str)
    assert 0.25 < refused / len(FUNCTIONS) / (turn + 1) < 0.75


def test_a_kept_point_is_taken_only_whole_and_where_its_form_belongs(board, count):
    random, no = Random(7), "ValueError"
    for point in operands.points(random, count(6, 60))[count(5, 0) :]:
        g, s = random.sample(operands.scalars(random, 12), 2)
        board.repl.run(f"g, s, p = {g, s, point}\n{FORMS}")
        right = twin.multi_mult_vartime([g, s], [twin.G, point])
        assert board.value("uses(exact(comb))") == (no, right, right, no, no)
        assert board.value("uses(exact(decoded))[1:]") == (no, right, no, no)
        assert board.value("refusals(p)") == [no, no, None, None, None]
        for form in ("decoded", "comb"):
            size = board.value(f"len({form})")
            cut = f"exact({form}[:{random.randrange(33, 128)}])"
            for wrong in (f"odd({form})", f"exact({form}[:-1])", f"{form} + b'0'", cut, "b''"):
                assert board.value(f"refusals({wrong})") == [no] * 5, wrong
            for at in random.sample(range(size), 4):  # the sanitizers are the judges
                assert board.value(f"refusals(changed({form}, {at}))")[3:] == [no, no]
    for at in range(12):  # the comb's shape
        assert board.value(f"refusals(changed(comb, len(decoded) + {at}))") == [no] * 5
    for wrong in ("None", "1", "'a' * 128", "[1]"):
        assert board.value(f"refusals({wrong})") == ["TypeError"] * 5
    for wrong in ("-1", "None", "1 << 300"):
        assert board.value(f"attempt('_comb_vartime', decoded, {wrong})") == no
    for wrong in ("b'\\xff' * 32", "exact(g[:31])"):
        for scalars in (f"{wrong}, s", f"g, {wrong}"):
            assert board.value(f"attempt('_base_mult_with', {scalars}, comb)") == no
        assert board.value(f"attempt('_decode_vartime', {wrong})") == no
    board.repl.run(STARVED)
    for call in ("'_decode_vartime', p", "'_base_mult_with', g, s, comb"):
        got, refused = board.value(f"starved({call})")
        assert refused and got == board.value(f"attempt({call})")
    with pytest.raises(BoardError, match="MemoryError"):
        board.repl.run("r._comb_vartime(decoded, 1 << 28)")


def test_a_subclass_of_str_is_not_bytes(board):
    assert board.value("attempt('sha512', type('Text', (str,), {})('a'))") == "TypeError"


def test_huge_and_wide_buffers_are_taken_by_their_bytes(board):
    board.repl.run("huge, words = bytearray(1 << 19), array.array('I', range(8))")
    assert board.value("r.sha512(huge)") == hashlib.sha512(bytes(1 << 19)).digest()
    assert board.value("(r.equal(huge, huge), r.equal(words, bytes(words)))") == (True, True)
    for name, (kinds, _) in FUNCTIONS.items():
        if "any" not in kinds:
            arguments = ["[huge]" if "*" in kind else "huge" for kind in kinds.split()]
            assert board.value(f"attempt({name!r}, {', '.join(arguments)})") in (
                "ValueError",
                False,
            )
    many = "[r.G] * 50_000"
    assert board.value(f"attempt('multi_mult_vartime', *[{many}] * 2)") == "ValueError"


def test_wipe_clears_exactly_its_buffer_and_never_a_constant(board):
    for size in (*range(10), 31, 32, 33, 1000):
        for start in range(4):
            board.repl.run(f"b = exact(b'x' * {start + size})\nr.wipe(memoryview(b)[{start}:])")
            assert board.value("bytes(b)") == b"x" * start + bytes(size)
    for constant in ("r.G", "memoryview(r.G)", "Bytes(b'a')", "'a'", "None", "1", "[1]", ""):
        assert board.value(f"attempt('wipe', {constant})") == "TypeError"


def test_without_memory_a_call_raises_memory_error_and_then_gives_the_right_answer(board, count):
    board.repl.run(STARVED)
    random, starved = Random(5), set()
    for name in [*FUNCTIONS] * count(1, 10):
        call = case(random, name, mischief=0)
        got, refusals = board.value(f"starved({name!r}, {call.arguments})")
        assert got in call.allowed, call
        starved |= {name} if refusals else set()
    assert starved >= FUNCTIONS.keys() - {"equal", "scalar_is_canonical", "point_is_valid"}


def test_any_call_to_symmetric_gives_the_twins_answer_or_the_documented_exception(board, count):
    board.repl.run(symmetric_cases.PRELUDE + STARVED)
    functions, random, refused = symmetric_cases.FUNCTIONS, Random(7), 0
    names = board.value("[name for name in dir(r) if callable(getattr(r, name))]")
    assert set(names) - {"__class__"} == {*functions, "wipe"}
    for turn in range(count(24, 1000)):
        board.repl.run(f"gc.threshold({1 if turn % 8 == 3 else -1})")
        for name in functions:
            call = symmetric_cases.case(random, name)
            got = board.value(f"attempt({name!r}, {call.arguments})")
            assert got in call.allowed, call
            refused += isinstance(got, str)
    assert 0.2 < refused / len(functions) / (turn + 1) < 0.6
    for name in functions:
        call = symmetric_cases.case(random, name, mischief=0)
        got, refusals = board.value(f"starved({name!r}, {call.arguments})")
        assert got in call.allowed and (refusals or name == "equal"), call


def mangled_line(random):
    """A frame of any size and version, under a right checksum, with up to three faults."""
    hello = bytes(8) + pack_identity("pümp")
    payload = random.choice((hello, random.randbytes(random.choice((0, 1, 2, 21, 169, 170, 400)))))
    body = (random.randbytes(10) + payload)[: random.choice((0, 9, 10, *[None] * 9))]
    line = bytearray(line_of(body))
    for _ in range(random.choice((0, 0, 1, 3))):
        at = random.randrange(len(line) + 1)
        patches = b"", b"$:", b"!", b"\n", b"=", b"==", b"\0", b"\xff", random.randbytes(300)
        line[at : at + random.randrange(3)] = random.choice(patches)
    return bytes(line), body


def hello_outcome(payload):
    try:
        return frames.parse_hello(payload)
    except Rejected:
        return None


def test_the_frame_parser_finds_every_sound_frame_and_invents_none(board, count):
    board.repl.run(
        "import binascii\nfrom lib_ibi import Rejected, frames\nreader = frames.Reader()\n"
        "def hello(payload):\n"
        "    try: return frames.parse_hello(payload)\n"
        "    except Rejected: pass\n"
        "def feed(text, step):\n"
        "    data = binascii.a2b_base64(text)\n"
        "    pieces = (data[at : at + step] for at in range(0, len(data), step))\n"
        "    return [(f, hello(f[3])) for piece in pieces for f in reader.feed(piece)]"
    )
    random, found = Random(6), 0
    for _ in range(turns := count(25, 2500)):
        lines, bodies = zip(*(mangled_line(random) for _ in range(20)), strict=True)
        stream, step = b"".join(lines) + b"\n", random.choice((3, 64, 249, 250, 4096))
        got = board.value(f"feed({base64.b64encode(stream)}, {step})")
        sent = {(b[0], b[1], b[2:10], b[10:]): b for b in bodies if 10 <= len(b) <= 179}
        intact = {frame for frame, body in sent.items() if line_of(body) in stream}
        assert intact <= {frame for frame, _ in got} <= sent.keys()
        assert all(hello == hello_outcome(frame[3]) for frame, hello in got)
        assert board.value("len(reader._tail)") == 0
        found += len(got)
    assert found > 4 * turns


def mangled_update(random, updates):
    data = bytearray(random.choice(updates))
    at = random.randrange(random.choice([18, 80, len(data)]))
    if random.random() < 0.7:
        data[at] ^= 1 << random.randrange(8)
    else:
        data[at:] = random.randbytes(random.choice([0, 3, len(data) - at, 600]))
    return bytes(data)


def test_no_damaged_update_frame_answer_or_saved_file_changes_a_board_or_stops_it(board, count):
    random, centre = Random(17), updates.Centre()
    board.provision(key := centre.key("node"))
    renewal, notice = centre.renewal(key.identity, 2), centre.notice(1, [("a", 1), ("b", 1)])
    board.repl.enter()
    board.repl.run(UPDATING)
    reasons = set()
    for _ in range(count(25, 2000)):
        data, size = mangled_update(random, [renewal, notice]), random.choice([5, 165])
        outcomes = board.value(f"ways({data!r}, {size}, {random.randbytes(random.randrange(7))!r})")
        assert set(outcomes) <= {None, *_updates.REASONS} - {"not_saved"}, data
        reasons.update(outcomes)
        if notice.startswith(data):  # a later copy's sound end would rightly complete it
            board.repl.run("_applying._abandon()")
    assert {"altered", "other_centre", "not_an_update"} <= reasons
    assert board.value("open('ibi.key', 'rb').read() == key and 'ibi.notice' not in os.listdir()")
    assert board.value(f"[ibi_agent.apply(u) for u in {notice, renewal}]") == ["notice", "renewal"]
