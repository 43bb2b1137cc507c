"""Each step and learner, from its description, as the code for its nearest in other libraries."""

import re
from dataclasses import dataclass, field
from typing import Any

from prognos.errors import InputError

Part = dict[str, Any]
HOMES = {
    "lightgbm": "LGBMClassifier LGBMRegressor",
    "sklearn.calibration": "CalibratedClassifierCV",
    "sklearn.cluster": "KMeans",
    "sklearn.compose": "TransformedTargetRegressor make_column_transformer",
    "sklearn.decomposition": "PCA FastICA",
    "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "sklearn.ensemble": "AdaBoostClassifier ExtraTreesClassifier ExtraTreesRegressor "
    "StackingClassifier StackingRegressor",
    "sklearn.feature_selection": "SelectKBest f_classif f_regression",
    "sklearn.gaussian_process": "GaussianProcessClassifier GaussianProcessRegressor kernels",
    "sklearn.impute": "KNNImputer SimpleImputer",
    "sklearn.kernel_approximation": "RBFSampler",
    "sklearn.linear_model": "ElasticNetCV LogisticRegression RidgeCV SGDClassifier",
    "sklearn.model_selection": "GridSearchCV GroupKFold KFold StratifiedGroupKFold "
    "StratifiedKFold cross_val_score",
    "sklearn.naive_bayes": "GaussianNB",
    "sklearn.neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "sklearn.neural_network": "MLPClassifier MLPRegressor",
    "sklearn.pipeline": "make_pipeline make_union",
    "sklearn.preprocessing": "FunctionTransformer Normalizer OneHotEncoder PowerTransformer "
    "QuantileTransformer SplineTransformer StandardScaler",
    "sklearn.svm": "SVC SVR",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
    "sksurv.ensemble": "GradientBoostingSurvivalAnalysis RandomSurvivalForest",
    "sksurv.linear_model": "CoxPHSurvivalAnalysis",
    "sksurv.util": "Surv",
}
STEPS = {
    "Impute": 'SimpleImputer(strategy="median", add_indicator=True)',
    "Construct": 'SimpleImputer(strategy="median", add_indicator=True)',
    "Complete": "make_pipeline(StandardScaler(), KNNImputer(add_indicator=True), "
    "PowerTransformer())",
    "Unskew": "make_pipeline(StandardScaler(), PowerTransformer())",
    "Logarithm": "FunctionTransformer(np.arcsinh)",
    "Rank": "QuantileTransformer(n_quantiles=20)",
    "Standardise": "StandardScaler()",
    "Normalise": "Normalizer()",
    "Whiten": "PCA(0.999, whiten=True)",
    "Screen": "SelectKBest({test}, k={keep})",
    "Pick": "SelectKBest({test}, k={keep})",
    "Bend": 'make_union("passthrough", SplineTransformer({pieces} + 1, degree=1))',
    "PCA": "PCA({components}, whiten={whiten})",
    "ICA": "FastICA({components}, random_state=0)",
    "Clusters": 'make_union("passthrough", KMeans({count}, random_state=0))',
    "Fourier": "RBFSampler(gamma={gamma:.3g}, n_components={features}, random_state=0)",
}
UNSAID = ("From", "Encode", "Reweight")
"""The script encodes categories by itself, and nothing is like reweighting."""
ARITHMETIC = r"[\d{}()/ \u00d7\u2212²³⁴]+"
TUNED = 'GridSearchCV({}, {{"{}": {}}}, scoring="neg_log_loss")'
LINEAR = {
    "Ridge": (
        TUNED.format("LogisticRegression(max_iter=2000)", "C", "np.logspace(-4, 2, 7)"),
        "RidgeCV(np.logspace(-2, 6, 17))",
    ),
    "ElasticNet": (
        TUNED.format(
            'SGDClassifier("log_loss", penalty="elasticnet", l1_ratio=LASSO, random_state=0)',
            "alpha",
            "np.logspace(-3, 0, 7)",
        ),
        "ElasticNetCV(l1_ratio=LASSO)",
    ),
}
LEARNERS = {
    "Boosting": "LGBM{kind}(n_estimators={count}, num_leaves={leaves}, learning_rate={rate}, "
    "min_child_samples={leaf_rows}, reg_lambda={l2}, colsample_bytree={column_share}, "
    "subsample={row_share}, subsample_freq=1, extra_trees={random_cuts}, max_bin={bins}, "
    "verbosity=-1)",
    "Forest": "ExtraTrees{kind}(200, min_samples_leaf={leaf_rows}, max_features={column_share}, "
    "random_state=0)",
    "Network": "MLP{kind}(hidden_layer_sizes=[{units}] * {depth}, alpha={decay}, "
    "learning_rate_init={rate}, early_stopping=True, random_state=0)",
    "GaussianProcess": "GaussianProcess{kind}(1.0 * kernels.RBF(3.0) + kernels.WhiteKernel())",
    "AdaBoost": "AdaBoostClassifier(DecisionTreeClassifier(max_depth={depth}), "
    "n_estimators={count}, "
    "learning_rate={rate}, random_state=0)",
    "SmallTree": "DecisionTree{kind}(max_leaf_nodes={count}, min_samples_leaf=5, random_state=0)",
    "RuleList": "DecisionTree{kind}(max_leaf_nodes={count} + 1, min_samples_leaf=5, "
    "random_state=0)",
    "Neighbours": "KNeighbors{kind}({count})",
    "NaiveBayes": "GaussianNB(var_smoothing=0.05)",
}
TIMED = {
    "Boosting": "GradientBoostingSurvivalAnalysis(n_estimators={count}, learning_rate={rate}, "
    "max_leaf_nodes={leaves}, min_samples_leaf={leaf_rows}, random_state=0)",
    "HazardForest": "RandomSurvivalForest(100, min_samples_leaf={leaf_rows}, random_state=0)",
}


