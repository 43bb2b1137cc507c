"""Images, signals and notes on their official splits, as whole commands from a cold cache."""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from speed import command

import prognos


def scored(label: str, y: pd.Series, risks: np.ndarray) -> None:
    auc = roc_auc_score(y, risks if risks.shape[1] > 2 else risks[:, 1], multi_class="ovr")
    right = accuracy_score(y, np.unique(y)[risks.argmax(axis=1)])
    print(f"  {label}: AUC {auc:.4f}, accuracy {right:.3f}, log loss {log_loss(y, risks):.4f}")


def study(scratch: Path, train: pd.DataFrame, test: pd.DataFrame, *options: object) -> None:
    run, table = scratch / "run", scratch / "train.csv"
    train.to_csv(table, index=False)
    more = "--target", "y", "--out", run, "--overwrite", *options
    seconds, memory = command("-m", "prognos", "fit", table, *more)
    summary = json.loads((run / "summary.json").read_text())
    print(f"  {seconds:.0f} s, {memory:.2f} GB; estimate", *next(iter(summary["estimate"].items())))
    for row in summary["leaderboard"]:
        print("   ", *(row.get(key) for key in ("name", "setting", "weight", "seconds", "scores")))
    predicted = prognos.load(run).predict(test)
    scored("test", test.y, predicted[[f"p_{each}" for each in np.unique(test.y)]].to_numpy())


def pictures(path: Path, scratch: Path, *splits: str) -> pd.DataFrame:
    stored, rows = np.load(path), []
    for split in splits:
        each = zip(stored[f"{split}_images"], stored[f"{split}_labels"][:, 0], strict=True)
        for number, (pixels, label) in enumerate(each):
            Image.fromarray(pixels).save(file := scratch / f"{split}{number}.png")
            rows.append((str(file), label))
    return pd.DataFrame(rows, columns=["scan", "y"])


def medmnist(path: Path, scratch: Path, options: list[str]) -> None:
    """The official validation images are trained on, since the study validates by itself."""
    train, test = pictures(path, scratch, "train", "val"), pictures(path, scratch, "test")
    study(scratch, train, test, "--images", "scan", *options)


def ecg(path: Path, scratch: Path, options: list[str]) -> None:
    beats = pd.read_csv(path).rename(columns={"label": "y"})
    train, samples = beats.pop("split").str.lower() == "train", beats.columns.drop("y")
    study(
        scratch, beats[train], beats[~train], "--signals", f"{samples[0]}:{samples[-1]}", *options
    )


def abstracts(path: Path, scratch: Path, options: list[str]) -> None:
    """A third of the distinct texts is held out."""
    table = pd.read_csv(path)[["medical_abstract", "condition_name"]].set_axis(
        ["note", "y"], axis=1
    )
    texts = pd.factorize(table.note)[0]
    train, test = table[texts % 3 > 0], table[texts % 3 == 0]
    study(scratch, train, test, "--text", "note", *options)
    grid = {
        "tfidfvectorizer__ngram_range": [(1, 1), (1, 2)],
        "tfidfvectorizer__min_df": [2, 5],
        "logisticregression__C": [1, 3, 10, 30],
    }
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(max_iter=500))
    tuned = GridSearchCV(peer, grid, scoring="neg_log_loss", cv=GroupKFold(3), n_jobs=2)
    tuned.fit(train.note, train.y, groups=texts[texts % 3 > 0])
    scored("tuned TF-IDF", test.y, tuned.predict_proba(test.note))


STUDIES = {
    "breast": (medmnist, "breastmnist.npz"),
    "pneumonia": (medmnist, "pneumoniamnist.npz"),
    "retina": (medmnist, "retinamnist.npz"),
    "ecg": (ecg, "ecg200.csv.gz"),
    "abstracts": (abstracts, "medical_abstracts.csv.gz"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to prognos fit.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("studies", nargs="+", choices=STUDIES)
    args, options = parser.parse_known_args()
    for name in args.studies:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["PROGNOS_HOME"] = scratch
            work, file = STUDIES[name]
            work(args.folder / file, Path(scratch), options)


if __name__ == "__main__":
    main()
