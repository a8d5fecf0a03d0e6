import numpy as np
import pandas as pd
import pytest
from sksurv.util import Surv

from bclit import cohorts, study
from bclit import evaluation as ev
from bclit.errors import BclitError

LIST = study.Signature(("AURKA", "ESR1"))
WEIGHTED = study.Signature(("AURKA", "ESR1"), (1.5, -0.25))
COXPH = """Call:
coxph(formula = Surv(time, status) ~ AURKA + ESR1, data = d)

  n= 200, number of events= 61

         coef exp(coef) se(coef)      z Pr(>|z|)
AURKA  1.5000    4.4817   0.2000  7.500  6.4e-14 ***
ESR1  -0.2500    0.7788   0.2000 -1.250    0.211
---
      exp(coef) exp(-coef) lower .95 upper .95
AURKA    4.4817     0.2231    3.0283     6.633
"""
JOURNAL = """Table 3: The genes\t\t\t
Gene\tStandard Cox coefficient\tCox p value\tGene description
For ER-positive group\t\t\t
AURKA\t1·5\t0·00005\taurora kinase A
For ER-negative group\t\t\t
ESR1†\t–0·25\t<0·001\toestrogen receptor
Total\t1·25\t\t
†Fitted in the training set\t\t\t
"""
GENEFU = """"","probe","EntrezGene.ID","HUGO.gene.symbol","group","weight"
"1","1_at",6790,"AURKA","proliferation",1
"2","2_at",6790,"AURKA","proliferation",0.5
"3","3_at",2099,"ESR1","estrogen",-0.25
"4","4_at",60,"ACTB","reference",NA
"""


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "AURKA\nESR1\n\nESR1\n", LIST),
        ("a.txt", "# mine\nAURKA, ESR1", LIST),
        ("a.csv", "\ufeffGene symbol\r\nAURKA\r\nESR1\r\n", LIST),
        ("a.csv", '"","gene"\n"1","AURKA"\n"2","ESR1"\n', LIST),
        ("a.csv", '"","x"\n"1","AURKA"\n"2","ESR1"\n', LIST),
        ("a.csv", ",0\n0,AURKA\n1,ESR1\n", LIST),
        ("a.txt", "1. AURKA\n2. ESR1\n", LIST),
        ("a.csv", '"","x"\n"AURKA",1.5\n"ESR1",-0.25\n', WEIGHTED),
        ("a.csv", "My gene signature\n2024\n\ngene,weight\nAURKA,1.5\nESR1,-0.25\n", WEIGHTED),
        ("a.csv", "symbol,kind\nAURKA,gene\nESR1,gene\n", LIST),
        ("a.gmt", "mine\ta set\tAURKA\tESR1\n", LIST),
        ("a.json", '["AURKA", "ESR1"]', LIST),
        ("a.csv", "gene,weight\nAURKA,1.5\nESR1,-0.25\n", WEIGHTED),
        ("a.csv", "Symbol;p;Coefficient\nAURKA;0,01;1,5\nESR1;0,2;-0,25\n", WEIGHTED),
        ("a.tsv", "AURKA\t1,5\nESR1\t−0,25\n", WEIGHTED),
        ("a.csv", "AURKA,1.5\nESR1,-0.25\n", WEIGHTED),
        ("a.txt", "AURKA, ESR1,\nESR1, AURKA", LIST),
        ("a.txt", "Genes of our study\nGene symbol\nAURKA\nESR1*\nTotal\n* a footnote\n", LIST),
        (
            "a.csv",
            "Entrez ID,Gene name,Symbol\n6790,aurora kinase A,AURKA\n2099,ER alpha,ESR1",
            LIST,
        ),
        ("a.txt", "AURKA: 1.5\nESR1: -0.25\n", WEIGHTED),
        ("a.xls", "id\tcoef\tHR\tpvalue\nAURKA\t1.5\t4.5\t0.01\nESR1\t-0.25\t0.8\t0.2\n", WEIGHTED),
        ("a.csv", '"","coef","exp(coef)","se(coef)"\nAURKA,1.5,4.5,1\nESR1,-0.25,0.8,1', WEIGHTED),
        ("a.csv", '"","s0"\n(Intercept),3\nAURKA,1.5\nMYB,0\nESR1,-0.25\n', WEIGHTED),
        ("a.csv", '"","1"\nAURKA,1.5\nESR1,-0.25\n', WEIGHTED),
        ("a.txt", '"coef" "z"\n"AURKA" 1.5 2\n"ESR1" -0.25 1\n', WEIGHTED),
        ("a.txt", COXPH, WEIGHTED),
        ("a.txt", "3 x 1 sparse Matrix\n        s0\nAURKA  1.5\nMYB    .\nESR1  -0.25\n", WEIGHTED),
        ("a.txt", COXPH.replace(" 6.4e-14", "< 2e-16"), WEIGHTED),
        ("a.txt", "2 x 1 sparse Matrix\n     s=0.05\n`AURKA`  1.5\nESR1  -0.25\n", WEIGHTED),
        ("a.csv", ",B,SE,Exp(B)\nAURKA,1.5,.2,4.48\nESR1,-.25,.2,.78\nConstant,2,1,7\n", WEIGHTED),
        ("a.csv", "Gene;β (SE);HR\nAURKA;1,5 (0,2);4,5\nESR1;−0,25 (0,2);0,8\n", WEIGHTED),
        ("a.txt", "MY_SET\tna\tAURKA\tESR1\n", LIST),
        ("a.gmx", "MY_SET\nna\nAURKA\nESR1\n", LIST),
        ("a.grp", "HALLMARK_E2F_TARGETS\n# a set\nAURKA\nESR1\n", LIST),
        ("a.csv", "term,gene\nMY_SET,AURKA\nMY_SET,ESR1\n", LIST),
        ("a.csv", "Gen;Koeffizient\nAURKA;1,5\nESR1;‐0,25\n", WEIGHTED),
        ("a.csv", "Gene,Weight\nAURKA,1.5\nESR1,-0.25\nAbbreviations: ER, a receptor", WEIGHTED),
        ("a.csv", "Gen\nAURKA\nESR1\nGesamt\n", LIST),
        ("a.tsv", JOURNAL, WEIGHTED),
        ("a.csv", GENEFU, WEIGHTED),
        ("a.yml", "AURKA: 1.5\nESR1: -0.25\n", WEIGHTED),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert study.read_signature(str(tmp_path / name)) == expected


