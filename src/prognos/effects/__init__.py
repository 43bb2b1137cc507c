"""Treatment effects. Every model here is fitted by the engine, on one set of folds."""
