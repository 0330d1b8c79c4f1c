import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import pytrec_eval
from pytest import approx

from firststrike.reports.exports.catalog import EXPORTS
from tests.support.logs import messy_log, said
from tests.support.servers import read_csv, values

TEXTS = [
    'say \\"hi\\", ok\nthen\r\nmore',
    "水が茶色い😀",
    "\\u6c34",
    "=1+1",
    "@all",
    "-5 degrees",
    "'=x",
    "\t+",
    " NA ",
    "",
]


def test_texts_stay_text_and_import_back_unchanged(server, study, tmp_path):
    study.post(
        [said(text or "p", text=text, latency_ms=5, candidates=[text], accepted_rank=1) for text in TEXTS]
    )
    content = study.get("interactions.csv").content
    assert content.startswith(b"\xef\xbb\xbf")
    frame = pd.read_csv(io.BytesIO(content), keep_default_na=False)
    assert list(frame["text"]) == [*TEXTS[:3], *(f"'{text}" for text in TEXTS[3:8]), *TEXTS[8:]]
    assert frame["latency_ms"].sum() == 50
    for name in (name for name in EXPORTS if name.endswith(".csv")):
        assert not [
            cell
            for row in study.table(name)
            for cell in row.values()
            if cell.startswith(("=", "@", "-", "+", "\t"))
        ]
    (tmp_path / "back.csv").write_bytes(content)
    server.install.run("import", f"{study.slug}-back", tmp_path / "back.csv")
    back = server.study(f"{study.slug}-back").events()
    assert [(e["text"], e["participant"], e["candidates"][0]["id"]) for e in back] == [
        (t, t or "p", t) for t in TEXTS
    ]


