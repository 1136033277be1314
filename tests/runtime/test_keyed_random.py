from typing import NamedTuple

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from bosky.runtime.compiler import task
from bosky.runtime.random import derive, uniform
from bosky.runtime.team import Call


class Draws(NamedTuple):
    key: int
    keys: np.ndarray
    numbers: np.ndarray


@task
def _draw(first, worker, draws):
    for i in range(len(draws.keys)):
        draws.keys[i] = derive(draws.key, first + i)
        draws.numbers[i] = uniform(draws.key, first + i)


def draw(key, count, first=0):
    draws = Draws(key, np.zeros(count, np.int64), np.zeros(count))
    Call(_draw, draws)(first)
    return draws


def split_mix_64(state):
    while True:
        bits = state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


@given(key=st.integers(-(2**63), 2**63 - 1), first=st.integers(0, 1000))
@example(key=-(2**63), first=0)
@example(key=2**63 - 1, first=0)
def test_a_counter_jumps_to_its_place_in_the_split_mix_64_stream(key, first):
    stream = split_mix_64(key)
    expected = [next(stream) for _ in range(first + 20)][first:]
    draws = draw(key, 20, first)
    assert draws.keys.view(np.uint64).tolist() == expected
    assert draws.numbers.tolist() == [bits % 2**53 / 2**53 for bits in expected]


def test_counters_do_not_wrap_at_32_bits():
    assert not set(draw(7, 100).keys) & set(draw(7, 100, first=2**32).keys)


def test_neighbouring_keys_give_uniform_and_unrelated_numbers():
    first, second = draw(0, 20_000).numbers, draw(1, 20_000).numbers
    assert stats.kstest(first, "uniform").pvalue > 0.001
    assert stats.pearsonr(first, second).pvalue > 0.001
    assert stats.pearsonr(first[1:], first[:-1]).pvalue > 0.001
