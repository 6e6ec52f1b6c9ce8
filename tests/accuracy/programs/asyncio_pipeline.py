"""asyncio: tasks that feed each other through a queue or a socket pair, and cancelled tasks."""

import asyncio
import json
import socket

import timers


async def produce(queue):
    for number in range(500):
        await queue.put(json.dumps({"number": number, "copies": [number] * 5}))


async def consume(queue):
    return sum([json.loads(await queue.get())["number"] for _ in range(500)])


async def pass_through_queues():
    queues = [asyncio.Queue(8) for _ in range(4)]
    await asyncio.gather(*map(produce, queues), *map(consume, queues))


async def pass_through_sockets():
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    reader, far_writer = await asyncio.open_connection(sock=far)
    for number in range(500):
        writer.write(json.dumps(list(range(number % 100))).encode() + b"\n")
        await writer.drain()
        json.loads(await reader.readline())
    writer.close()
    far_writer.close()


async def wait_for_ever():
    try:
        await asyncio.Event().wait()
    finally:
        sorted(range(200), key=str)


async def supervise():
    await wait_for_ever()


async def cancel_tasks():
    tasks = [asyncio.create_task(supervise()) for _ in range(500)]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def queues():
    asyncio.run(pass_through_queues())


def streams():
    asyncio.run(pass_through_sockets())


def cancellation():
    asyncio.run(cancel_tasks())


timers.run(queues, streams, cancellation)
