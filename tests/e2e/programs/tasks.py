"""Parks asyncio tasks in known places, and then keeps the loop's thread busy. Ends with stdin."""
import asyncio
import os
import threading


async def doze():
    await asyncio.sleep(10**6)


async def queue_up(lock):
    async with lock:
        pass


async def crunch():
    os.write(1, b"parked\n")
    while True:
        pass


async def main():
    lock = asyncio.Lock()
    await lock.acquire()
    tasks = [*(asyncio.create_task(doze()) for _ in range(5)),
             *(asyncio.create_task(queue_up(lock)) for _ in range(3))]
    await asyncio.sleep(0)
    await crunch()
    return tasks


threading.Thread(target=lambda: os._exit(len(os.read(0, 1))), daemon=True).start()
asyncio.run(main())
