"""How rows are shared among threads."""

import pytest

from astrosheep._blocks import block_slices, even_block_rows


@pytest.mark.parametrize(
    ("rows", "threads", "count"),
    [(0, 2, 0), (1, 2, 1), (20_000, 2, 1), (50_000, 2, 2), (100_000, 2, 4), (100_000, 1, 3)],
)
def test_each_thread_gets_as_many_blocks(rows, threads, count):
    assert len(block_slices(rows, even_block_rows(rows, 40_000, threads))) == count


def test_no_block_is_too_large_or_a_power_of_two():
    sizes = {even_block_rows(rows, 40_000, 2) for rows in range(1000, 300_000, 32)}
    assert max(sizes) == 40_000
    assert not sizes & {2**n for n in range(10, 16)}
