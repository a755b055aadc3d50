"""Gateways that share a store, in SQLite and in PostgreSQL, and what a back end does in it."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest
import sqlalchemy

from ibi_tools._gateway import fragment_rows, presence, responder, session_rows, tables
from ibi_tools._gateway import gateway as loop
from ibi_tools._gateway.channels import MQTT, Route
from ibi_tools._gateway.database import Database
from ibi_tools._gateway.intake import Arrival, Intake
from ibi_tools.errors import InputError
from ibi_tools.gateway import Failed, last_seen, queue
from lib_ibi._packets import split
from lib_ibi._records import CONFIRMATION, WANTS_CONFIRMATION
from support.cli import ibi
from support.gateways import Raw, in_loop, until
from support.repl import PATIENCE
from support.servers import PASSWORD

either = pytest.mark.usefixtures("in_either_store")
postgresql = pytest.mark.usefixtures("in_postgresql")


def execute(site, *statements):
    with contextlib.closing(Database(site.store)) as database:
        results = database.run(lambda connection: [_rows(connection, s) for s in statements])
    return results[-1]


def _rows(connection, statement):
    result = connection.execute(sqlalchemy.text(statement))
    return [tuple(row) for row in result] if result.returns_rows else None


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(presence, "LEASE_SECONDS", 1.5)
    monkeypatch.setattr(presence, "_FRESH_SECONDS", 0)
    monkeypatch.setattr(loop, "_BEAT_SECONDS", 0.1)


@either
@in_loop
async def test_only_one_hands_a_message_over_however_long_it_is_held(site, short_lease):
    async with site.gateway() as first, site.serving() as second:
        node = await site.raw().connect()
        node.socket.sendto(record := node.seal(b"21.5"), first.address)
        message = await anext(first)
        time.sleep(2)  # as a program does that blocks the loop
        node.put(record)
        assert await node.drain() == [] and site.got == [] and second.dropped == 3
        message.confirm()
        assert node.open(answer := await node.get()) == (CONFIRMATION, record[:4])
        assert await node.ask(record) == answer
    assert site.got == []


@either
@in_loop
async def test_copies_that_reach_three_at_once_are_handed_over_once(site, count):
    async with site.serving() as a, site.serving() as b, site.serving() as c:
        nodes = [await site.raw(f"n{n}").connect() for n in range(4)]
        for round in range(rounds := count(5, 200)):
            records = [node.seal(b"%d" % round) for node in nodes]
            for gateway, order in (a, 1), (b, -1), (c, 1):
                for node, record in list(zip(nodes, records, strict=True))[::order]:
                    node.socket.sendto(record, gateway.address)
            for node, record in zip(nodes, records, strict=True):
                while node.open(await node.get()) != (CONFIRMATION, record[:4]):
                    pass
    assert len(site.got) == len({each.id for each in site.got}) == 4 * rounds
    assert not site.said("error")


@postgresql
def test_a_session_that_another_gateway_is_changing_is_found_once_it_is_free(site):
    """With enough rows, and statistics, for the plans of a real fleet."""
    rows = [
        dict(owner=b"", id=n.to_bytes(3), name=f"n{n}", identity=b"", born=0, ending=b"last")
        for n in range(5000)
    ]
    is_waited_for = "SELECT 1 FROM pg_locks WHERE NOT granted"

    def look(connection, ids):
        sessions = session_rows.SessionRows(connection, {b"": object()})
        sessions.lock(ids, ["n7"])
        return [sessions.endings(each) for each in ids]

    def change(connection, ids):
        _rows(connection, "UPDATE sessions SET heard = 1")
        looking = pool.submit(second.run, lambda other: look(other, ids))
        while not (looking.done() or _rows(connection, is_waited_for)):
            time.sleep(0.01)
        return looking

    with (
        contextlib.closing(Database(site.store)) as first,
        contextlib.closing(Database(site.store)) as second,
        ThreadPoolExecutor(1) as pool,
    ):
        first.run(lambda connection: connection.execute(tables.sessions.insert(), rows))
        execute(site, "ANALYZE sessions")
        for size in 1, 5, 100:
            ids = [row["id"] for row in rows[-size:]]
            assert first.run(partial(change, ids=ids)).result() == [[b"last"]] * size


@in_loop
async def test_what_a_crashed_gateway_held_comes_again_with_its_id(site, short_lease, monkeypatch):
    monkeypatch.setattr(presence.Presence, "leave", lambda *_: None)
    with pytest.raises(ZeroDivisionError):
        async with site.gateway() as gateway:
            node = await site.raw().connect()
            node.put(record := node.seal(b"21.5"))
            lost = await anext(gateway)
            raise ZeroDivisionError
    async with site.serving():
        while not site.got:
            node.put(record)
            await asyncio.sleep(0.1)
    assert [message.id for message in site.got] == [lost.id]


@either
@in_loop
async def test_a_message_to_a_node_is_posted_sent_and_confirmed_at_three_gateways(site):
    async with site.serving() as poster, site.serving() as hearer, site.serving():
        outcome = poster.send("sensor", b"open")
        await until(lambda: not poster._outbox)
        await (node := await site.raw().connect()).report(b"")
        record = await node.get()
        assert node.open(record) == (WANTS_CONFIRMATION, b"open")
        node.socket.sendto(node.seal(record[:4], CONFIRMATION), hearer.address)
        await outcome
    assert execute(site, "SELECT * FROM letters") == []


@either
@in_loop
async def test_a_queued_message_is_sealed_and_outlasts_every_gateway(site, tmp_path):
    site.key.save(key := tmp_path / "gateway.key")
    async with site.serving():
        node = await site.raw().connect()
    own = "--key", key, "--store", site.store, "--to", "sensor"
    first, second = (ibi("queue", *own, "--json", text).json["id"] for text in ("open", "shut"))
    late = queue(site.key, "nobody", b"", store=site.store, timeout=0.001)
    assert not any(b"open" in sealed for (sealed,) in execute(site, "SELECT sealed FROM letters"))
    async with site.serving():
        await node.report(b"")
        record = await node.get()
        assert node.open(record) == (WANTS_CONFIRMATION, b"open")
    async with site.serving():
        node.move()
        await node.report(b"")
        assert await node.get() == record
        node.confirm(record)
        while (following := await node.get()) == record:
            pass
        assert node.open(following)[1] == b"shut"
        await (await site.raw().connect()).report(b"")
    assert [event.as_json()["id"] for event in site.said("delivered")] == [first]
    fates = [event.as_json() for event in site.said("undelivered")]
    assert [(each["id"], each["name"], each["reason"], each["left"]) for each in fates] == [
        (late, "nobody", "no_answer", False),
        (second, "sensor", "ended", True),
    ]
    assert execute(site, "SELECT * FROM letters") == []


@in_loop
async def test_a_queued_message_that_was_readdressed_in_the_store_never_leaves(site):
    async with site.serving():
        queue(site.key, "valve", b"open", store=site.store)
        execute(site, "UPDATE letters SET name = 'sensor'")
        await (node := await site.raw().connect()).report(b"")
        assert await node.drain() == []
    assert site.said("undelivered")[0].details["reason"] == "not_saved"


@in_loop
async def test_a_message_that_no_gateway_would_send_is_not_queued(site, tmp_path):
    async with site.serving():
        pass
    for _ in range(16):
        queue(site.key, "full", b"", store=site.store)
    for changes, cause in (
        ({"store": tmp_path / "typo"}, "No gateway has a store"),
        ({"key": site.centre.issue("other")}, "with this key and context"),
        ({"context": "other"}, "with this key and context"),
        ({"name": "full"}, "16 messages wait"),
        ({"data": bytes(4097)}, "at most 4,096"),
        ({"timeout": 0}, "above 0"),
    ):
        with pytest.raises(InputError, match=cause):
            queue(**{"key": site.key, "name": "n", "data": b"", "store": site.store, **changes})
    assert not (tmp_path / "typo").exists()


@either
@in_loop
async def test_each_name_is_listed_with_the_highest_serial_that_it_has_proved(site, tmp_path):
    old, start = site.raw("=a"), datetime.now(UTC).replace(microsecond=0)
    new, refused = Raw(site, site.centre.begin_rotation("=a")), site.raw("c")
    site.centre.revoke("c")
    async with site.serving():
        await (await site.raw("b").connect()).report(b"")
        for node in old, new, old:
            await (await node.connect()).report(b"")
        await refused.ask(await refused.third())
    kgc, found = site.centre.trust.fingerprint, last_seen(site.store)
    assert [(each.name, each.serial, each.kgc) for each in found] == [("=a", 2, kgc), ("b", 1, kgc)]
    assert all(start <= each.seen <= datetime.now(UTC) for each in found)
    assert {message.kgc for message in site.got} == {kgc}
    assert list(ibi("nodes", "--store", site.store, "--json").json[0]) == [*vars(found[0])]
    assert kgc[:16] in ibi("nodes", "--store", site.store).out
    ibi("nodes", "--store", site.store, "--out", seen := tmp_path / "seen.csv")
    ibi("kgc", "retire", site.centre.folder, seen)
    assert site.centre.trust.revoked == {"=a": [1], "c": [1]}


def test_a_fragment_that_no_message_can_have_is_not_stored():
    intake, route, packets = Intake(), Route(MQTT, ("a",)), split(bytes(4120), 20)
    for index, size in (275, 1), (0x7FFF, 1), (0x8000, 1), (100, 200):
        assert not intake.add(packets[0][:3] + index.to_bytes(2) + bytes(size), route)
    assert all(intake.add(packet, route) for packet in packets)
    assert [each.message for each in intake.batch()[2]] == packets


@either
def test_fragments_add_up_across_gateways_and_repeats_and_are_bounded(site, monkeypatch):
    monkeypatch.setattr(fragment_rows, "HELD", 20)
    message, route, other = bytes(range(100)), Route(MQTT, ("a",)), Route(MQTT, ("b",))
    *some, missing, last = [Arrival(packet, route) for packet in split(message, 20)]
    with (
        contextlib.closing(Database(site.store)) as a,
        contextlib.closing(Database(site.store)) as b,
    ):
        for _ in range(3):
            assert fragment_rows.join(a, [last, *some, missing._replace(route=other)]) == []
        assert execute(site, "SELECT count(*) FROM fragments") == [(7,)]
        assert fragment_rows.join(b, [missing]) == [(message, route)]
        assert execute(site, "SELECT count(*) FROM fragments") == [(1,)]
        fragment_rows.join(a, [Arrival(last.message, Route(MQTT, (n,))) for n in range(50)])
        assert execute(site, "SELECT count(*) FROM fragments") == [(20,)]
        assert a.run(lambda each: fragment_rows.prune_fragments(each, a.now(each) + 122)) == 20


@postgresql
@in_loop
async def test_postgresql_is_pruned_a_part_at_a_time(site, monkeypatch):
    async with site.serving():
        await (await site.raw().connect()).report(b"")
    execute(
        site,
        "INSERT INTO sessions (owner, id, name, identity, born) SELECT '', '', n, '', 0"
        f" FROM generate_series(0, {tables.AT_A_TIME}) n",
        "UPDATE handshakes SET born = born - 121",
    )
    monkeypatch.setattr(responder, "_PRUNE_SECONDS", 3600)
    async with site.serving():
        await until(lambda: execute(site, "SELECT count(*) FROM sessions") == [(1,)])
    assert execute(site, "SELECT count(*) FROM handshakes") == [(0,)]


@postgresql
@in_loop
async def test_a_restored_database_and_gateways_with_wrong_clocks_reuse_no_number(
    site, shift_clock
):
    async with site.serving():
        node = await site.raw().connect()
    execute(site, "CREATE TABLE backup AS SELECT * FROM sessions")
    for error in 0, 3600, -3600, 0:
        shift_clock(error)
        execute(site, "DELETE FROM sessions", "INSERT INTO sessions SELECT * FROM backup")
        async with site.serving():
            await node.report(b"")
    numbers = [record[:4] for record in node.heard[1:]]
    assert numbers == sorted(set(numbers)) and len(numbers) == 5
    ((sealed,),) = execute(site, "SELECT sealed FROM sessions")
    assert bytes(node.session.keys[:32]) not in sealed


@postgresql
@in_loop
async def test_a_restart_of_the_database_is_ridden_out_and_repeats_nothing(
    site, postgres, short_lease
):
    async with site.gateway() as first, site.serving():
        node = await site.raw().connect()
        node.socket.sendto(record := node.seal(b"21.5"), first.address)
        message, waiting = await anext(first), first.send("nobody", b"", timeout=1)
        await until(lambda: not first._outbox)
        postgres.stop()
        try:
            message.confirm()
            node.put(record)
            with pytest.raises(Failed):
                await waiting
            await asyncio.sleep(1)  # which makes the outage longer than the lease
            with pytest.raises(BlockingIOError):
                node.socket.recv(100)
        finally:
            await asyncio.to_thread(postgres.start)
        node.put(record)
        assert node.open(await node.get()) == (CONFIRMATION, record[:4])
        node.move()
        await node.report(b"after")
    assert site.data == [b"after"] and "Cannot keep sessions" in site.said("error")[0].message


@postgresql
def test_a_transaction_that_collides_starts_again(site):
    barrier, tries = threading.Barrier(3, timeout=PATIENCE), []

    def start():
        barrier.wait()
        with contextlib.closing(Database(site.store)) as database:
            waited = []

            def add(connection):
                absent = not connection.execute(tables.owners.select()).all()
                tries.append(absent)
                if not waited:
                    waited.append(barrier.wait())
                if absent:
                    connection.execute(tables.owners.insert(), {"id": b"same"})

            database.run(add)

    threads = [threading.Thread(target=start) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert tries == [True] * 3 + [False] * 2
    assert execute(site, "SELECT count(*) FROM ibi_gateway") == [(1,)]


@postgresql
def test_a_wrong_store_is_refused_with_its_cause_and_no_password(site, postgres, monkeypatch):
    taken = postgres.new_store()
    postgres.query(taken, "CREATE TABLE theirs (n int)")
    for store, cause in (
        (site.store, "No gateway has a store"),
        (taken, "not a gateway's store"),
        (postgres.url + "0", "does not exist"),
        (site.store.replace("ibi@", "ibi:secret@"), "PGPASSWORD"),
        (postgres.url + "?password=secret", "PGPASSWORD"),
        ("mysql://ibi:secret@127.0.0.1/store", "or postgresql://"),
        ("postgresql://ibi:secret@127.0.0.1:x/store", "or postgresql://"),
    ):
        said = ibi("nodes", "--store", store, status=2).err
        assert cause in said and "secret" not in said and PASSWORD not in said
    with pytest.raises(InputError, match="password authentication failed") as caught:
        last_seen(site.store.replace("ibi@", "ibi:secret@"))
    assert "secret" not in str(caught.value)