def test_a_workbook(tmp_path):
    table = pd.DataFrame({"gene": WEIGHTED.genes, "weight": WEIGHTED.weights})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert study.read_signature(tmp_path / "a.xlsx") == WEIGHTED


def test_a_cover_sheet_is_passed_over_and_what_was_read_is_logged(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Supplement": ["Table of genes", "Contents"]}).to_excel(book, sheet_name="A")
        pd.DataFrame({"gene": [*LIST.genes, "Total"]}).to_excel(book, sheet_name="B", index=False)
    with caplog.at_level("INFO", "bclit"):
        assert study.read_signature(tmp_path / "a.xlsx") == LIST
    assert "2 genes, with no weights, which will be learnt: AURKA, ESR1." in caplog.text
    assert "'Total'" in caplog.text and "AURKA 1.5, ESR1 -0.25." in str(WEIGHTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no genes"),
        ("AURKA,1\nESR1,high\n", "weight of ESR1"),
        ("AURKA\tup\nESR1\tdown\n", "weight of AURKA"),
        ("7,AURKA\n3,ESR1\n", "not clear what is meant"),
        ("gene,score\nAURKA,1.4\nESR1,0.8\n", "what is meant by 'score'"),
        ("gene,coef,weight\nAURKA,1,2\nESR1,3,4\n", "'coef', 'weight'"),
        ("gene,HR (95% CI)\nAURKA,1.5 (1.2-1.9)\nESR1,0.7 (0.6-0.9)\n", "hazard ratios"),
        ("Proliferation\nAURKA\n\nHormones\nESR1\n", "several gene sets"),
        ("set,gene\nearly,AURKA\nlate,ESR1\n", "several gene sets"),
        ("Growth,Hormones\nAURKA,ESR1\nMKI67,PGR\n", "several gene sets"),
        ("SET_A\tna\tAURKA\nSET_B\tna\tESR1\n", "several gene sets"),
        ("weight\n0.4\n-0.3\n", "among its genes"),
        ("gene,weight\nAURKA,#DIV/0!\nESR1,1\n", "weight of AURKA"),
        ("term,gene\nSET_A,AURKA\nSET_B,ESR1\n", "several gene sets"),
        ("Model,Gene,Coefficient\nER+,AURKA,1\nER-,ESR1,2\n", "several gene sets"),
        ('"","x"\nAURKA,1.68\nESR1,0.81\nBIRC5,1.1\n', "what is meant by 'x'"),
        ("AURKA,6790\nESR1,2099\nBIRC5,332\n", "what is meant by 'column 2'"),
        ("Gene,e^coef\nAURKA,1.68\nESR1,0.81\n", "hazard ratios"),
        ("Gene,Correlation coefficient\nAURKA,-0.38\nESR1,0.41\n", "what is meant"),
        ("Gene,In relapse\nAURKA,Upregulated\nESR1,Downregulated\n", "what is meant"),
        ("AURKA (0.3), ESR1 (-0.5)\n", "among its genes"),
        ("Gene,Function\nAURKA (0.3),kinase\nESR1 (-0.5),receptor\n", "among its genes"),
        ("Gene,Weight\n,0.3\nESR1,0.3\n", "'' among its genes"),
        ("AURKA\nESR1\nn = 2\n", "what is meant"),
        ("Gene,In relapse\nAURKA,↑\nESR1,↓\n", "what is meant"),
        ("_t,Haz. Ratio,Std. Err.\nAURKA,1.3,0.1\nESR1,0.6,0.1\n", "hazard ratios"),
        ("AURKA,1\nAURKA,2\n", "two weights"),
        ("gene,hazard ratio\nAURKA,1.4\nESR1,0.8\n", "'weight'"),
    ],
)
def test_a_file_that_could_mean_several_things_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(BclitError, match=cause):
        study.read_signature(tmp_path / "a.csv")


