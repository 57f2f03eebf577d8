import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import minibp as bp

X = np.linspace(-1, 1, 20)[:, None]
CLASS_INDICES = np.repeat([0, 1], 10)
DATES = pd.Series(np.array(["2021-03-01", "2021-04-01"], "M8[s]")[CLASS_INDICES])
LOCAL_DATES = DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
DURATIONS = pd.Series(np.array([2, 50], "m8[h]")[CLASS_INDICES])
NANOSECONDS = pd.Series(np.array([1, 2], "m8[ns]")[CLASS_INDICES])
COMPOSED = np.array(["caf\u00e9", "\ud55c"])[CLASS_INDICES]
DECOMPOSED = np.array(["cafe\u0301", "\u1112\u1161\u11ab"])[CLASS_INDICES]

# Each list holds representations of the same labels.
REPRESENTATIONS = {
    "dates": [
        DATES.dt.as_unit("ns"),
        DATES.to_numpy().astype("M8[M]"),
        DATES.dt.date,
        DATES.astype("category"),
        DATES.dt.to_period("M"),
        LOCAL_DATES,
        LOCAL_DATES.tolist(),
        pl.from_pandas(LOCAL_DATES),
        pa.array(LOCAL_DATES).dictionary_encode(),
    ],
    "durations": [
        DURATIONS.dt.as_unit("ns"),
        DURATIONS.to_numpy().astype("m8[h]"),
        DURATIONS.astype("category"),
        DURATIONS.to_numpy().tolist(),
    ],
    "nanosecond durations": [NANOSECONDS, NANOSECONDS.tolist()],
    "nanosecond dates": [DATES[0] + NANOSECONDS, (DATES[0] + NANOSECONDS).tolist()],
    "periods": [DATES.dt.to_period("M"), DATES.dt.to_period("M").astype("category")],
    "text": [COMPOSED, DECOMPOSED, pd.Series(DECOMPOSED)],
}


@pytest.mark.parametrize("representations", REPRESENTATIONS.values(), ids=REPRESENTATIONS)
def test_evaluate_matches_labels_in_every_representation(representations, tmp_path):
    for training_labels in representations:
        fitted_model = bp.Classifier(2, 1).fit(X, training_labels)
        bp.save(fitted_model, tmp_path / "model")
        for model in (fitted_model, bp.load(tmp_path / "model")):
            for labels in representations:
                assert bp.evaluate(model, X, labels).confusion.tolist() == [[10, 0], [0, 10]]
                assert model.score(-X, labels) == 0


def test_evaluate_adds_unknown_dates_as_classes():
    model = bp.Classifier(2, 1).fit(X, DATES.dt.as_unit("ns"))
    labels = DATES.to_numpy().astype("M8[D]")
    labels[0] = "9999-12-31"  # Out of range in nanoseconds.
    evaluation = bp.evaluate(model, X, labels)
    assert evaluation.confusion.tolist() == [[9, 0, 0], [0, 10, 0], [1, 0, 0]]
    assert "2021-03-01" in str(evaluation)


@pytest.mark.parametrize("labels", [CLASS_INDICES, DURATIONS, COMPOSED], ids=["int", "time", "str"])
def test_score_rejects_labels_of_another_type_than_date_classes(labels):
    with pytest.raises(TypeError, match="but the classes are"):
        bp.Classifier(2, 1).fit(X, DATES).score(X, labels)


def test_score_rejects_missing_duration():
    with pytest.raises(ValueError, match=r"missing label .* at row 3"):
        bp.Classifier(2, 1).fit(X, DURATIONS).score(X, DURATIONS.mask(DURATIONS.index == 3))


def test_fit_merges_unicode_forms_into_most_frequent_one():
    labels = [*DECOMPOSED[:3], *COMPOSED[3:12], *DECOMPOSED[12:]]
    model = bp.Classifier(2, 1).fit(X, labels)
    assert model.predict(X).tolist() == [*COMPOSED[:10], *DECOMPOSED[10:]]
    assert len(model.classes_) == 2


def test_unicode_forms_of_group_label_are_one_group():
    with pytest.raises(ValueError, match="at least 2 distinct labels"):
        bp.Regressor(2, 1).fit(X, X, groups=[COMPOSED[0], DECOMPOSED[0]] * 10)
