import gzip

import pytest

from prognos.data.knowledge import read_scores, read_sets
from prognos.errors import InputError

NAMES = ["age", "ESR1", "GATA3", "rna:TP53", "protein:TP53", "7157"]
GMT = "luminal\thttp\tESR1\tGATA3\tTP53\tKRT5\nsmall\t\tESR1\tESR1\tGATA3\n"


@pytest.mark.parametrize(
    "content",
    [
        GMT.encode(),
        GMT.lower().replace("\n", "\t\t\r\n\r\n").encode("utf-8-sig"),
        GMT.encode("utf-16"),
        gzip.compress(GMT.encode(), mtime=0),
    ],
)
def test_a_set_is_its_measured_members(content, tmp_path):
    (path := tmp_path / ("sets.gmt" + ".gz" * (content[0] == 0x1F))).write_bytes(content)
    assert {k: v.tolist() for k, v in read_sets(path, NAMES).items()} == {"luminal": [1, 2, 3, 4]}


def test_a_feature_without_a_score_gets_the_lowest(tmp_path):
    (path := tmp_path / "scores.csv").write_text(
        "sep=;\nscore;from;gene\n-1,5;a;esr1\n2;a;TP53\n3;b;7157\n9;b;KRT5\n"
    )
    assert read_scores(path, NAMES).tolist() == [-1.5, -1.5, -1.5, 2, 2, 3]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_sets, "a,b\n1,2\n", "not a GMT file"),
        (read_sets, "a\t\tENSG1\tENSG2\tENSG3\n", "Name them alike"),
        (read_scores, "ESR1,1\nGATA3,2\n", "no headings"),
        (read_scores, "gene,score\nKRT5,1\n", "scores none"),
        (read_scores, "gene,score\nESR1,high\n", "high"),
        (read_scores, "gene,score,rank\nESR1,1,2\n", "one column of scores"),
        (read_scores, "gene,score\nESR1,0\n", "the same score"),
    ],
)
def test_a_file_that_says_nothing_of_the_cohort_is_refused(read, text, message, tmp_path):
    (path := tmp_path / "file.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read(path, NAMES)
