"""Boards take updates from their programs, from `ibi update` and in sessions, and obey them."""

import json
import time

import pytest

from ibi_tools._transport.repl import BoardError
from ibi_tools.act import act
from ibi_tools.keys import Key
from ibi_tools.update import update
from lib_ibi import _updates, frames, pack_identity, pairwise
from support.checkout import slow
from support.cli import ibi
from support.desk import SAVED_LINKS, desk
from support.keys import DATA
from support.line import answering, far_end
from support.repl import PATIENCE
from support.stock import BOARD
from support.updates import ROLES, Centre, Offering, proves
from support.wired import Wire

CENTRE, HEIR = Centre(), Centre(bytes(32), "tight")
NODE, RENEWED = CENTRE.key("node"), CENTRE.key("node", 2)
RENEWAL = CENTRE.renewal(NODE.identity, 2)
SUCCESSION = CENTRE.renewal(NODE.identity, 2, heir=HEIR)
MANY = [("gone", serial) for serial in range(999)]
SOON = int(time.time()) + 10**8
PRELUDE = """
import ibi_agent, lib_ibi, os
def attempt(data, at=None):
    try: return ibi_agent.apply(data, at)
    except lib_ibi.Rejected as error: return 'refused: ' + error.reason
def in_parts(data, size):
    for at in range(0, len(data), size):
        if outcome := attempt(memoryview(data)[at : at + size], at): return outcome
"""
COUNTING_SUMS = """
from lib_ibi._group import group
sums = []
def counted(*terms, sum=group.multi_mult_vartime):
    sums.append(1)
    return sum(*terms)
group.multi_mult_vartime = counted
"""
DOOR = """
from ibi_agent.door import Door
heard = []
actions = dict(open=lambda *who: None, never=lambda *who: False)
Door(actions, allow={}, refused=lambda *what: heard.append(what) or 1 // 0, timeout_ms=60_000).run()
"""
FAILS = "try:\n    {}\nexcept session.Failed as e:\n    print(repr(e.reason))\n"
REPORT = "session.connect(wire, 'gw-*').send(b'21.5', confirm=True)"
FAULTY = """
import os
link = session.connect(wire, 'gw-*')
end = link._drive().end
def step(*packet, step=end.step):
    if end._fetching: raise {}
    step(*packet)
end.step = step
link.send(b'21.5', confirm=True)
"""


@pytest.fixture(scope="module", params=["installed", *slow("built in")])
def running(request):
    with desk(BOARD, stock=request.param == "installed") as made:
        made.provision(NODE)
        made.repl.enter()
        names = "[n for n in __import__('os').listdir() if n.startswith('ibi.')]"
        made.fresh = made.value(f"{{n: open(n, 'rb').read() for n in {names}}}")
        yield made


@pytest.fixture
def board(running):
    """With the files that it had when it was provisioned."""
    running.repl.enter()
    running.repl.run(
        f"import os\nfor name in {SAVED_LINKS}: os.remove(name)\n"
        "for name in os.listdir():\n    if name.startswith('ibi.'): os.remove(name)"
    )
    for name, data in running.fresh.items():
        running.write(name, data)
    running.repl.run(PRELUDE)
    return running


def apply(board, data):
    return board.value(f"attempt({data!r})")


def send(board, data):
    return update(board.port, data, timeout=PATIENCE)


def held(board):
    return board.value(
        "{n: open(n, 'rb').read() for n in os.listdir() if n[:5] in ('ibi.k', 'ibi.n')}"
    )


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


@pytest.mark.parametrize(("data", "key"), [(RENEWAL, RENEWED), (SUCCESSION, HEIR.key("node", 2))])
def test_a_running_agent_turns_to_its_new_key_and_keeps_it(board, data, key):
    board.repl.restart()
    assert proves(board.port, NODE) and send(board, data) and proves(board.port, key)
    assert send(board, data).reason == ("old" if data is RENEWAL else "other_centre")
    board.repl.enter()
    board.repl.restart()
    assert proves(board.port, key)