def test_each_gene_that_is_not_used_is_named(data_folder):
    patients = cohorts.load("nki70")
    signature = study.read_signature({"ESR1": 1, "prc1": 2, "NOTAGENE": 3, "KNTC2": 4})
    assert signature.measured_in(patients) == study.Signature(("prc1", "KNTC2"), (2, 4))
    statuses = ["not measured in nki70", "used", "unknown name", "used"]
    assert signature.coverage(patients).status.tolist() == statuses


def test_a_learnt_score_finds_a_signal_and_does_not_flatter_noise():
    rng = np.random.default_rng(0)
    genes = rng.normal(size=(600, 60))
    y = Surv.from_arrays(np.ones(600, bool), rng.exponential(np.exp(genes[:, 1] - genes[:, 0])))
    noise = study.SignatureScore().fit_transform(genes[:200, 2:], y[:200])
    assert ev.concordance(y[:200], noise[:, 0]).value < 0.56
    model = study.WithSignature(study.risk_model("cox", 1), range(5)).fit(genes[:200, :6], y[:200])
    assert ev.concordance(y[200:], model.risk(genes[200:, :6])).value > 0.72


def test_given_weights_are_not_refitted():
    genes = np.random.default_rng(0).normal(size=(30, 2)) * [1, 10]
    score = study.SignatureScore([2, -1]).fit_transform(genes)[:, 0]
    assert np.corrcoef(score, genes @ [2, -1])[0, 1] == pytest.approx(1)
