import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import prognos

SCRIPT = """
library(prognos, lib.loc = ".")
options(prognos.command = commandArgs(TRUE))
set.seed(1)
n <- 120
df <- data.frame(age = rnorm(n, 60, 10), stage = factor(sample(c(1, 2, 10), n, TRUE)))
df$`the salt` <- sample(c("NA", "K", NA), n, TRUE)
df$age[1:9] <- NA
onset <- rexp(n, exp(3 * (df$stage == 2) - 1))
cause <- factor(sample(c(1, 2, 2, 3, 3), n, TRUE), labels = c("alive", "relapse", "death"))
df$outcome <- survival::Surv(onset, cause)
fit <- prognos_fit(df, target = "outcome", effort = "quick", horizons = c(0.2, 0.5),
                   report = FALSE, out = "run")
found <- predict(fit, df)
stopifnot(
  summary(fit)$task == "competing", summary(fit)$n_rows == n,
  summary(fit)$features$name[1] == "stage",
  nrow(found) == n, is.logical(found$in_range),
  mean(found$risk_relapse_0.2[df$stage == 2]) > 2 * mean(found$risk_relapse_0.2[df$stage != 2]),
  grepl("Did you mean 'age'", tryCatch(prognos_fit(df, "agee"), error = conditionMessage))
)
small <- data.frame(age = df$age, stage = df$stage, early = onset < 0.3)
guessed <- predict(prognos_fit(small, "early", effort = "quick", report = FALSE), small)$prediction
stopifnot(is.logical(guessed), mean(guessed == small$early) > 0.7)
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_factors_gaps_and_surv_objects_arrive_from_r_intact(tmp_path):
    package, command = Path(__file__).parent.parent / "r", Path(sys.executable).with_name("prognos")
    (tmp_path / "study.R").write_text(SCRIPT)
    for each in ["R", "CMD", "INSTALL", "-l", ".", package], ["Rscript", "study.R", command]:
        subprocess.run(each, cwd=tmp_path, check=True)
    model = prognos.load(tmp_path / "run")
    assert set(model.schema.kind("stage").shown) == {"1", "2", "10"}
    assert set(model.schema.kind("the salt").shown) == {"K", "NA"}
    assert model.profile.missing[model.schema.names.index("age")] > 0
    assert set(model.task.causes) == {"relapse", "death"}
