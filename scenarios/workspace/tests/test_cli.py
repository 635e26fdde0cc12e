import pytest
from stockroom.cli import main


@pytest.fixture
def stockroom(tmp_path):
    def run(*args):
        return main(["--db", str(tmp_path / "stock.db"), *args])

    run("add", "MUG-0001", "Enamel mug", "--reorder-point", "5", "--case-size", "6")
    run("receive", "MUG-0001", "north", "12", "PO-1")
    return run


def test_reorder_counts_holds_and_rounds_up_to_cases(stockroom, capsys):
    assert stockroom("reserve", "ORD-1", "MUG-0001", "9") == 0
    assert stockroom("reorder") == 0
    assert capsys.readouterr().out.splitlines() == [
        "MUG-0001 north 9",
        "sku,available,reorder_point,order_units",
        "MUG-0001,3,5,12",
    ]


def test_a_repeated_count_corrects_once(stockroom, capsys):
    stockroom("count", "mug-0001\r", "north", "10", "COUNT-7")
    stockroom("count", "MUG-0001", "north", "10", "COUNT-7")
    assert capsys.readouterr().out.split() == ["-2", "+0"]


@pytest.mark.parametrize(
    ("sku", "units", "code"),
    [("mug", "1", "invalid_input"), ("PEN-0002", "1", "unknown_sku"), ("MUG-0001", "13", "out_of_stock")],
)
def test_a_refusal_prints_its_code(stockroom, capsys, sku, units, code):
    assert stockroom("reserve", "ORD-1", sku, units) == 1
    assert capsys.readouterr().err.startswith(f"{code}: ")