def test_a_refusal_names_its_cause_and_changes_nothing(board):
    notice, wrong = CENTRE.notice(6, MANY[:3]), HEIR.keys(RENEWED.identity)
    assert apply(board, CENTRE.notice(5)) == "notice"
    before = held(board)
    for reason, data in [
        ("other_board", CENTRE.renewal(pack_identity("other"), 2)),
        ("other_serial", CENTRE.renewal(RENEWED.identity, 3)),
        ("old", CENTRE.renewal(pack_identity("node", 0), 1)),
        ("old", CENTRE.notice(5)),
        ("old", CENTRE.notice(4, time=SOON)),
        ("altered", flipped(RENEWAL, 100)),
        ("altered", flipped(notice, 30)),
        ("altered", flipped(notice, -1)),
        ("altered", notice + bytes(8)),
        ("other_centre", HEIR.renewal(NODE.identity, 2)),
        ("other_centre", HEIR.notice(6)),
        ("other_centre", CENTRE.author.notice(HEIR.mpk, 6, 0, [])),
        ("lacks_enrolment", CENTRE.renewal(NODE.identity, 2, roles={"update": "update"})),
        ("bad_keys", CENTRE.renewal(NODE.identity, 2, session=wrong["session"])),
        ("bad_keys", CENTRE.renewal(NODE.identity, 2, **{"identification": ("x", b"", b"")})),
        ("bad_keys", CENTRE.renewal(NODE.identity, 2, **CENTRE.keys(NODE.identity))),
        ("newer", RENEWAL[:4] + b"\x02" + RENEWAL[5:]),
        ("not_an_update", RENEWAL[:-1]),
        ("not_an_update", notice[:-8]),
        ("not_an_update", b""),
    ]:
        assert apply(board, data) == "refused: " + reason
        assert held(board) == before, reason
    assert board.value(f"attempt({notice[:160]!r}, 0)") is None
    assert board.value("attempt(bytes(8), 161)") == "refused: out_of_order"


def test_the_first_version_of_each_update_is_taken(board):
    board.provision(CENTRE.key("node-1", 3, 1_800_000_000), replace_key=True)
    stored = json.loads((DATA / "updates-1.json").read_text())
    board.repl.enter()
    board.repl.run(PRELUDE)
    key = held(board)["ibi.key"]
    for kind in "notice", "renewal", "succession":
        board.write("ibi.key", key)
        assert apply(board, bytes.fromhex(stored[kind])) == kind


@pytest.mark.parametrize("by_frames", [False, True])
def test_a_board_finds_its_own_renewal_in_a_names_file(board, by_frames):
    others = (HEIR.renewal(NODE.identity, 3) + CENTRE.renewal(RENEWED.identity, 3)) * 4
    if by_frames:
        board.repl.restart()
        assert send(board, others).reason == "other_serial"
        assert send(board, others + RENEWAL + others)
    else:
        assert apply(board, others) == "refused: other_serial"
        assert apply(board, others + RENEWAL + others) == "renewal"


@pytest.mark.parametrize("size", [1, 145, 4096])
def test_parts_may_have_any_size(board, size):
    assert board.value(f"in_parts({CENTRE.notice(1, MANY[:20])!r}, {size})") == "notice"
    assert board.value(f"in_parts({RENEWAL!r}, {size})") == "renewal"


def test_a_notice_goes_on_after_a_reset_and_counts_only_when_whole(board):
    notice = CENTRE.notice(1, MANY)
    assert board.value(f"attempt({notice[:4096]!r}, 0)") is None
    assert "ibi.notice" not in held(board)
    board.repl.enter()
    board.repl.run(PRELUDE)
    assert board.value(f"attempt({notice[4096:]!r}, 4096)") == "notice"
    assert held(board).keys() == {"ibi.key", "ibi.notice"} and held(board)["ibi.notice"] == notice


@pytest.mark.parametrize("running", ["installed"], indirect=True)  # whose module can be patched
def test_a_notices_last_part_needs_no_sum_unless_its_start_has_changed(board):
    first, second = CENTRE.notice(1, MANY), CENTRE.notice(2, MANY)
    assert board.value(f"attempt({first[:4096]!r}, 0)") is None
    board.repl.run(COUNTING_SUMS)
    assert board.value(f"(attempt({first[4096:]!r}, 4096), len(sums))") == ("notice", 0)
    assert board.value(f"(attempt({second[:4096]!r}, 0), len(sums))") == (None, 1)
    board.write("ibi.notice.new", second[:20] + b"\1" + second[21:4096])  # a later sequence
    assert board.value(f"attempt({second[4096:]!r}, 4096)") == "refused: altered"
    assert held(board)["ibi.notice"] == first


