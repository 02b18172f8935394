import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_clingate.tables.order import text_order


@settings(max_examples=300)
@given(
    prefix=st.sampled_from(["", "ENC-", "é", "x" * 35]),
    texts=st.lists(st.tuples(st.sampled_from(["", "0000000", "00000000"]), st.text("01a\x1f", max_size=9)), min_size=1),
)
def test_ids_are_in_the_order_of_their_bytes(prefix, texts):
    ids = [prefix + "".join(parts) for parts in texts]
    assert [ids[row] for row in text_order(pl.Series(ids))] == sorted(ids, key=str.encode)
