import minibp as bp
from tests.data.helpers import make_frame_with_text
from tests.helpers import make_mixed_type_frame


def test_fit_learns_from_every_column_type(mixed_type_model):
    assert bp.evaluate(mixed_type_model, *make_mixed_type_frame(1, 500)).rmse < 0.2
    encodings = {column.name: column.became for column in mixed_type_model.columns_}
    assert encodings["day"] == "timestamp; cyclical encoding (week, year)"
    assert encodings["size"].startswith("numeric; missing indicator")
    assert encodings["colour"].startswith("one-hot, 3 categories")
    summary = mixed_type_model.summary()
    assert "dropped: text is nearly all unique" in summary
    assert "Ensemble weights: " in summary


def test_description_of_single_category_is_singular():
    model = bp.Regressor(2, 1).fit(make_frame_with_text(["red"]), range(30))
    assert model.columns_[1].became == "one-hot, 1 category"
