import pytest
from hypothesis import given

from catalogues import assert_sound_or_refused, damaged, quickly, read, real, with_and_without_mark
from threatloom.errors import InputError
from threatloom.feeds import epss

COMMENT = "#model_version:v2026.06.15,score_date:2026-11-01T12:00:00Z\n"
TABLE = "cve,epss,percentile\nCVE-2099-0001,0.975,0.999\nCVE-2099-0002,4.3e-04,0.08\n"
ROWS = [("CVE-2099-0001", 0.975, 0.999), ("CVE-2099-0002", 0.00043, 0.08)]


@pytest.mark.parametrize("mark", with_and_without_mark)
@pytest.mark.parametrize("comment", [COMMENT, COMMENT.replace("Z", "+0000"), COMMENT.replace(",", ";")])
def test_the_comment_gives_version_and_date(mark, comment):
    (scores,) = read(epss, mark + (comment + TABLE).encode(), "epss_scores-2020-01-01.csv")
    assert (scores.feed, scores.version, scores.modified) == ("epss", "v2026.06.15", "2026-11-01T12:00:00.000")
    assert scores.rows == ROWS


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("copy-2025-01-01/epss_scores-2021-04-14.csv.gz", "2021-04-14"),
        ("all-2025-01-01.zip!epss_20210414.csv", "2021-04-14"),
        ("2025-01-01/epss.csv", ""),
        ("epss-2021-13-45.csv", ""),
    ],
)
def test_without_a_comment_the_name_gives_the_date(name, day):
    (scores,) = read(epss, TABLE, name)
    assert (scores.modified[:10], scores.version, scores.rows) == (day, "", ROWS)


def test_the_earliest_files_have_no_percentile():
    (scores,) = read(epss, "cve,epss\nCVE-2099-0001,0\n")
    assert scores.rows == [("CVE-2099-0001", 0.0, None)]


@pytest.mark.parametrize(
    "table",
    [
        TABLE.replace(",", ";").replace(".", ","),
        "Scores\r\n\r\n" + TABLE.upper().replace("\n", "\r\n,,\r\n"),
        TABLE + TABLE,
        "Percentile\tCVE\tEPSS\tNote\n99.9%\tcve-2099-0001 \t97.5%\tours\n8%\tCVE-2099-0002\t0.043%\n",
    ],
)
def test_resaved_files(table):
    (scores,) = read(epss, table)
    assert scores.rows == ROWS


@pytest.mark.parametrize(
    "row",
    [
        *(f"CVE-2099-0003,{numbers}" for numbers in ["1.5,0.5", "-0.1,0.5", "nan,0.5", "0.5,inf", ",0.5", "0,1,0,9"]),
        "GHSA-aaaa,0.5,0.5",
        "CVE-2099-0001,0.5,0.5",
    ],
)
def test_a_bad_row_is_named_and_never_scored(row):
    broken, scores = read(epss, COMMENT + TABLE + row)
    assert broken.record == "row 5"
    assert scores.rows == ROWS


@pytest.mark.parametrize("content", [COMMENT + "cve,epss,percentile\n", "#score_date:soon\n" + TABLE, TABLE + '"CVE'])
def test_an_empty_or_broken_file_is_refused(content):
    with pytest.raises(InputError):
        read(epss, content)


@pytest.mark.parametrize("head", [b"asset,cve,epss,owner\n", b"cve,date,kind,source,url\n", b'[\n"cve","epss"]', b""])
def test_other_files_are_left_alone(head):
    assert not epss.recognises(head)


@quickly
@given(damaged(COMMENT + TABLE))
def test_damage_never_crashes(content):
    assert_sound_or_refused(epss, content)


@pytest.mark.real_data
@pytest.mark.parametrize("pattern", ["mirror/epss/*", "epss-history/*2024-01-13*"])
def test_every_real_row_loads(pattern):
    content = real(pattern)
    (scores,) = read(epss, content)
    assert len(scores.rows) == content.count(b"\nCVE-")
