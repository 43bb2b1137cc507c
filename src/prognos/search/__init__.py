"""From a cohort to a weighted ensemble: the portfolio, folds, trials, ledger and stacking."""
