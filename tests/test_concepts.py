"""`icarus.Concepts`: recall, recognition, attention, composite objects, batches and scikit-learn."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas
import pyarrow
import pytest
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support.generated import classes, described, furniture, table, without_class

from icarus import Concepts, UsageError

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data" / "concepts"


def test_any_attribute_is_recalled():
    rows = table(0, 1_200, nominal=6, noise=0.05)
    concepts, test = Concepts().learn_many(rows[:1000]), pandas.DataFrame(rows[1000:], range(1000, 1200))
    for name in ("class", "a0"):
        assert (concepts.predict_many(test, name) == test[name]).mean() > 0.93
    assert (concepts.predict_many(test, "n1") - test.n1).abs().mean() < 0.2 < test.n1.std()


def test_the_asked_attribute_is_ignored():
    rows = table(0, 300)
    concepts = Concepts().fit(rows)
    assert (concepts.predict([row | {"class": "k0"} for row in rows]) == concepts.predict(without_class(rows))).all()


def test_probabilities_follow_the_frequencies():
    concepts = Concepts().learn_many([{"a": "x", "class": "p"}] * 30 + [{"a": "x", "class": "q"}] * 10)
    concepts.learn_many([{"a": "y", "class": "r"}] * 40)
    assert concepts.predict_proba_one({}) == pytest.approx({"p": 3 / 8, "q": 1 / 8, "r": 1 / 2}, abs=0.2)
    probabilities = concepts.predict_proba_one({"a": "x"})
    assert sum(probabilities.values()) == pytest.approx(1) and probabilities["p"] > probabilities["q"] > 0.1


def test_the_probability_of_a_noisy_class_is_calibrated():
    random = np.random.default_rng(0)
    x = random.random((4_000, 1))
    y = random.random(4_000) < x[:, 0]
    asked = np.linspace(0.05, 0.95, 50)[:, None]
    assert np.abs(Concepts().fit(x, y).predict_proba(asked)[:, 1] - asked[:, 0]).mean() < 0.1


def test_an_attribute_that_only_distant_concepts_know():
    rows = table(0, 500, nominal=30, noise=0.02)
    concepts = Concepts().learn_many([*rows, {"other": "thing", "rare": "yes", "size": 2.5}])
    assert (concepts.predict_one(rows[0], "rare"), concepts.predict_one(rows[0], "size")) == ("yes", 2.5)


def test_seen_before():
    rows = table(0, 400, nominal=6, missing=0.1)
    concepts = Concepts(cutoff=0).learn_many(rows)
    assert concepts.recognise_many(rows).seen.mean() > 0.99
    for change in ({"a0": "new"}, {"n0": 99.0}, {"unheard of": "x"}):
        assert not concepts.recognise_many([row | change for row in rows]).seen.any()


def test_categories_are_the_roots_children():
    rows = table(0, 300, nominal=6, kinds=3, noise=0.02)
    concepts = Concepts().learn_many(without_class(rows))
    found = concepts.recognise_many(without_class(rows))
    assert set(found.category) == {child.id for child in concepts.root.children}
    assert found.category.groupby(classes(rows)).nunique().tolist() == [1, 1, 1]


def test_attention_reads_less_and_is_as_right():
    rows = table(0, 2_500, nominal=16, numeric=4, noise=0.03)
    train, test = rows[:2000], rows[2000:]
    plain, attentive = (Concepts(attention=attention).fit(train) for attention in (False, True))
    full, cost = (each.recognise_many(test, "class") for each in (plain, attentive))
    assert (full.inspected == 20 * full.levels).all()
    assert cost.inspected.sum() / cost.levels.sum() <= 10 and cost.read.mean() < 12
    assert attentive.score(test, classes(test)) >= plain.score(test, classes(test)) - 0.01


def test_attention_begins_with_the_most_salient_attribute():
    random = np.random.default_rng(0)
    kinds = random.choice(["p", "q"], 400)
    rows = pandas.DataFrame({"a constant": "c", "telling": kinds, "class": kinds})
    cost = Concepts(attention=True).fit(rows).recognise_many(rows, "class")
    assert set(cost.inspected) == set(cost.levels) == set(cost.read) == {1}


def test_weights_decide_what_counts():
    rows = [{"a": "x", "b": "x", "class": "first"}, {"a": "y", "b": "y", "class": "second"}] * 5
    concepts = Concepts(weights={"a": 4}).fit(rows)
    assert concepts.predict_one({"a": "x", "b": "y"}) == "first"
    concepts.set_weights({"b": 4})
    assert concepts.predict_one({"a": "x", "b": "y"}) == "second"


def test_sequences_and_sets():
    random = np.random.default_rng(0)

    def example(name):
        steps = np.linspace(0, 3, random.integers(8, 12))
        path = {"rise": steps, "wave": np.sin(4 * steps)}[name] + random.normal(0, 0.1, len(steps))
        return {"path": path, "facts": {name, *random.choice(list("uvwxyz"), 2)}, "class": name}

    rows = [example(name) for name in ["rise", "wave"] * 60]
    concepts = Concepts().fit(rows[:100])
    for name in ("path", "facts"):
        assert concepts.score([{name: row[name]} for row in rows[100:]], classes(rows[100:])) == 1
    assert concepts.predict_one({"class": "rise"}, "path[7]") > 1.8


def test_composites_are_told_apart_by_their_parts_at_any_depth():
    pieces = furniture(0, 300)
    concepts = Concepts().fit(pieces[:200])
    assert concepts.score(pieces[200:], classes(pieces[200:])) == 1
    reversed_parts = [piece | {"parts": piece["parts"][::-1]} for piece in pieces[200:]]
    assert concepts.predict_proba(reversed_parts) == pytest.approx(concepts.predict_proba(pieces[200:]))


def test_missing_parts_and_their_attributes_are_predicted():
    concepts = Concepts().fit(furniture(0, 200))
    chair = concepts.complete_one({"parts": [{"shape": "back"}, {"length": 4.0, "shape": "leg"}]})
    assert chair["class"] == "chair"
    assert sorted(part["shape"] for part in chair["parts"]) == ["back", "leg", "leg", "seat"]
    assert chair["parts"][0]["length"] == pytest.approx(6, abs=1)
    table = concepts.complete_one({"class": "table", "parts": [{"shape": "leg", "length": 8.0}]})
    (top,) = (part for part in table["parts"] if part["shape"] == "top")
    assert [board["shape"] for board in top["parts"]] == ["board"] * 3


def test_a_role_is_generalised_to_the_common_ancestor_of_its_fillers():
    wheels = [{"kind": "wheel", "round": "yes", "rolls": "yes", "make": make} for make in "abc"]
    sails = [{"kind": "sail", "round": "no", "rolls": "no", "make": make} for make in "def"]
    concepts = Concepts().fit([{"class": part["kind"], "parts": [part]} for part in (wheels + sails) * 4])
    for child in concepts.root.children:
        ((filler, count),) = child.roles[0].fillers
        assert count == filler.count == 12 and len(filler.values["kind"]) == 1 and len(filler.values["make"]) == 3


def test_every_kind_of_batch_gives_the_same_hierarchy():
    rows = table(0, 200, missing=0.2)
    frame = pandas.DataFrame(rows)
    nominal = frame.select_dtypes(exclude="number").columns
    batches = [
        frame,
        frame.astype(dict.fromkeys(nominal, "category")),
        frame.astype(object),
        frame.convert_dtypes(),
        frame.fillna(dict.fromkeys(nominal, "?")),
        pyarrow.Table.from_pandas(frame),
        iter(frame.to_dict("records")),
    ]
    expected = described(Concepts().fit(rows).root)
    assert [described(Concepts().fit(batch).root) == expected for batch in batches] == [True] * len(batches)


def test_scikit_learn_classifies():
    x, y = datasets.load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), Concepts())
    assert is_classifier(model) and cross_val_score(model, x, y).mean() > 0.92
    assert cross_val_score(model, x, y, scoring="roc_auc_ovr").mean() > 0.98
    assert model.fit(x, y).predict(x).dtype == y.dtype and model.classes_.tolist() == [0, 1, 2]
    search = GridSearchCV(Concepts(), {"acuity": [0.5, 100]}).fit(x, y)
    assert search.best_params_ == {"acuity": 0.5} and not clone(search.best_estimator_).count


def test_scikit_learn_with_dataframes_and_sparse_matrices():
    frame = pandas.DataFrame(table(0, 300, nominal=8, numeric=0, noise=0.1))
    for model in (Concepts(), make_pipeline(OneHotEncoder(handle_unknown="ignore"), Concepts())):
        assert cross_val_score(model, frame.drop(columns="class"), frame["class"]).mean() > 0.95


def test_scikit_learn_regresses():
    x = np.random.default_rng(0).uniform(0, 3, (600, 1))
    scores = cross_val_score(Concepts(regression=True, acuity=0.1), x, np.sin(2 * x[:, 0]), cv=KFold(3))
    assert scores.min() > 0.95
    with pytest.raises(UsageError, match="regression=True"):
        Concepts().fit(x, x[:, 0].tolist())


def test_numbers_are_not_pulled_towards_the_mean():
    x = np.random.default_rng(0).uniform(0, 10, (2_000, 1))
    Concepts(regression=True).fit(x, 2 * x[:, 0]).save("m")
    assert Concepts.load("m").predict([[1], [5], [9]]) == pytest.approx([2, 10, 18], abs=0.4)
    assert Concepts.load("m").score(x, 2 * x[:, 0]) > 0.99
    assert cross_val_score(Concepts(regression=True), x, np.sin(3 * x[:, 0]), cv=2).min() > 0.75


@pytest.mark.parametrize("rows", [[0], [0, 70], slice(None, None, 12)])
def test_wild_values_do_not_blur_the_rest(rows):
    x, y = datasets.load_iris(return_X_y=True)
    wild = x.copy()
    wild[rows] = -999
    assert Concepts().fit(wild, y).score(x, y) > 0.94


def test_columns_that_do_not_fit_are_refused():
    frame, y = datasets.load_iris(return_X_y=True, as_frame=True)
    for learned, asked in (
        (frame, frame.to_numpy()),
        (frame.to_numpy(), frame),
        (frame.to_numpy(), frame.to_numpy()[:, :3]),
    ):
        with pytest.raises(UsageError, match="column"):
            Concepts().fit(learned, y).predict(asked)
    with pytest.raises(UsageError, match="did you mean 'petal width"):
        Concepts(weights={"petal widht (cm)": 2}).fit(frame, y)
    binned = frame.assign(size=pandas.cut(frame.iloc[:, 0], 3))
    assert Concepts().fit(binned, y).predict_one(frame.iloc[60]) == 1


def test_a_pickle_goes_on_learning_alike():
    rows = table(0, 200, missing=0.1) + furniture(0, 40)
    concepts = Concepts().learn_many(rows[::2])
    copy = pickle.loads(pickle.dumps(concepts))
    assert described(copy.learn_many(rows[1::2]).root) == described(concepts.learn_many(rows[1::2]).root)


def test_threads_may_share_one():
    rows, concepts = table(0, 2_000), Concepts()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda row: (concepts.learn_one(row), concepts.predict_one(row)), rows))
    assert concepts.count == sum(concepts.root.values["class"].values()) == 2_000


def nested(depth):
    whole = {"a": "x"}
    for _ in range(depth):
        whole = {"parts": [whole]}
    return whole


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"n0": float("inf")}, "instance 1: n0: a number must be finite"),
        ({"n0": 10**400}, "instance 1: n0: a number must be finite"),
        ({"a0": object()}, "instance 1: a0: a value of the type object cannot be learned"),
        ({"parts": [{}] * 101}, "at most 100 parts"),
        ({"parts": [3]}, "a part must be an object"),
        (nested(101), "nested at most 100 deep"),
        ({"series": list(range(5_000))}, "at most 4,096 numeric attributes"),
    ],
)
def test_a_refused_batch_leaves_all_as_it_was(bad, cause):
    rows = table(0, 60)
    concepts = Concepts().fit(rows[:30])
    with pytest.raises(UsageError, match=cause):
        concepts.learn_many([rows[0] | {"class": "never learned", "new": 1.5}, bad])
    untroubled = Concepts().fit(rows)
    assert described(concepts.learn_many(rows[30:]).root) == described(untroubled.root)
    assert concepts.predict_proba_many(rows).equals(untroubled.predict_proba_many(rows))
    concepts.learn_one({"another": 1.0})


def test_attributes_may_have_numbers_for_names():
    frame = pandas.DataFrame([["red", "round", 7], ["blue", "square", 8]] * 5)
    concepts = Concepts(target=2, weights={0: 2}).fit(frame[[0, 1]], frame[2])
    assert concepts.predict(frame[[0, 1]]).tolist() == frame[2].tolist() and concepts.classes_.tolist() == [7, 8]
    assert concepts.predict_one({1: "square"}, 0) == "blue"
    assert concepts.predict_many(frame, 0).tolist() == frame[0].tolist()
    assert concepts.predict_proba_one({0: "red"}, 1)["round"] > 0.5
    assert concepts.recognise_many(frame, 0).equals(concepts.recognise_many(frame, "0"))
    assert concepts.predict_one({0: "red", 1: "square"}, 0) == "blue"
    assert concepts.complete_one({0: "green", 1: "round"}) == {0: "green", 1: "round", "2": 7}
    for target, key in ((2, "2"), ("2", 2)):
        assert Concepts(target).fit([{key: "old"}], ["new"]).root.values == {"2": {"new": 1}}
    assert Concepts(nominal=np.int64(2)).fit(frame).predict_proba_one({0: "red"}, 2).keys() == {7, 8}
    with pytest.raises(UsageError, match="two columns have the name '2'"):
        Concepts().fit(pandas.DataFrame([[1, 2]], columns=[2, "2"]))
    with pytest.raises(UsageError, match="the attribute '3'"):
        concepts.predict_one({0: "red"}, 3)


def test_mistakes_in_asking():
    concepts = Concepts()
    assert concepts.predict_one({"a": "x"}) is None and concepts.predict_proba_one({"a": "x"}) == {}
    with pytest.raises(UsageError, match="nothing has been learned"):
        concepts.predict([{"a": "x"}])
    concepts.learn_many([nested(100), *table(0, 20)])
    with pytest.raises(UsageError, match=r"'clas'.*did you mean 'class'"):
        concepts.predict_one({}, "clas")
    with pytest.raises(UsageError, match="'n0' is numeric"):
        concepts.predict_proba_one({}, "n0")
    with pytest.raises(UsageError, match="acuity: should be from"):
        Concepts(acuity=0).learn_one({})
    assert len(concepts.predict([])) == 0


@pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="the public data sets are not beside this clone")
@pytest.mark.parametrize(
    ("name", "least"),
    {
        "mushroom.csv": 0.99,
        "soybean.csv": 0.893,
        "voting.csv": 0.948,
        "iris.csv": 0.931,
        "letter.csv": 0.94,
        "rumbleblocks-s07.jsonl": 0.75,
        "rumbleblocks-wb03.jsonl": 0.9,
        "quadruped.jsonl": 1.0,
    }.items(),
)
def test_accuracy_on_public_data(name, least):
    if name.endswith(".csv"):
        frame = pandas.read_csv(PUBLIC_DATA / name, keep_default_na=False)
    else:
        frame = pandas.DataFrame(map(json.loads, (PUBLIC_DATA / name).read_text().splitlines()))[["class", "parts"]]
    scores = []
    for seed in range(3 if len(frame) > 200 else 20):  # a fifth of a small set is a noisy sample
        shuffled, cut = frame.iloc[np.random.default_rng(seed).permutation(len(frame))], len(frame) * 4 // 5
        scores.append(Concepts().fit(shuffled[:cut]).score(shuffled[cut:], shuffled["class"][cut:]))
    assert np.mean(scores) >= least
