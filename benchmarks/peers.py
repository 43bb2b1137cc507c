"""Fit one peer on one split and print its result: peers.py PEER FOLDER TABLE SPLIT SECONDS.

Each peer has dependencies of its own, so `accuracy.py` runs this file with that peer's Python.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from tables import Split, TimedSplit, split

Predictor = Callable[[], np.ndarray]
COUNTS: dict[str, int] = {}
"""What a peer says of its own search."""


def features(data: Split) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Predictors under plain names, since some peers refuse brackets and commas."""
    kept = [c for c in data.train if c not in data.roles.values()]
    plain = [f"c{i}" for i in range(len(kept))]
    return data.train[kept].set_axis(plain, axis=1), data.test[kept].set_axis(plain, axis=1)


def autogluon(data: Split, seconds: int, scratch: Path) -> Predictor:
    from autogluon.tabular import TabularPredictor

    train, test = features(data)
    train = train.assign(outcome=data.outcome(data.train))
    quantity = data.task == "regression"
    build, fit = {}, {}
    if data.group:
        train["patient"], test["patient"] = data.train[data.group], data.test[data.group]
        build = {"learner_kwargs": {"ignored_columns": ["patient"]}}
        fit = {"validation_structure": {"group_on": "patient"}}
    predictor = TabularPredictor(
        label="outcome",
        problem_type=data.task,
        eval_metric="root_mean_squared_error" if quantity else "log_loss",
        path=str(scratch),
        verbosity=0,
        **build,
    ).fit(train, presets="best_quality_v150", time_limit=seconds, num_cpus=2, **fit)
    return lambda: (predictor.predict if quantity else predictor.predict_proba)(test).to_numpy()


def h2o(data: Split, seconds: int, scratch: Path) -> Predictor:
    import h2o
    from h2o.automl import H2OAutoML

    h2o.init(ip="127.0.0.1", bind_to_localhost=True, nthreads=2, max_mem_size="8G", telemetry=False)
    h2o.no_progress()
    train, test = features(data)
    quantity = data.task == "regression"
    kinds = {c: "numeric" if train[c].dtype.kind in "biuf" else "enum" for c in train}
    kinds["outcome"] = "numeric" if quantity else "enum"

    def frame(rows: pd.DataFrame) -> h2o.H2OFrame:
        path = scratch / "upload.csv"
        rows.to_csv(path, index=False)
        types = [kinds[c] for c in rows]
        return h2o.upload_file(str(path), header=1, sep=",", col_types=types, na_strings=[""])

    automl = H2OAutoML(
        max_runtime_secs=seconds, sort_metric="rmse" if quantity else "logloss", seed=0
    )
    automl.train(y="outcome", training_frame=frame(train.assign(outcome=data.outcome(data.train))))
    wanted = "predict" if quantity else [f"p{k}" for k in range(len(data.classes))]
    return lambda: automl.predict(frame(test)).as_data_frame()[wanted].to_numpy()


def tpot(data: Split, seconds: int, scratch: Path) -> Predictor:
    from tpot import TPOTClassifier, TPOTRegressor

    coded = pd.get_dummies(pd.concat(features(data)), dtype=float).to_numpy()
    train, test = np.split(coded, [len(data.train)])
    quantity = data.task == "regression"
    model = (TPOTRegressor if quantity else TPOTClassifier)(
        scorers=["neg_root_mean_squared_error" if quantity else "neg_log_loss"],
        max_time_mins=seconds / 60,
        max_eval_time_mins=seconds / 240,
        cv=5,
        n_jobs=2,
        random_state=0,
    )
    model.fit(train, data.outcome(data.train))
    COUNTS["pipelines"] = int(model.evaluated_individuals[model.objective_names[0]].count())
    return lambda: model.predict(test) if quantity else model.predict_proba(test)


def ridge(data: Split, seconds: int, scratch: Path) -> Predictor:
    """Mean imputation, scaling and a ridge penalty chosen by cross-validation."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    coded = pd.get_dummies(pd.concat(features(data)), dtype=float).to_numpy()
    train, test = np.split(coded, [len(data.train)])
    quantity = data.task == "regression"
    if quantity:
        learner = RidgeCV(alphas=np.logspace(-2, 6, 17))
    else:
        learner = LogisticRegressionCV(
            Cs=np.logspace(-4, 1, 8), scoring="neg_log_loss", max_iter=300
        )
    model = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), learner)
    model.fit(train, data.outcome(data.train))
    return lambda: model.predict(test) if quantity else model.predict_proba(test)


def standardised(data: Split) -> list[np.ndarray]:
    """Training and test predictors: categories as 0/1 columns, gaps at the median, unit spread."""
    coded = pd.get_dummies(pd.concat(features(data)), dtype=float)
    fitted = coded.iloc[: len(data.train)]
    scaled = (coded.fillna(fitted.median()) - fitted.mean()) / fitted.std()
    return np.split(scaled.loc[:, fitted.std() > 0].to_numpy(), [len(fitted)])


def scikit_survival(model: object, data: TimedSplit) -> Predictor:
    from sksurv.util import Surv

    train, test = standardised(data)
    model.fit(train, Surv.from_arrays(data.train.event > 0, data.train.time))

    def predict() -> np.ndarray:
        horizons = data.horizons
        return 1 - np.transpose([f(horizons) for f in model.predict_survival_function(test)])[None]

    return predict


def cox(data: TimedSplit, seconds: int, scratch: Path) -> Predictor:
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    narrow(data)
    return scikit_survival(CoxPHSurvivalAnalysis(alpha=1.0), data)


def survival_forest(data: TimedSplit, seconds: int, scratch: Path) -> Predictor:
    from sksurv.ensemble import RandomSurvivalForest

    forest = RandomSurvivalForest(200, min_samples_leaf=15, n_jobs=2, random_state=0)
    return scikit_survival(forest, data)


def survivalboost(data: TimedSplit, seconds: int, scratch: Path) -> Predictor:
    from hazardous import SurvivalBoost

    narrow(data)
    train, test = standardised(data)
    outcome = data.train[["event", "time"]].rename(columns={"time": "duration"})
    model = SurvivalBoost(show_progressbar=False, random_state=0).fit(train, outcome)
    return lambda: model.predict_cumulative_incidence(test, data.horizons)[:, 1:].transpose(1, 2, 0)


def narrow(data: Split) -> None:
    if data.train.shape[1] > 500:
        raise SystemExit("not run on over 500 columns")


PEERS = {
    peer.__name__.replace("_", "-"): peer
    for peer in (autogluon, h2o, tpot, ridge, cox, survival_forest, survivalboost)
}

if __name__ == "__main__":
    peer, folder, table, seed, seconds = sys.argv[1:]
    data = split(Path(folder), table, int(seed))
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        predict = PEERS[peer](data, int(seconds), Path(scratch))
        took = time.perf_counter() - started
        print("RESULT", json.dumps({"fit_s": took, "loss": data.loss(predict()), **COUNTS}))
