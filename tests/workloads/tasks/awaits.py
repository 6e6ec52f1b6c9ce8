"""An event loop that waits for one task, then for four at once, then briefly at two lines."""

import asyncio


async def fetch(seconds):
    await asyncio.sleep(seconds)  # line: fetch


async def rows():
    await fetch(0.2)  # line: in generator
    yield 1


async def consume(queue):
    await queue.get()  # line: consume


async def together():
    queue = asyncio.Queue()
    consumers = [asyncio.ensure_future(consume(queue)) for _ in range(3)]
    await asyncio.sleep(0.4)  # line: produce
    for consumer in consumers:
        queue.put_nowait(None)
        await consumer


async def main():
    await fetch(0.3)  # line: alone
    async for _ in rows():  # line: iterate
        pass
    await together()
    for _ in range(20):
        await asyncio.sleep(0.001)  # line: brief
        await asyncio.sleep(0.02)  # line: long


asyncio.run(main())  # line: run
