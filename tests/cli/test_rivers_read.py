from pathlib import Path


def test_a_reading_has_the_products_unit_and_the_files_own(run):
    Path("a.csv").write_text("station,datetime,stage (cm)\n007,2019-01-01T00:00:00-07:00,50\n")
    assert run("rivers read a.csv --format jsonl").rows == [
        {
            "station": "007",
            "time": "2019-01-01T07:00:00Z",
            "attribute": "gage_height",
            "value": 0.5,
            "unit": "m",
            "source_column": "stage (cm)",
            "source_value": 50,
            "source_unit": "cm",
            "qualifier": None,
        }
    ]
