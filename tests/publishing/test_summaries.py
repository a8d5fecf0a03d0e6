from bclit.claims import judge
from bclit.evaluation import Estimate
from bclit.publishing.summaries import story, story_box, upshot
from bclit.verdicts import verdict_table

RULE = {"measure": "AUC", "at_least": 0.8}
PLAIN = {"claim": "It tells.", "measure": "Right", "percent": True, "caveat": "Fewer genes."}
CLAIM = {"claim": "C", "where": "", "published": 1, "reproduced": RULE, "holds": RULE}


def test_the_upshot_uses_plain_words_and_keeps_the_caveat_for_the_papers_cohort():
    result = Estimate(0.541, 0.456, 0.6252)
    claim = CLAIM | {"headline": PLAIN, "differs": "log ratios"}
    own, other = (upshot([judge(claim, result, result, x)], lambda row: "there") for x in (1, 0))
    assert 'href="there"' in own and "log ratios" in own and "log ratios" not in other
    assert "Does not hold</span> It tells." in own and "54% (46% to 63%)" in own
    assert "at least 80%" in own and "Fewer genes." in own
    assert "other patients" in other and "Fewer genes." not in other


def test_a_story_gives_its_verdict_in_words_and_links_to_it():
    result = Estimate(0.541, 0.456, 0.6252)
    rows = [judge(claim, result, result, True) for claim in (CLAIM, CLAIM | {"headline": PLAIN})]
    box = story_box(story([], rows, lambda row: "there"))
    assert '<a href="there">' in box and "Verdict: does not hold" in box
    assert "54% (46% to 63%)" in box and "54% (46% to 63%)" in verdict_table(rows)
    assert story([], [], lambda row: "") is None