@dataclass
class Translator:
    classes: bool
    timed: bool
    names: tuple[str, ...]
    rows: int
    borrowed: dict[str, str] = field(default_factory=dict)
    """The modules of the user's own estimators, with their classes."""

    def pipeline(self, winner: Part, width: int) -> list[str]:
        """Learners whose scores were columns become the first layer of a stack."""
        steps, stacked = self._steps(winner["steps"], width)
        last = self._learner(winner["learner"], winner["setting"])
        if stacked and not self.timed:
            bases = ", ".join(f'("base{k}", {each})' for k, each in enumerate(stacked))
            last = f"Stacking{self._kind}([{bases}], {last}, passthrough=True)"
        return [*steps, last]

    def formulas(self, winner: Part) -> dict[str, str]:
        """Those of plain arithmetic, by their names."""
        found = {}
        for formula in (each for each in winner["formulas"] if re.fullmatch(ARITHMETIC, each)):
            code = formula.translate(str.maketrans({"\u00d7": "*", "\u2212": "-"}))
            code = re.sub("[²³⁴]", lambda power: f" ** {'²³⁴'.index(power[0]) + 2}", code)
            found[formula.format(*self.names)] = code.format(*(f"x[{n!r}]" for n in self.names))
        return found

    @property
    def _kind(self) -> str:
        return "Classifier" if self.classes else "Regressor"

    def _steps(self, steps: list[Part], width: int) -> tuple[list[str], list[str]]:
        found, stacked = list[str](), list[str]()
        for step in (each for each in steps if each["is"] not in UNSAID):
            width = min(width, step.get("keep", width), step.get("most", width))
            if step["is"] == "Stack":
                stacked.append(self._learner(step["learner"], ""))
            elif step["is"] == "Branches":
                branches = [self._steps(each, width) for each in step["branches"]]
                stacked += [each for _, own in branches for each in own]
                chains = {
                    f"make_pipeline({', '.join(own)})" if own else '"passthrough"'
                    for own, _ in branches
                }
                found += [f"make_union({', '.join(sorted(chains))})"] * (len(chains) > 1)
            elif step["is"] != "Screen" or not self.timed:
                more = {
                    "test": "f_classif" if self.classes else "f_regression",
                    "components": min(width, self.rows // 5),
                    "whiten": step.get("whitening", 0) > 0.5,
                    "gamma": step.get("sharpness", 0) / (2 * width),
                }
                found.append(self._filled(STEPS, step, more))
        return found, stacked

    def _learner(self, part: Part, setting: str) -> str:
        counts = re.findall(r"\d+", setting)
        more = {"kind": self._kind, "count": counts[0] if counts else part.get("rounds", 8)}
        name = part["is"].replace("HazardBoosting", "Boosting")
        if name != part["is"]:  # It has several rows for each patient.
            part = part | {"leaf_rows": max(part["leaf_rows"] // 4, 3)}
        if self.timed:
            plain = name not in TIMED and "loan" not in part
            return (
                "CoxPHSurvivalAnalysis(alpha=10)"
                if plain
                else self._filled(TIMED, part | {"is": name}, more)
            )
        if name in LINEAR:
            return LINEAR[name][not self.classes].replace("LASSO", str(part.get("lasso")))
        if name == "Discriminant":
            kind = "Quadratic" if part["quadratic"] else "Linear"
            return (
                f'{kind}DiscriminantAnalysis(solver="eigen", '
                f"shrinkage={setting.split()[-1] if setting else 0.2})"
            )
        if name == "SupportVectors":
            kernel = 'kernel="linear", C=0.1' if part["kernel"] == "linear" else 'kernel="rbf"'
            code = f"CalibratedClassifierCV(SVC({kernel}))" if self.classes else f"SVR({kernel})"
        else:
            code = self._filled(LEARNERS, part, more)
        scaled = not self.classes and name in (
            "SupportVectors",
            "Network",
            "GaussianProcess",
            "OwnLearner",
        )
        return (
            f"TransformedTargetRegressor({code}, transformer=StandardScaler())" if scaled else code
        )

    def _filled(self, templates: dict[str, str], part: Part, more: Part) -> str:
        if loan := part.get("loan"):
            home, _, name = loan["class"].rpartition(".")
            self.borrowed[home] = f"{self.borrowed.get(home, '')} {name}"
            return f"{name}({', '.join(f'{k}={v}' for k, v in part['changed'].items())})"
        if part["is"] not in templates:
            raise InputError(
                f"scikit-learn has nothing like this model's {part['is']}. To refit it, run: "
                "prognos fit study.toml"
            )
        return templates[part["is"]].format(
            **more | part | {"count": part.get("count") or more.get("count")}
        )