def test_a_door_obeys_a_notice_and_patterns_and_reports_whom_it_refuses(board, count):
    def outcome(*who, action="open", centre=CENTRE):
        return act(board.port, centre.key(*who), "node", action, timeout=PATIENCE).reason

    board.repl.start(DOOR.format({"gw-*": 1, "*-old": 2, "gw-9": 3, "n*": 1}))
    assert [outcome("gw-1"), outcome("gw-1"), outcome("gw-2", 1, 10)] == [None] * 3
    revoked = [("gw-1", 1), *(("gone", serial) for serial in range(count(9_999, 19_999)))]
    notice = CENTRE.notice(1, revoked, SOON)
    assert send(board, notice)
    too_many = notice[:6] + (146 + 8 * 20_001).to_bytes(4) + notice[10:]
    assert send(board, too_many).reason == "too_large"
    assert [outcome("gw-1", 2), outcome("gw-2", 1, SOON), outcome("gw-old", 2)] == [None] * 3
    refused = [
        ("revoked", "gw-1", 1, 0),
        ("expired", "gw-2", 1, SOON - 1),  # by the notice's time, which the calendar is behind
        *(("not_allowed", name, 1, 0) for name in ("gw-old", "gw-9", "gate", "node")),
    ]
    assert {outcome(*each[1:]) for each in refused} == {"not_allowed"}
    assert outcome("gw-3", action="never") and outcome("gw-3", action="fly")
    refused += ("declined", "gw-3", 1, 0), ("unknown_action", "gw-3", 1, 0)
    assert send(board, CENTRE.notice(2, revoked[:1])) and not outcome("gw-2", 1, SOON - 1)
    assert send(board, RENEWAL) and outcome("gw-1") and not outcome("gw-3")
    assert send(board, CENTRE.renewal(RENEWED.identity, 3, heir=HEIR))
    assert (outcome("gw-1", centre=HEIR), outcome("gw-3")) == (None, "unknown_kgc")
    board.repl.interrupt()
    assert board.value("heard") == [*refused, refused[0]]
    assert held(board).keys() == {"ibi.key"}


def test_a_door_with_a_damaged_notice_opens_for_nobody_until_it_has_another(board):
    board.write("ibi.notice", CENTRE.notice(1, MANY[:3])[:-8])
    board.repl.start(DOOR.format(["gw-1"]))
    caller = CENTRE.key("gw-1")
    assert act(board.port, caller, "node", "open", timeout=PATIENCE).reason == "no_key"
    assert send(board, CENTRE.notice(1))
    assert act(board.port, caller, "node", "open", timeout=PATIENCE)


def test_a_look_up_reads_the_notice_that_another_thread_has_just_stored(board):
    board.write("ibi.notice", CENTRE.notice(1, MANY[:1]))
    board.write("ibi.later", CENTRE.notice(2, MANY[:20]))
    board.repl.run("from ibi_agent._notice import Notice\nheld = Notice('ibi.notice')")
    board.repl.run("os.rename('ibi.later', 'ibi.notice')")
    keys = [pack_identity(*key) for key in MANY[:21]]
    assert board.value(f"[held.objection(key) for key in {keys}]") == ["revoked"] * 20 + [None]


@pytest.mark.parametrize("task", [False, True])
def test_a_node_fetches_its_updates_and_resumes_with_its_new_key(board, task):
    far = (wire := Wire(board)).end(CENTRE.key("gw-1"))
    Offering(far)
    wire.wake()
    wire.run(REPORT)
    far.end.renewals, far.end.notice = {NODE.identity: RENEWAL}, CENTRE.notice(1, MANY)
    in_a_task = (
        "import asyncio\nfrom ibi_agent import async_session\nasync def main():\n"
        "    await (await async_session.connect(wire, 'gw-*')).send(b'21.5', True)\n"
        "asyncio.run(main())"
    )
    wire.wake()
    wire.run(in_a_task if task else REPORT)
    asked = len(far.end.asked)
    wire.wake("import os")
    assert wire.run(REPORT + "\nprint(session.identity())") == [("node", 2, 0)]
    assert (far.received, len(far.end.asked)) == ([b"21.5"] * 3, asked)
    assert [each.peer for each in far.sessions] == [RENEWED.identity]
    assert held(board)["ibi.notice"] == far.end.notice


