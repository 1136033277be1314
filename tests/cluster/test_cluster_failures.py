"""Nothing hangs, no worker stays busy, and the fit either goes on or says why not."""

import os
import socket
import ssl
import threading
import time
from types import SimpleNamespace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Security
from loopback import PATIENCE, assert_same, spread
from sklearn.base import clone

import bosky.dask
from bosky import BoskyClassifier, BoskyRanker, BoskyRegressor, DecisionTreeRegressor
from bosky.dask.links import PeerLost
from bosky.dask.meeting import Meeting

pytestmark = pytest.mark.process

X = np.random.default_rng(0).normal(size=(3000, 4))
Y = X[:, 0] * X[:, 1] + X[:, 2]
ROWS = da.from_array(X, 500)


def assert_workers_are_free(client):
    def count_fits(dask_worker):
        from bosky.dask.session import _MAILBOXES

        return len(_MAILBOXES) + len(dask_worker.active_threads)

    deadline = time.monotonic() + PATIENCE
    while any(client.run(count_fits).values()) or any(client.processing().values()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def kill(client):
    """A callback that kills a worker of this cluster. Its nanny then starts another."""
    pids = client.run(os.getpid)
    victim = min(pids)
    yield lambda round: os.kill(pids[victim], 9) if round.number == 20 else None
    while victim in (workers := client.nthreads()) or len(workers) < len(pids):
        time.sleep(0.05)


def test_a_lost_worker_changes_nothing(client, kill, monkeypatch):
    monkeypatch.setattr("bosky.dask.remote.CHECKPOINT_SHARE", 1e6)
    monkeypatch.setattr("bosky.dask.remote.STRIDE_SECONDS", 0)  # A round at a time.
    estimator, seen = BoskyRegressor(30, subsample=0.5, early_stopping_rounds=100), []
    expected = clone(estimator).fit(X, Y, eval_set=(X[:900], Y[:900]))
    estimator.set_params(callbacks=[kill, lambda round: seen.append(round.number)])
    rows = spread(client, X, [1000, 2000])
    bosky.dask.fit(estimator, rows, Y, eval_set=(ROWS[:900], Y[:900]), client=client)
    assert_same(estimator, expected)
    assert seen == list(range(1, 31))
    assert estimator.cluster_["restarts"] >= 1
    # At 14 round trips a tree, the rounds before the checkpoint were not grown again.
    assert estimator.cluster_["round_trips"] < 14 * 20
    assert_workers_are_free(client)


def test_lost_data_is_an_error(client, kill):
    futures = [client.scatter(X + i, [one]) for i, one in enumerate(sorted(client.nthreads()))]
    rows = da.concatenate([da.from_delayed(one, X.shape, float) for one in futures])
    with pytest.raises(RuntimeError, match="gone from the cluster"):
        bosky.dask.fit(BoskyRegressor(10**6, callbacks=[kill]), rows, np.tile(Y, 3), client=client)
    assert_workers_are_free(client)


def test_an_interrupt_frees_the_workers_and_keeps_the_model(client):
    def interrupt(round):
        if round.number == 20:
            raise KeyboardInterrupt

    estimator = BoskyRegressor(2).fit(X, Y).set_params(n_estimators=10**6, callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        bosky.dask.fit(estimator, ROWS, Y, client=client)
    assert estimator.n_estimators_ == 2
    assert_workers_are_free(client)


def test_workers_leave_with_their_client(client):
    other = Client(client.cluster, set_as_default=False)
    with pytest.raises(RuntimeError, match="client is closed"):
        estimator = BoskyRegressor(10**6, callbacks=[lambda _: other.close()])
        bosky.dask.fit(estimator, ROWS, Y, client=other)
    assert_workers_are_free(client)


def test_more_fits_at_once_than_threads(client):
    fits = [BoskyRegressor(5, max_depth=depth) for depth in (1, 2, 3)]
    rows = spread(client, X, [1000, 2000])
    threads = [
        threading.Thread(target=bosky.dask.fit, args=(one, rows, Y), kwargs={"client": client})
        for one in fits
    ]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    for one in fits:
        assert_same(one, clone(one).fit(X, Y))


def test_without_a_client_a_local_cluster_serves():
    assert_same(bosky.dask.fit(BoskyRegressor(3), ROWS, Y), BoskyRegressor(3).fit(X, Y))


FRAME = dd.from_pandas(pd.DataFrame(X), 2)


@pytest.mark.parametrize(
    ("estimator", "arguments", "error", "message"),
    [
        (BoskyRegressor(tree_method="exact"), {}, ValueError, "tree_method='exact' cannot be"),
        (BoskyRegressor(tree_method="approx", proposal="local"), {}, ValueError, "'local' cannot"),
        (BoskyRegressor(objective="survival:cox"), {}, ValueError, "cox' cannot be distributed"),
        (BoskyClassifier(multi_strategy="multi_output_tree"), {}, ValueError, "tree' cannot be"),
        (BoskyRegressor(folds=3), {}, ValueError, "folds cannot be distributed"),
        (BoskyRegressor(), {"groups": Y}, ValueError, "groups cannot be distributed"),
        (BoskyRegressor(effort=2), {}, ValueError, "effort must be None"),
        (BoskyRegressor(), {"y": "price"}, TypeError, "for each row, but is 'price'"),
        (DecisionTreeRegressor(), {}, TypeError, "DecisionTreeRegressor cannot be distributed"),
        (BoskyRegressor(), {"qid": Y}, TypeError, "no parameter 'qid'"),
        (BoskyRanker(), {}, ValueError, "needs qid"),
        (BoskyRegressor(), {"X": X}, TypeError, "must be a Dask frame"),
        (BoskyRegressor(), {"X": ROWS[:0], "y": Y[:0]}, ValueError, "no rows"),
        (BoskyRegressor(), {"y": Y[1:]}, ValueError, "3,000 rows, but y has 2,999"),
        (BoskyRegressor(), {"y": np.append(Y[1:], np.nan)}, ValueError, "y contains NaN"),
        (BoskyRegressor(), {"sample_weight": 0 * Y}, ValueError, "weight above zero"),
        (BoskyRegressor(), {"sample_weight": Y}, ValueError, "must not be negative"),
        (BoskyRegressor(max_depth=-1), {}, ValueError, "max_depth"),
        (BoskyRegressor(), {"X": ROWS.map_blocks(lambda x: x[:, 9], meta=X)}, IndexError, "9"),
        (
            BoskyRegressor(),
            {"X": FRAME, "y": FRAME[0].map_partitions(lambda y: y[::-1])},
            ValueError,
            "in another order",
        ),
        (
            BoskyClassifier(),
            {"y": Y > 0, "eval_set": [(ROWS, Y > 0), (ROWS, (Y > 2) * 2)]},
            ValueError,
            r"eval_set\[1\] has labels that training did not",
        ),
    ],
)
def test_mistakes_are_named(client, estimator, arguments, error, message):
    with pytest.raises(error, match=message):
        bosky.dask.fit(estimator, **{"X": ROWS, "y": Y} | arguments, client=client)
    assert_workers_are_free(client)


def test_penalties_that_forbid_every_split_are_reported(client):
    with pytest.warns(UserWarning, match="No tree has a split.* weight is 1e-08"):
        bosky.dask.fit(BoskyRegressor(1, min_child_weight=1), ROWS, Y, Y * 0 + 1e-8, client=client)


@pytest.fixture
def patient_meetings(monkeypatch):
    for name in "CONNECT_SECONDS", "GREETING_SECONDS":
        monkeypatch.setattr(f"bosky.dask.meeting.{name}", PATIENCE)


def meet(n_workers, security, before=lambda address: None):
    """Threads that stand for workers. Each adds its rank, and lists it."""
    worker = SimpleNamespace(security=security, address="inproc://127.0.0.1/1/1")
    worker.listen_address, results = worker.address, {}
    meetings = [Meeting(worker, lambda: None) for _ in range(n_workers)]
    addresses = [meeting.address for meeting in meetings]

    def work(rank):
        with meetings[rank] as meeting:
            links, sums = meeting.join(rank, addresses, b"secret"), np.full(300_000, rank)
            links.add(sums)
            results[rank] = set(sums.tolist()), links.combine([rank], list.__add__)
            if rank != n_workers - 1:
                with pytest.raises(PeerLost):
                    links.add(sums)

    threads = [threading.Thread(target=work, args=(rank,)) for rank in range(n_workers)]
    threads[0].start()
    before(addresses[0])
    for thread in threads[1:]:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {rank: ({sum(range(n_workers))}, [*range(n_workers)]) for rank in results}
    assert len(results) == n_workers


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("n_workers", [2, 7, 12])
def test_all_get_the_sum_and_all_hear_of_one_that_leaves(n_workers, patient_meetings):
    meet(n_workers, Security())


def test_only_workers_with_the_certificate_and_the_secret_are_admitted(client, patient_meetings):
    def is_turned_away(address, context, secret):
        with socket.create_connection(address, PATIENCE) as plain:
            try:
                with context.wrap_socket(plain) if context else plain as connection:
                    connection.sendall(secret + (1).to_bytes(4))
                    return not context or connection.recv(1) == b""
            except (ssl.SSLError, ConnectionError):
                return True

    def knock(address):
        anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
        certified = client.security.get_connection_args("worker")["ssl_context"]
        for context, secret in (None, b"secret"), (anonymous, b"secret"), (certified, b"public"):
            assert is_turned_away(address, context, secret)

    meet(2, client.security, knock)  # Had one been admitted, it would have taken rank 1's place.
