from bclit import markup
from bclit.chapters import load_chapter
from bclit.claims import judge
from bclit.evaluation import Estimate
from bclit.publishing.summaries import stories, story, upshot
from bclit.verdicts import verdict_table

RULE = {"measure": "AUC", "at_least": 0.8}
PLAIN = {"percent": True}
CLAIM = {"claim": "It tells.", "where": "", "published": 1, "reproduced": RULE, "holds": RULE}


def test_the_upshot_names_other_inputs_only_on_the_papers_cohort():
    result = Estimate(0.541, 0.456, 0.6252)
    claim = CLAIM | {"headline": PLAIN, "differs": "log ratios"}
    own, other = (upshot([judge(claim, result, result, x)], lambda row: "there") for x in (1, 0))
    assert 'href="there"' in own and "log ratios" in own and "log ratios" not in other
    assert "Does not hold</span> It tells." in own and "54% (46% to 63%)" in own
    assert "at least 80%" in own
    assert "other patients" in other


def test_a_story_gives_its_verdict_in_words_and_links_to_it():
    result = Estimate(0.541, 0.456, 0.6252)
    rows = [judge(claim, result, result, True) for claim in (CLAIM, CLAIM | {"headline": PLAIN})]
    box = markup.story(story([], rows, lambda row: "there"))
    assert '<a href="there">' in box and "Verdict: does not hold" in box
    assert "54% (46% to 63%)" in box and "54% (46% to 63%)" in verdict_table(rows)
    assert story([], [], lambda row: "") is None


def test_a_papers_row_names_its_authors_and_links_to_its_doi():
    told = {"claimed": "<a>", "arises": "b", "left": "c", "verdict": ""}
    row = stories([(load_chapter("gene_test"), told)], lambda page: page)
    assert "Gupta and Gupta (2020)" in row and "&lt;a&gt;" in row
    assert 'href="https://doi.org/10.1515/jib-2019-0110"' in row
