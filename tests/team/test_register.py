import pytest
from pydantic import BaseModel

from vastream.core.errors import VastreamError
from vastream.stores.register import Register, transaction


class Word(BaseModel):
    text: str


ONE, OTHER = Register("one", Word), Register("other", Word)


def texts(found):
    return "".join(each.text for each in found)


def test_entries_keep_their_first_order_and_kinds_stay_apart():
    for key, text in (("b/1", "x"), ("a/1", "y"), ("b/2", "z"), ("b/1", "w")):
        ONE.put(key, Word(text=text))
    OTHER.put("b/1", Word(text="o"))
    assert (texts(ONE.all()), texts(ONE.all("b/")), texts(ONE.last(2)), ONE.count("a/")) == (
        "wyz",
        "wz",
        "zy",
        1,
    )
    ONE.trim(1)
    assert (texts(ONE.all()), texts(OTHER.all()), ONE.get("\ud83d")) == ("z", "o", None)


def test_a_transaction_that_fails_changes_no_register():
    ONE.put("a", Word(text="kept"))

    def change():
        with transaction():
            ONE.remove("a")
            OTHER.put("a", Word(text="lost"))
            raise VastreamError

    with pytest.raises(VastreamError):
        change()
    assert (texts(ONE.all()), ONE.changes(), OTHER.all()) == ("kept", 1, [])
