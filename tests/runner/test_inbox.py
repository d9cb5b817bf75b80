import os
import random

from oracle.runner.inbox import Inbox
from oracle.worker.serve import framed


def test_messages_of_any_size_come_whole_however_the_stream_is_cut():
    chance, inbox, received = random.Random(0), Inbox(), []
    sizes = [chance.choice([0, 10, 65_500 + chance.randrange(60), 300_000]) for _ in range(60)]
    messages = [("answers", chance.randbytes(size)) for size in sizes]
    stream, (ours, theirs) = memoryview(b"".join(map(framed, messages))), os.pipe()
    os.set_blocking(ours, False)
    while stream:
        stream = stream[os.write(theirs, stream[: chance.choice([1, 7, 9, 4096, 16_000])]) :]
        for _ in range(3):
            received += inbox.read_from(ours)
    os.close(theirs)
    assert (received == messages, inbox.read_from(ours)) == (True, None)
    os.close(ours)
