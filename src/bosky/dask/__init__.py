"""Training and prediction on a Dask cluster."""

from importlib.util import find_spec

if not (find_spec("distributed") and find_spec("pandas")):
    raise ImportError("bosky.dask needs Dask: pip install 'bosky[dask]'")

from bosky.dask.fitting import fit
from bosky.dask.predicting import predict

__all__ = ["fit", "predict"]
