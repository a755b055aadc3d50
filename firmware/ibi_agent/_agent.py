"""The agent's three ways to wait for bytes."""

import sys

from ibi_agent._responder import Responder
from lib_ibi import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHUNK = 256


class Agent:
    """Answers identification requests with the provisioned key, which it never reveals.

    `stream` is a UART, a socket or any other stream that `select.poll` takes; None is the console.
    `context` replaces the provisioned one. Without a usable key the agent says so to every
    verifier, and `problem` holds the cause.
    """

    def __init__(self, stream: "Any" = None, context: bytes | str | None = None) -> None:
        self._responder = Responder(context.encode() if isinstance(context, str) else context)
        self.problem = self._responder.problem
        self._console = stream is None
        self._in: Any = sys.stdin.buffer if stream is None else stream
        self._out: Any = sys.stdout.buffer if stream is None else stream
        self._reader = frames.Reader()
        self._poller: Any = None
        self._buffer = bytearray(_CHUNK)
        self._byte = bytearray(1)
        self._ended = False

    def run(self) -> None:
        """Answer until Ctrl-C, or until the stream ends."""
        while not self._ended:
            if self._console:
                self._read_line()
            else:
                self._ready()(-1)
                self.poll()

    def poll(self) -> None:
        """Take what has arrived, up to one line, and answer it. Never waits for input."""
        # A console cannot tell how much is waiting, and a longer read could block for ever.
        ready, readinto = self._ready(), self._in.readinto
        buffer, byte, size = self._buffer, self._byte, 0
        while size < _CHUNK:
            for _ in ready(0):
                break
            else:
                break
            got = readinto(byte)
            if not got:
                self._ended = got == 0
                break
            buffer[size] = last = byte[0]
            size += 1
            if last == 10:
                break
        if size:
            self._receive(bytes(memoryview(buffer)[:size]))

    async def serve(self) -> None:
        """Answer as an asyncio task, until it is cancelled or the stream ends."""
        import asyncio

        reader = asyncio.StreamReader(self._in)
        while not self._ended:
            self._receive(await reader.read(1))
            self.poll()

    def _read_line(self) -> None:
        # readline loops in C, at a fraction of the cost of polling each character.
        self._receive(self._in.readline(_CHUNK))

    def _ready(self) -> "Any":
        if self._poller is None:
            import select  # some ports have none, and `run` on the console does without

            self._poller = select.poll()
            self._poller.register(self._in, select.POLLIN)
        return self._poller.ipoll

    def _receive(self, data: bytes) -> None:
        if not data:
            self._ended = True
        for frame in self._reader.feed(data):
            if frame[1] < frames.REPLY:  # a line that echoes must not start a conversation
                self._out.write(self._responder.reply(frame))
