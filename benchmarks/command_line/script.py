"""What a user of pandas and XGBoost writes in place of `bosky train` and `bosky predict`.

Usage: script.py train|predict DATA MODEL THREADS [OUT]
"""

import sys

import pandas as pd
import xgboost as xgb

if __name__ == "__main__":
    command, data, model, threads, *rest = sys.argv[1:]
    X = pd.read_csv(data)
    y = X.pop("target")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    classifier = xgb.XGBClassifier(enable_categorical=True, n_jobs=int(threads))
    if command == "train":
        classifier.set_params(n_estimators=100, learning_rate=0.1, max_depth=6, max_bin=256)
        classifier.fit(X, y).save_model(model)
    else:
        classifier.load_model(model)
        shares = classifier.predict_proba(X)
        results = pd.DataFrame(shares).add_prefix("probability_")
        results.insert(0, "prediction", shares.argmax(axis=1))
        results.to_csv(rest[0], index=False)