@pytest.mark.parametrize(("seed", "silence"), [(1, "reject"), (2, "accept"), (4, "unknown")])
def test_the_tables_import_back_to_the_same_measures(server, tmp_path, seed, silence):
    study = server.new_study(no_outcome=silence)
    study.post(
        [*messy_log(seed), said(oracle_tree="(S (N a))", candidates=[{"id": "a", "tree": "(S (N a))"}])]
    )
    server.install.run("export", study.slug, "-o", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(EXPORTS)
    copy = f"{study.slug}-back"
    server.install.run(
        "import",
        copy,
        tmp_path / "interactions.csv",
        tmp_path / "ratings.csv",
        "--set",
        f"no_outcome={silence}",
    )
    assert server.study(copy).report(by="condition")["rows"] == study.report(by="condition")["rows"]


def test_the_tidy_tables_and_their_codebook(study):
    eleven = said(id="a", condition="c", candidates=list("abcdefghijk"), oracle=["k"], accepted="b")
    study.post(
        [eleven, said(id="b", condition="c", candidates=[], oracle=["k"], outcome="give_up"), said("q")]
    )
    assert [row["first_right_rank"] for row in study.table("interactions.csv")] == ["11", "", ""]
    assert [row["candidates"] for row in study.table("interactions.csv")][1:] == ["[]", ""]
    candidates = [
        (row["interaction"], row["rank"], row["accepted"], row["right"])
        for row in study.table("candidates.csv")
    ]
    assert [candidates[place] for place in (1, 10, 11)] == [
        ("a", "2", "1", "0"),
        ("a", "11", "0", "1"),
        ("b", "", "", "0"),
    ]
    people = [
        (row["participant"], row["interactions"], row["first_strike"])
        for row in study.table("participants.csv")
    ]
    assert people == [("p", "2", "0.5"), ("q", "1", "0.0")]
    described = {(row["file"], row["column"]) for row in study.table("codebook.csv")}
    for name in {file for file, _ in described if file.endswith(".csv")}:
        assert {
            (name, column)
            for column in study.get(name).content.decode("utf-8-sig").splitlines()[0].split(",")
        } <= described


def test_answers_that_name_no_condition_are_on_their_persons_rows(server):
    """Each questionnaire has one item, so its score is the answer."""
    form = {"low": 1, "high": 5, "score": "mean", "items": [{"key": "q", "text": "?"}]}
    study = server.new_study(questionnaires=[form | {"key": key} for key in "ab"])

    def answers(participant, key, point, **more):
        response = {"type": "answers", "questionnaire": key, "answers": {"q": point}}
        return response | {"participant": participant, **more}

    study.post([said(name, condition=condition) for name in ("ann", "bo") for condition in "xy"])
    study.post([answers("ann", "a", 4), answers("ann", "b", 2, condition="x"), answers("cy", "a", 1)])
    study.post([answers("bo", "b", 5), answers("bo", "b", 3, condition="y")])
    columns = ("participant", "condition", "questionnaire.a", "questionnaire.b")
    assert [tuple(map(row.get, columns)) for row in study.table("participants.csv")] == [
        ("ann", "x", "4.0", "2.0"),
        ("ann", "y", "4.0", ""),
        # Bo's 5 would pass for an answer about x, and Cy has no other row.
        ("bo", "x", "", ""),
        ("bo", "y", "", "3.0"),
        ("bo", "", "", "5.0"),
        ("cy", "", "1.0", ""),
    ]


def test_the_anonymous_events_give_the_same_measures(server, study):
    study.post(messy_log(1))
    copy = server.new_study()
    copy.post(study.get("events.jsonl", anonymous="true").content)
    assert copy.values() == study.values()


def test_nists_run_imports_to_trec_evals_figures(install, data):
    install.run("import", "trec", data / "trec" / "results.test", data / "trec" / "qrels.test")
    printed = {
        line.split()[0]: line.split()[2] for line in (data / "trec" / "out.test.a").read_text().splitlines()
    }
    found = values(install.report("trec", "--top-n", "10"))
    assert (found["recall"], found["precision"]) == approx((131 / 561, 131 / 1500))
    assert [f"{found[key]:.4f}" for key in ("mrr", "perfect_recall", "top_n_recall")] == [
        printed[name] for name in ("recip_rank", "success_1", "success_10")
    ]


def test_ties_in_a_run_are_ordered_as_pytrec_eval_orders_them(install):
    run, qrels = (
        "t Q0 a 1 0.5 x\nu Q0 a 1 2 x\nt Q0 c 2 0.5 x\nt Q0 b 3 0.5 x\nu Q0 b 2 10 x\n",
        "t 0 a 1\nt 0 c 0\nu 0 b 2\n",
    )
    install.run("import", "s", install.write("run", run), "--qrels", install.write("qrels", qrels))
    assert (
        values(install.report("s"))["mrr"] == approx(trec_means(run, qrels)["recip_rank"]) == (1 / 3 + 1) / 2
    )


def trec_means(run, qrels):
    evaluator = pytrec_eval.RelevanceEvaluator(
        pytrec_eval.parse_qrel(qrels.splitlines()), {"recip_rank", "success.1,7", "num_rel", "num_rel_ret"}
    )
    return pd.DataFrame(evaluator.evaluate(pytrec_eval.parse_run(run.splitlines()))).mean(axis=1)


def test_pytrec_eval_agrees_on_our_trec_export(study):
    tied = [{"id": "a b", "score": 0.5}, {"id": "z", "score": 0.5}, ""]
    study.post([*messy_log(1), said(id="has space\n", candidates=tied, oracle=["a b", ""])])
    theirs, ours = trec_means(study.get("run.trec").text, study.get("qrels.trec").text), study.values()
    assert [ours[key] for key in ("mrr", "perfect_recall", "top_n_recall", "recall")] == approx(
        [
            theirs["recip_rank"],
            theirs["success_1"],
            theirs["success_7"],
            theirs["num_rel_ret"] / theirs["num_rel"],
        ]
    )


@pytest.mark.slow
def test_ingest_and_pages_answer_while_100_000_rows_are_being_exported(study):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(study.post, [[said(text="x" * 200)] * 10_000] * 10))
    with study.http.stream("GET", f"{study.path}/interactions.csv") as export:
        chunks = export.iter_bytes()
        first = next(chunks)
        assert study.post(said())["stored"] == 1
        assert "100,001 interactions" in study.html()
        assert len(read_csv(first + b"".join(chunks))) == 100_000
