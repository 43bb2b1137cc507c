"""Build the knowledge base that ships with Prognos, from the training rows of split 0.

A short search finds each table's best pipelines. Then all of those are tried on every table that
they suit, as auto-sklearn's portfolio was built.
"""

import argparse
import gzip
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from strategies import OWN_FINDS, Lone
from tables import catalogue, split

import prognos.memory
from prognos.deep.strategies import maker_of
from prognos.deep.strategies.base import Proposal
from prognos.deep.strategies.blind import Listed
from prognos.memory.base import Export
from prognos.memory.records import Record
from prognos.search.pipeline import generator

ROWS, COST = 2500, 20


def finds(folder: Path, table: str) -> list[dict]:
    """The best pipelines of the best learners."""
    lone = Lone(split(folder, table, 0), ROWS)
    search = lone.start(maker_of("bayes", True)(lone.space, generator(table)), "auto")
    lone.advance(search, COST)
    best = {}
    for each in search.elite():
        best.setdefault(each.proposal.choices["learner"], each.proposal.choices)
    return list(best.values())[:OWN_FINDS]


def record(folder: Path, everyones: list[dict], table: str, own: list[dict]) -> Record:
    lone = Lone(split(folder, table, 0), ROWS)
    usable = own + [each for each in everyones if each not in own and lone.space.adopts(each)]
    listed = Listed(lone.space, generator(0))
    listed.proposals = [Proposal(lone.space.adopted(each)) for each in usable]
    lone.advance(lone.start(listed, "full", seed=1), trials=1)
    losses = [(c, round(score.loss, 5)) for c, score in zip(usable, listed.seen, strict=True)]
    return Record(**dict(lone.identity), losses=losses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds manifest.json and NAME.csv.gz")
    folder = parser.parse_args().folder
    tables = list(catalogue(folder))
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(partial(finds, folder), tables))
        everyones = [each for own in found for each in own]
        records = list(pool.map(partial(record, folder, everyones), tables, found))
    content = Export(records=records).model_dump_json().encode()
    Path(prognos.memory.__file__).with_name("starting.json.gz").write_bytes(
        gzip.compress(content, mtime=0)
    )