@pytest.mark.parametrize("fault", ["MemoryError()", "session.Failed()"])
def test_a_fetch_that_fails_leaves_a_confirmed_message_confirmed(board, fault):
    far = (wire := Wire(board)).end(CENTRE.key("gw-1"))
    Offering(far)
    wire.wake()
    wire.run(REPORT)
    far.end.notice = CENTRE.notice(1)
    wire.wake()
    wire.run(FAULTY.format(fault))
    assert far.received == [b"21.5"] * 2 and "ibi.notice" not in held(board)
    wire.wake("import os")
    wire.run(REPORT)
    assert held(board)["ibi.notice"] == far.end.notice


@pytest.mark.parametrize("wakes", [False, True])
def test_a_saved_session_with_a_revoked_peer_sends_nothing_more(board, wakes):
    far = (wire := Wire(board)).end(CENTRE.key("gw-1"))
    wire.wake()
    wire.run(REPORT)
    wire.wake(PRELUDE)
    connect = "link = session.connect(wire, 'gw-*')"
    wire.run(f"{connect}\nattempt({CENTRE.notice(1, [('gw-1', 1)])!r})")
    if wakes:
        wire.wake()
    sending = f"{connect if wakes else 'pass'}; link.send(b'secret')"
    assert wire.run(FAILS.format(sending)) == ["peer_revoked"]
    assert far.received == [b"21.5"]


def test_a_board_that_accepts_ends_a_revoked_peers_session(board):
    far = (wire := Wire(board)).end(CENTRE.key("gw-1"), "node")
    wire.wake(PRELUDE)
    accept = "link = session.accept(wire, ['gw-*'])\nprint(link.receive())"
    assert wire.run(accept, far.end.send(b"open", True, 600_000)) == [b"open"]
    wire.run(f"attempt({CENTRE.notice(1, [('gw-1', 1)])!r})")
    for _ in range(2):  # in its session, and in a new one
        wire.start("while link.receive(20) is None: pass\nprint('heard')")
        far.start(far.end.send(b"open", True, 600_000))
        while far.operation:
            assert b"heard" not in wire.read()
        assert far.error.reason == "revoked"
        wire.repl.interrupt()


@pytest.mark.slow
def test_a_pairwise_channel_obeys_a_notice_and_a_renewal_keeps_every_enrolment(board):
    roles = {**ROLES, "pairwise": pairwise.SCHEME.name, "signing": "direct"}
    board.provision(CENTRE.key("node", roles=roles))
    board.repl.enter()
    board.repl.run(f"{PRELUDE}\nfrom ibi_agent.pairwise import open_channel")
    board.repl.run("one, two = (open_channel(n, allow=['gw-*']) for n in ('gw-1', 'gw-2'))")
    assert apply(board, CENTRE.notice(1, [("gw-1", 1)])) == "notice"
    for line, cause in [
        *((f"one.{use}(bytes(30))", "revoked") for use in ("seal", "open", "export")),
        ("open_channel('gw-1')", "revoked"),
        ("open_channel('gw-3', 1, 1_600_000_000)", "expired"),
        ("open_channel('gate', allow=['gw-*'])", "not allowed"),
    ]:
        with pytest.raises(BoardError, match=cause):
            board.repl.run(line)
    assert apply(board, RENEWAL) == "refused: lacks_enrolment"
    assert apply(board, CENTRE.renewal(NODE.identity, 2, roles=roles)) == "renewal"
    for _, _, usk in CENTRE.keys(RENEWED.identity, roles).values():
        assert usk in held(board)["ibi.key"]
    assert board.value("len(two.seal(b''))") == 24
    assert apply(board, CENTRE.renewal(RENEWED.identity, 3, heir=HEIR, roles=roles)) == "succession"
    with pytest.raises(BoardError, match="open the channel again"):
        board.repl.run("two.seal(b'')")


