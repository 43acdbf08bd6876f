from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sketches.views import comparable, every_sketch, random_view, steps
from vastream.tables.parts import parts


@settings(max_examples=15)
@given(st.integers(0, 1_000), steps(), st.randoms())
def test_every_sketch_gives_one_answer_however_rows_are_split_and_merged(
    tmp_path_factory, seed, path, random
):
    view, _ = random_view(tmp_path_factory.mktemp("laws"), seed, path)
    for sketch in every_sketch(view.table):
        whole, zero = comparable(view.result(sketch)), sketch.combine([])
        small = [sketch.create(each) for each in parts(view.table, view.where, rows=60)]
        random.shuffle(small)
        cut = random.randint(0, len(small))
        assert comparable(sketch.combine(small)) == whole
        assert (
            comparable(sketch.combine([sketch.combine(small[cut:]), zero, sketch.combine(small[:cut])]))
            == whole
        )
