"""A lock that opens for two seconds when a listed caller proves who it is.

Provision the board as front-door, copy this file to it as main.py, and run

    ibi act --port PORT --key alice.key --to front-door open

Whoever reaches the console also reaches the REPL. On a real door, give `Door` a UART as `stream`.
"""

import asyncio

from machine import Pin

from ibi_agent.door import Door

ALLOW = {"alice": 1, "bob": 2}  # the least serial of each name: Bob lost his first key
OPEN_MS = 2000

bolt = Pin(15, Pin.OUT, value=0)
wanted = asyncio.Event()


def unlock(name: str, serial: int, not_after: int) -> None:
    print("opening for", name)
    wanted.set()  # the caller gets its answer when this returns, so do not wait here


async def drive_bolt() -> None:
    while True:
        await wanted.wait()
        wanted.clear()
        bolt.on()
        await asyncio.sleep_ms(OPEN_MS)
        bolt.off()
        print("locked")


async def main() -> None:
    door = Door({"open": unlock}, allow=ALLOW)
    if door.problem:
        print("nobody can open this door:", door.problem)
    await asyncio.gather(door.serve(), drive_bolt())


try:
    asyncio.run(main())
finally:
    bolt.off()