@pytest.mark.slow
def test_a_sensor_signs_with_its_new_key_in_a_new_stream(board):
    roles = {**ROLES, "signing": "direct"}
    board.provision(CENTRE.key("node", roles=roles))
    board.repl.enter()
    board.repl.run(f"{PRELUDE}\nfrom ibi_agent.signing import Sensor\nsensor = Sensor()")
    renewal = CENTRE.renewal(NODE.identity, 2, roles=roles)
    lines = board.repl.run(f"sensor.send('1')\nattempt({renewal!r})\nsensor.send('2')")
    sent = frames.Reader(2048).feed(lines.encode() + b"\n")
    assert [each[1] for each in sent] == [frames.HEADER, frames.READING] * 2
    assert NODE.identity in sent[0][3] and RENEWED.identity in sent[2][3]
    assert sent[0][2] < sent[2][2] == sent[3][2]


def test_a_full_filesystem_refuses_a_notice_and_keeps_the_old(board):
    assert apply(board, CENTRE.notice(1)) == "notice"
    before = held(board)
    board.repl.run(
        "with open('ibi.log', 'wb') as f:\n"
        "    for _ in range(os.statvfs('/')[3] - 5): f.write(bytes(4088))"
    )
    assert apply(board, CENTRE.notice(2, MANY)) == "refused: not_saved"
    assert held(board) == before


def test_the_command_says_what_became_of_an_update(tmp_path):
    (file := tmp_path / "node.ibiu").write_bytes(RENEWAL)
    with desk() as board:
        board.provision(NODE)
        board.port.close()
        command = "update", "--port", board.port.name, "--timeout", PATIENCE, file
        assert "Applied the renewal" in ibi(*command).out
        refused = ibi(*command, "--json", status=1)
        assert (refused.json["reason"], refused.json["accepted"]) == ("old", False)
        assert "The update is old" in refused.err
        file.write_text("name,serial\nnode,1\nother,2\n")
        assert "not an update" in ibi(*command, status=2).err


def test_the_command_renews_a_key_file_and_leaves_it_if_it_refuses(tmp_path):
    NODE.save(key := tmp_path / "node.key")
    command = "update", "--key", key, (file := tmp_path / "node.ibiu"), "--json"
    file.write_bytes(CENTRE.renewal(pack_identity("other"), 2))
    assert ibi(*command, status=1).json["reason"] == "other_board" and Key.load(key) == NODE
    file.write_bytes(CENTRE.notice(1))
    assert "for boards" in ibi(*command, status=2).err
    file.write_bytes(RENEWAL)
    assert "together" in ibi(*command, "--port", tmp_path / "none", status=2).err
    assert ibi(*command).json["kind"] == "renewal"
    assert (Key.load(key), Key.load(key).session) == (RENEWED, RENEWED.session)
    assert not key.stat().st_mode & 0o077


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((frames.ERROR, frames.UNKNOWN_KIND), "no_code"),
        (_updates.GO_ON, "bad_reply"),
        (_updates.REFUSED, "bad_reply"),
        (_updates.REFUSED + b"\xff\x1b\xff", "unknown"),
    ],
)
def test_the_command_copes_with_any_reply(tmp_path, reply, reason):
    (file := tmp_path / "node.ibiu").write_bytes(RENEWAL)
    with far_end(answering(lambda *_: reply)) as port:
        result = ibi("update", "--port", port, "--json", file, status=1)
    assert result.json["reason"] == reason and "\x1b" not in result.err


@pytest.mark.slow
def test_a_board_without_sessions_drops_its_notice_and_says_what_updates_need(board):
    assert apply(board, CENTRE.notice(1)) == "notice"
    board.provision(NODE, remove=["session"])
    assert send(board, RENEWAL).reason in ("no_code", "needs_cable") and proves(board.port, NODE)
    board.repl.enter()
    assert "ibi.notice" not in board.value("__import__('os').listdir()")
    board.provision(NODE)
    assert send(board, RENEWAL)
