"""`bosky demo`: the life of a model, on a table that scikit-learn ships."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import train_test_split

from bosky.estimators.booster.boosters import BoskyClassifier
from bosky.model.file import load


def run_demo(out: Path | None) -> None:
    """Train, score, save and reload. Without `out`, the file is gone afterwards."""
    table = load_breast_cancer()
    labels = table.target_names[table.target]
    X_train, X_test, y_train, y_test = train_test_split(
        table.data, labels, stratify=labels, random_state=0
    )
    print("Wisconsin breast cancer table: is a tumour benign or malignant?")
    print(f"Training on {len(X_train)} rows of {X_train.shape[1]} columns.", flush=True)

    start = perf_counter()
    classifier = BoskyClassifier(random_state=0).fit(X_train, y_train)
    print(f"Done in {perf_counter() - start:.2f} s (the first run ever also compiles).")

    baseline = DummyClassifier().fit(X_train, y_train)
    print(f"\n{f'On {len(X_test)} held-out rows':<24}{'accuracy':>10}{'log loss':>10}")
    for name, fitted in [("bosky", classifier), ("class shares alone", baseline)]:
        accuracy = accuracy_score(y_test, fitted.predict(X_test))
        loss = log_loss(y_test, fitted.predict_proba(X_test))
        print(f"{name:<24}{accuracy:>10.3f}{loss:>10.3f}")

    with TemporaryDirectory() as folder:
        path = out or Path(folder, "demo.bosky")
        classifier.model_.save(path)
        print(f"\nSaved {path.stat().st_size:,} bytes to {out or 'a temporary file'}.")
        reloaded = load(path)
    if not np.array_equal(reloaded.predict_proba(X_test), classifier.predict_proba(X_test)):
        raise RuntimeError("the reloaded model predicts differently")
    print("Reloaded it: the predictions are identical.")
