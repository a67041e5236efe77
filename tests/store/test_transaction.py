import asyncio

import pytest

from wakeline_store.mongo.transaction import Transaction


def step(name, error=None):
    async def write(done):
        for _ in range(10):
            await asyncio.sleep(0)
        if error:
            raise error
        done.append(name)

    return write


async def test_a_read_comes_after_every_earlier_write():
    transaction = Transaction([])
    for number in range(30):
        await transaction.write(step(number))
    assert await transaction.session() == list(range(30))


async def test_a_read_ahead_of_the_writes_waits_only_for_the_one_under_way():
    transaction = Transaction([])
    for name in ("under way", "waiting"):
        await transaction.write(step(name))
    async with transaction.ahead_of_writes() as done:
        await step("read")(done)
    assert await transaction.session() == ["under way", "read", "waiting"]


async def test_no_read_follows_a_write_that_failed():
    transaction = Transaction([])
    await transaction.write(step("first", OSError()))
    with pytest.raises(OSError):
        async with transaction.ahead_of_writes():
            pytest.fail("The transaction has ended.")


async def test_no_write_follows_one_that_failed():
    done = []
    transaction = Transaction(done)
    for write in (step("first"), step("second", OSError()), step("third")):
        await transaction.write(write)
    with pytest.raises(OSError):
        await transaction.session()
    with pytest.raises(OSError):
        await transaction.write(step("fourth"))
    await transaction.abandon()
    assert done == ["first"]


async def test_abandoning_waits_for_the_write_under_way_and_drops_the_rest():
    done = []
    transaction = Transaction(done)
    for name in ("under way", "waiting"):
        await transaction.write(step(name))
    await transaction.abandon()
    assert done == ["under way"]
