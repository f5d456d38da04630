import asyncio
import threading

import pytest

from wakeful.engine.threads import Threads


def test_calls_that_block_do_not_wait_for_each_other():
    together = threading.Barrier(50, timeout=30)

    async def main():
        threads = Threads("test")
        arrivals = await asyncio.gather(*(threads.call(together.wait) for _ in range(50)))
        threads.close()
        return arrivals

    assert sorted(asyncio.run(main())) == list(range(50))


def test_single_thread_keeps_order_skips_the_cancelled_and_passes_errors_on():
    done, gate = [], threading.Event()

    async def main():
        thread = Threads("test", single=True)
        thread.call(gate.wait)
        calls = [thread.call(done.append, number) for number in range(4)]
        calls[1].cancel()
        gate.set()
        with pytest.raises(RuntimeError, match="StopIteration"):
            await thread.call(next, iter(()))
        thread.close()

    asyncio.run(main())
    assert done == [0, 2, 3]
