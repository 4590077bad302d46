"""A batch at one table, for the tests of the referee."""

from arena.engine.batches import Batch, Seating


def at_one_table(variant, players, seed, deals, one_by_one=False, rotation=0, **options):
    seating = Seating(range(len(players)), seed, rotation, list(deals))
    return Batch(variant, players, [seating], one_by_one=one_by_one, **options)
