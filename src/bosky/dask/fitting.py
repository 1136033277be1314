"""`bosky.dask.fit`."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any, TypeVar

from distributed import Client, LocalCluster, get_client

from bosky.dask.bagging import fit_bagged
from bosky.dask.boosting import fit_booster
from bosky.data.schema import list_some
from bosky.data.streams.part import FOR_VALIDATION, Part
from bosky.estimators.booster.base import BoosterEstimator
from bosky.estimators.classical.bagged import BaggedEstimator
from bosky.estimators.eval_sets import list_eval_sets

Estimator = TypeVar("Estimator")


def fit(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    client: Client | None = None,
    **arguments: Any,
) -> Estimator:
    """Fit the estimator to a Dask frame or array, and return it. A failure keeps an earlier model.

    Args:
        estimator: A `Bosky*` booster, a forest or a bagging ensemble.
        client: None means the current one, or else a `LocalCluster` that lasts for this call.
        arguments: The others that the estimator's own `fit` takes. Those with a value for each row
            may be Dask collections, however they are partitioned.
    """
    kind = type(estimator).__name__
    if not isinstance(estimator, BoosterEstimator | BaggedEstimator):
        raise TypeError(
            f"{kind} cannot be distributed. bosky.dask.fit takes BoskyClassifier, BoskyRegressor, "
            "BoskyRanker, and bosky's forests and bagging."
        )
    if unknown := sorted(arguments.keys() - inspect.signature(estimator.fit).parameters.keys()):
        raise TypeError(f"{kind}.fit has no parameter {list_some(unknown)}.")
    if arguments.get("groups") is not None:
        raise ValueError(
            "groups cannot be distributed. Hold the groups out in an eval_set instead."
        )
    training = Part(X, y, sample_weight, arguments.get("base_margin"), arguments.get("qid"))
    validation = list_eval_sets(*map(arguments.get, ["eval_set", *FOR_VALIDATION.values()]))
    for i, part in enumerate(validation):
        if (part.qid is None) != (training.qid is None):
            raise ValueError(f"A ranker needs both qid and eval_qid[{i}].")
    with _connect(client) as client:
        if isinstance(estimator, BaggedEstimator):
            fit_bagged(client, estimator, training)
        else:
            fit_booster(client, estimator, training, validation, arguments.get("init_model"))
    return estimator


@contextlib.contextmanager
def _connect(client: Client | None) -> Iterator[Client]:
    if client is None:
        with contextlib.suppress(ValueError):
            client = get_client()
    if client is None:
        # Kernels release the GIL, so threads serve as well as processes, and start at once.
        options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(processes=False, **options) as cluster,
            Client(cluster, set_as_default=False) as own,
        ):
            yield own
    elif not isinstance(client, Client) or client.asynchronous:
        raise TypeError(
            f"client must be a distributed.Client that is not asynchronous: {client!r}."
        )
    else:
        yield client
