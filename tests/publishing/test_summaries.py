import base64
import re
from dataclasses import asdict

from bclit.chapters import load_chapter
from bclit.claims import judge
from bclit.evaluation import Estimate
from bclit.publishing.comparison import comparison_page
from bclit.publishing.request import make_request
from bclit.publishing.summaries import Summaries

RULE = {"measure": "AUC", "at_least": 0.8}
CLAIM = {"claim": "It tells.", "where": "", "published": 1, "reproduced": RULE, "holds": RULE}
HEADLINE = CLAIM | {"headline": {"percent": True}}
RESULT = Estimate(0.541, 0.456, 0.6252)
PAGE = "notebooks/gene_test/selection"
IDS = list(load_chapter("gene_test").claims)


def summaries(*claims, own_cohort=True, more=()):
    rows = [judge(c, RESULT, RESULT, own_cohort, id) for c, id in zip(claims, IDS, strict=False)]
    record = {"kind": "verdicts", "verdicts": list(map(asdict, rows)), "page": PAGE}
    return Summaries([record, *more], "book/index")


def test_the_upshot_names_other_inputs_only_on_the_papers_cohort():
    claim = HEADLINE | {"differs": "log ratios"}
    own, other = (summaries(claim, own_cohort=x).upshot("gene_test") for x in (True, False))
    assert f'href="../{PAGE}.html#claim-{IDS[0]}"' in own
    assert "log ratios" in own and "log ratios" not in other
    assert "Does not hold</span> It tells." in own and "54% (46% to 63%)" in own
    assert "at least 80%" in own
    assert "other patients" in other


def test_a_story_gives_its_verdict_in_words_and_links_to_it():
    book = summaries(CLAIM, HEADLINE)
    box = book.story("gene_test")
    assert f'#claim-{IDS[1]}">' in box and "Verdict: does not hold" in box
    assert "54% (46% to 63%)" in box and "54% (46% to 63%)" in book.verdicts("gene_test")
    assert book.story("multi_omics") == ""


def test_a_papers_row_names_its_authors_and_links_to_its_doi():
    told = {"kind": "story", "page": PAGE, "claimed": "<a>", "arises": "b", "left": "c"}
    row = summaries(more=[told]).stories()
    assert "Gupta and Gupta (2020)" in row and "&lt;a&gt;" in row
    assert 'href="https://doi.org/10.1515/jib-2019-0110"' in row


def test_a_scorecard_carries_the_claims_that_it_counts():
    card = summaries(CLAIM, CLAIM).scorecard("gene_test")
    held = re.search(r'download="gene_test_claims.csv" href="data:text/csv;base64,([^"]+)', card)
    assert "2 no" in card and base64.b64decode(held[1]).decode().count("It tells.") == 2


def test_a_comparison_follows_the_readers_c_index_and_each_changed_verdict(tmp_path):
    (tmp_path / "runs.yml").write_text("runs: [{name: all}, {name: age, predictors: age}]")
    request, verdicts = make_request(["own_study"], file=tmp_path / "runs.yml"), {}
    for run, value, auc in (("all", 0.7, RESULT), ("age", 0.56, Estimate(0.9, 0.88, 0.92))):
        (folder := tmp_path / "runs" / run / "own_study").mkdir(parents=True)
        (folder / "performance.csv").write_text(
            "cohort,horizon,model,measure,value,low,high\n"
            f"b,5.0,the model,harrell_c,{value},0.5,0.8\nb,5.0,npi,harrell_c,0.1,0,1\n"
        )
        verdicts[run] = {"a": judge(CLAIM, RESULT, auc, True, "a")}
    page = comparison_page(request, verdicts, tmp_path)
    assert re.search(r"<code>age</code>. [^<]+C-index goes <strong>from 0.700 to 0.560", page)
    assert "0.560 (0.500 to 0.800) <strong>-0.14</strong>" in page
    assert "<strong>1 of 1 claim</strong>" in page and "<strong>was no</strong>" in page
    assert "<code>predictors</code>" in page and "<code>seed</code>" not in page
    assert "1 result with no change" in page and "0.100" not in page
