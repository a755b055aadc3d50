"""A door's runs and a verifier's lock on the emulated Pico, interpreter included, in cycles.

They hold the table in docs/guide/doors.md to what they measure; `-s` prints the figures.
"""

import re
import statistics

import pytest

from ibi_tools.keys import Key
from ibi_tools.update import update
from lib_ibi import _act, frames, pack_identity
from support.checkout import ROOT
from support.desk import desk
from support.keys import Party, constant
from support.repl import PATIENCE
from support.updates import Centre

PAGE = ROOT / "docs/guide/doors.md"
PROGRAM = """
import gc, ibi_agent.door, lib_ibi, machine, sys, time
from ibi_agent.door import Door
def timed(work):
    start = time.ticks_us()
    work()
    return time.ticks_diff(time.ticks_us(), start) * (machine.freq() // 1000000)
def unlock(*_):
    door._stream.ended = 'done'
def next_challenge():
    challenge = entropy.for_verifier(32)
    entropy._drawn -= 1
    return challenge
def visit():
    door._stream.ended = door.ended = None
    sys.stdin.buffer.read(1)
    time.sleep_ms(50)
    if collects: gc.collect()
    print('took', timed(door.run))
def used():
    gc.collect()
    return gc.mem_alloc()
collects, entropy = True, ibi_agent.door.Entropy()
ibi_agent.door.Entropy = lambda: entropy
"""
NAMES = "alice", "bob", "carol", "dave", "erin"


def party(name):
    return Party("rs-compact", identity=pack_identity(name))


DOOR = party("door")


@pytest.fixture(scope="module")
def provisioned():
    """With a constant os.urandom, which takes as long, so that a challenge can be foreseen."""
    with desk("pico", constant_random=True) as running:
        running.provision(Key(DOOR.scheme, DOOR.mpk, DOOR.identity, DOOR.usk))
        yield running


@pytest.fixture
def pico(provisioned):
    provisioned.repl.enter()
    provisioned.repl.run(PROGRAM)
    return provisioned


def make_door(pico, more=""):
    pico.repl.run(f"door = Door(dict(open=unlock), allow={NAMES}, {more})\ndoor.poll()")


def visit(pico, name):
    """The cycles in which `run` answers four requests that are all there from the start."""
    caller, context = party(name), _act.context(DOOR.identity, b"open")
    prover, challenge = (
        caller.prover(context=context, random=constant),
        pico.value("next_challenge()"),
    )
    payloads = {
        frames.HELLO: b"",
        frames.ACT: _act.pack_request(caller.identity, b"open"),
        frames.COMMIT: prover.commit(caller.scheme._lock.close(challenge)),
        frames.RESPONSE: prover.respond(challenge),
    }
    pico.repl.start("visit()")
    pico.port.write(
        b" " + b"".join(map(frames.encode, payloads, [bytes(8)] * 4, payloads.values()))
    )
    replies, _, cycles = pico.repl.finish().rpartition("took")
    kinds = [reply[1] for reply in frames.Reader().feed(replies.encode())]
    assert kinds == [kind | frames.REPLY for kind in payloads]
    return int(cycles)


def report(what, samples, unit="cycles"):
    figure = statistics.median_high(samples)
    print(f"\n{what}: {figure:,} {unit} {samples}")
    row = rf"^\| {re.escape(what)} \| ([\d,]+) {unit} \|$"
    [stated] = re.findall(row, PAGE.read_text(), re.M)
    # The scalars of a sum, where the allocator finds room, and USB's interrupts move a figure.
    assert int(stated.replace(",", "")) == pytest.approx(figure, rel=0.04), what
    return max(samples)


def test_a_door_stays_within_its_budgets(pico):
    make_door(pico)
    new = [visit(pico, name) for name in NAMES]
    before = pico.value("used()")
    second = [visit(pico, "erin")]
    table = pico.value("used()") - before
    visit(pico, "dave"), visit(pico, "dave")
    known = [visit(pico, name) for name in ("erin", "dave") * 2]
    assert report("A new caller", new) <= 4_300_000
    assert report("A caller that the door knows", known) <= 1_600_000
    report("The second visit, which builds the caller's table after the action", second)
    report("Heap for each table", [table], "bytes")


@pytest.mark.slow
def test_a_door_with_a_notice_is_as_quick_as_stated():
    centre = Centre()
    with desk("pico", constant_random=True) as board:
        board.provision(centre.key("door"))
        notice = centre.notice(1, [("gone", serial) for serial in range(10_000)])
        assert update(board.port, notice, timeout=PATIENCE)
        board.repl.enter()
        board.repl.run(PROGRAM)
        make_door(board)
        report("A new caller, with 10,000 keys revoked", [visit(board, name) for name in NAMES])
        visit(board, "erin")
        report("One that it knows, likewise", [visit(board, "erin") for _ in range(3)])


@pytest.mark.slow
def test_a_door_on_stock_firmware_is_as_quick_as_stated():
    with desk("pico", constant_random=True, stock=True) as stock:
        stock.provision(Key(DOOR.scheme, DOOR.mpk, DOOR.identity, DOOR.usk))
        stock.repl.enter()
        stock.repl.run(PROGRAM)
        make_door(stock)
        report("A new caller, on stock firmware", [visit(stock, name) for name in NAMES])
        visit(stock, "erin")
        report("One that it knows, on stock firmware", [visit(stock, "erin") for _ in range(3)])
        stock.repl.run("collects = False")
        known = [visit(stock, "erin") for _ in range(9)]
        report("One that it knows, there, between collections", known)
        report("A new caller, there, between collections", [visit(stock, n) for n in NAMES[:4] * 2])


def test_a_door_without_tables_is_as_quick_as_stated(pico):
    make_door(pico, "remember=0")
    report("Any caller, with `remember=0`", [visit(pico, "alice") for _ in range(3)])


def test_a_pedersen_lock_stays_within_its_budget(pico):
    caller = Party("rs-schnorr")
    public = f"lib_ibi.SCHEMES['rs-schnorr'], *{caller.mpk, caller.identity}"
    pico.repl.run(f"def lock(): return lib_ibi.Verifier({public}).lock")
    samples = pico.value("[timed(each) for each in (lock(), lock(), lock())]")
    assert report("`Verifier.lock()` of `rs-schnorr` or `rs-twin`", samples) <= 1_500_000
