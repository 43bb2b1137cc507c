import numpy as np
from cohorts import noise

import prognos


def test_the_strongest_predictor_leads_and_noise_counts_for_little(runs, task):
    found = {each["name"]: each["importance"] for each in runs[task].summary["features"]}
    assert next(iter(found)) == "age"
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert abs(found["noise"]) < found["age"] / 10


def test_planted_genes_lead_a_wide_table():
    table = noise(120, 3000, 0)
    table[["g7", "g1500", "g2999"]] += 1.6 * table[["y"]].to_numpy() * np.array([1, -1, 1])
    features = prognos.fit(table, target="y").summary["features"]
    assert {each["name"] for each in features[:3]} == {"g7", "g1500", "g2999"}
