"""`icarus concepts`, on files as people save them."""

import json
import xml.etree.ElementTree
from pathlib import Path

import pandas
import pytest
from support.generated import classes, described, furniture, table

from icarus import Concepts, UsageError
from icarus.cli import app

ROWS = [
    {name: round(value, 3) if isinstance(value, float) else value for name, value in row.items()}
    for row in table(0, 240, nominal=6, noise=0.05, missing=0.1)
]
FRAME = pandas.DataFrame(ROWS)
CSV = FRAME.to_csv(index=False)


@pytest.fixture
def concepts(capsys):
    def call(*arguments):
        app(["concepts", *map(str, arguments)], standalone_mode=False)
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return call


def write(name, content):
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def test_learn_predict_and_show_as_a_user_would(cli):
    FRAME[:200].to_csv("train.csv", index=False)
    FRAME[200:].assign(**{"class": "wrong"}).to_csv("test.csv", index=False)
    learned = json.loads(cli("concepts", "learn", "train.csv", "--memory", "m", "--json").stdout)
    assert learned["instances"] == 200 and learned["seconds"] > 0
    asked = cli("concepts", "predict", "test.csv", "--memory", "m", "--attribute", "class", "--json")
    assert json.loads(asked.stdout)["predictions"] == classes(ROWS[200:])
    assert cli("concepts", "show", "--memory", "m").stdout.split()[1] == "200"
    mistake = cli("concepts", "predict", "test.csv", "--memory", "m", "--attribute", "clas")
    assert mistake.returncode == 2 and "did you mean 'class'" in mistake.stderr and not mistake.stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CSV),
        ("marks.csv", FRAME.to_csv(index=False, na_rep="?")),
        ("WINDOWS.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("german.csv", FRAME.to_csv(index=False, sep=";", decimal=",")),
        ("tabs.tsv", FRAME.to_csv(index=False, sep="\t")),
        ("spaced.csv", "\n" + CSV.replace(",", " , ").replace("\n", "\n\n") + ",,,,,,,,\n"),
        ("trailing.csv", CSV.replace("\n", ",\n")),
        ("indexed.csv", FRAME.to_csv()),
        ("lines.jsonl", ROWS),
        ("nulls.jsonl", "\ufeff" + FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n")),
        ("columns.parquet", FRAME.set_axis(range(9, 249)[::-1]).to_parquet(index=True)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_way_of_saving_gives_the_same_memory(concepts, name, content):
    concepts("learn", write(name, content), "--memory", "m")
    assert described(Concepts.load("m").root) == described(Concepts().fit(ROWS).root)


def test_a_terminal_without_a_letter_gets_its_code(concepts, cli, monkeypatch):
    concepts("learn", write("names.csv", "name\nZoë\n"), "--memory", "m")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Zo\\xeb" in cli("concepts", "show", "--memory", "m", "--attribute", "name").stdout


def test_learning_extends_a_memory(concepts):
    rows = ROWS + furniture(0, 30)
    concepts("learn", write("first.jsonl", rows[::2]), "--memory", "m")
    assert concepts("learn", write("second.jsonl", rows[1::2]), "--memory", "m", "--json")["total"] == 270
    assert described(Concepts.load("m").root) == described(Concepts().fit(rows[::2] + rows[1::2]).root)


def test_composites_in_parquet(concepts):
    pieces = furniture(0, 120)
    pandas.DataFrame(pieces[:80]).to_parquet("train.parquet")
    concepts("learn", "train.parquet", "--memory", "m")
    answer = concepts("predict", write("test.jsonl", pieces[80:]), "--memory", "m", "--attribute", "class", "--json")
    assert answer["predictions"] == classes(pieces[80:])


def test_the_memory_says_how_a_column_is_read(concepts):
    concepts("learn", write("train.csv", "doors,class\n2,small\n4,medium\n5more,large\n"), "--memory", "m")
    answer = concepts("predict", write("test.csv", "Doors\n4\n2\n"), "--memory", "m", "--attribute", "class", "--json")
    assert answer["predictions"] == ["medium", "small"]


def test_letter_case_is_forgiven_in_asking_and_pointed_out_in_learning(concepts, cli):
    concepts("learn", write("train.csv", CSV), "--memory", "m")
    shouted = json.loads(json.dumps(ROWS).upper())
    for file in (write("test.csv", CSV.upper()), write("test.jsonl", shouted)):
        assert concepts("predict", file, "--memory", "m", "--attribute", "class", "--json")["predictions"] == classes(
            ROWS
        )
    assert "'class': 'k3' and 'K3' are learned as two" in cli("concepts", "learn", "test.csv", "--memory", "m").stderr


def test_classes_that_are_numbers_are_predicted_as_such(concepts):
    write("codes.csv", FRAME.assign(**{"class": FRAME["class"].str[1]}).to_csv(index=False))
    for options in ([], ["--nominal", "class"]):
        concepts("learn", "codes.csv", "--memory", f"m{len(options)}", *options)
        answer = concepts("predict", "codes.csv", "--memory", f"m{len(options)}", "--attribute", "class", "--json")
        assert answer["predictions"] == [int(name[1]) for name in classes(ROWS)]


def test_names_that_look_like_numbers_stay_as_written(concepts):
    concepts("learn", write("t.csv", "a,class\nx,007\ny,7\nz,1.10\n"), "--memory", "m", "--nominal", "class")
    answer = concepts("predict", "t.csv", "--memory", "m", "--attribute", "class", "--json")
    assert answer["predictions"] == ["007", "7", "1.10"]


def test_quoted_cells_may_span_lines_and_headers_may_be_long(concepts):
    name = "n" * 200_000
    concepts("learn", write("notes.csv", f'{name},b\n1,"one\n""two"""\n2,x\n'), "--memory", "m")
    expected = Concepts().fit([{name: 1, "b": 'one\n"two"'}, {name: 2, "b": "x"}])
    assert described(Concepts.load("m").root) == described(expected.root)


def test_a_row_with_nothing_known_keeps_its_place(concepts):
    concepts("learn", write("train.csv", "a,b,class\nx,x,p\nx,x,p\ny,y,q\n"), "--memory", "m")
    answer = concepts("predict", write("t.csv", "a,b\n?,?\ny,\n"), "--memory", "m", "--attribute", "class", "--json")
    assert answer["predictions"] == ["p", "q"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", "", "is empty"),
        ("header.csv", "a,b\n", "has no instances"),
        ("ragged.csv", "a,b\n1,2\n1,2,3\n", "Row #3: Expected 2 columns, got 3"),
        ("titled.csv", "My data,,\na,b,c\n1,2,3\n", "no title above it"),
        ("heading.csv", "My data\na,b,c\n1,2,3\n", "no title above it"),
        ("units.csv", "n\nkg\n1\n2\n3\n", "row 1: n: 'kg' among numbers"),
        ("twice.csv", "a,a\n1,2\n", "two columns have the name 'a'"),
        ("typo.csv", "n\n" + "1.5\n" * 20 + "l.5\n", "row 21: n: 'l.5' among numbers"),
        ("huge.csv", "n\n1\n1e200\n", "row 2: n: a number must be finite"),
        ("open.csv", 'a,b\n1,"x\ny"\n2,"y\n3,z\n', "line 4: a quote is not closed"),
        ("inches.csv", 'a,b\n1,"x\n2,y\n3,"z\n', "line 2: a quote is not closed"),
        pytest.param("long.jsonl", "{}\n" + "x" * (2**24 + 1), "line 2: a line may have at most", id="long.jsonl"),
        ("digits.jsonl", '{"a": ' + "1" * 5_000 + "}", "line 1: a number has too many digits"),
        ("latin.csv", "a\ncafé\n".encode("latin-1"), "not UTF-8"),
        ("broken.jsonl", '{"a": 1}\n\n{"a": \n', "line 3: not valid JSON"),
        ("list.jsonl", '{"a": 1}\n[1]\n', "line 2: an instance must be an object"),
        ("deep.jsonl", '{"parts": [' * 5_000 + "]}" * 5_000, "line 1: .*nested"),
        ("fake.parquet", "a,b\n", "Parquet"),
        ("table.xlsx", "", "must end in one of"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-9:] and len(value) < 14 else "",
)
def test_a_bad_file_is_named_and_loses_nothing(concepts, name, content, cause):
    concepts("learn", write("good.csv", CSV), "--memory", "m")
    before = Path("m").read_bytes()
    with pytest.raises(UsageError, match=f"(?s)^{name}: .*{cause}"):
        concepts("learn", write(name, content), "--memory", "m")
    assert Path("m").read_bytes() == before


def test_a_file_that_is_no_memory_is_never_overwritten(concepts):
    with pytest.raises(UsageError, match=r"data\.csv: not a memory"):
        concepts("learn", write("data.csv", CSV), "--memory", "data.csv")
    assert Path("data.csv").read_text() == CSV


def test_the_tree_as_text_and_as_json(concepts):
    concepts("learn", write("data.csv", "colour,size\nred,1\nred,1\nblue,9\n"), "--memory", "m")
    root, larger, smaller = concepts("show", "--memory", "m").splitlines()
    assert "colour=red 67%" in root and larger.startswith("├─") and "  2  size=1, colour=red" in larger
    assert smaller.startswith("└─") and "colour=blue" in smaller
    top = concepts("show", "--memory", "m", "--json")["objects"]
    assert top["values"] == {"colour": {"red": 2, "blue": 1}} and [each["count"] for each in top["children"]] == [2, 1]


def test_a_users_text_stays_text(concepts):
    texts = ["<script>&", "$\\frac{$", "\x1b[2J"]
    concepts("learn", write("data.jsonl", [{"a": text} for text in texts]), "--memory", "m")
    assert "\x1b" not in concepts("show", "--memory", "m", "--picture", "tree.svg")
    drawn = "".join(xml.etree.ElementTree.parse("tree.svg").getroot().itertext())
    assert texts[0] in drawn and texts[1] in drawn
    concepts("show", "--memory", "m", "--picture", "new/tree.png")
    assert Path("new/tree.png").read_bytes().startswith(b"\x89PNG")
