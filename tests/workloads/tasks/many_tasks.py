"""4,000 tasks wait, three in one function for each one in another. Prints how long that took."""

import asyncio
import random
import time


async def common(finished):
    await finished.wait()


async def rare(finished):
    await finished.wait()


async def main():
    finished = asyncio.Event()
    functions = [common, common, common, rare] * 1000
    random.shuffle(functions)
    tasks = [asyncio.ensure_future(function(finished)) for function in functions]
    for _ in range(20):
        await asyncio.sleep(0.15)
    finished.set()
    await asyncio.gather(*tasks)


start = time.monotonic()
asyncio.run(main())
print(time.monotonic() - start)
