import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import PENGUINS, TINY, blobs, line

from matchstick import Classifier, Regressor

pytestmark = pytest.mark.filterwarnings("ignore::matchstick.DataWarning")

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Repeating a row changes the batches and the validation split, and a weight doesn't."
    ),
    "check_dtype_object": (
        "A dict in a cell raises a ValueError that names the column, where it wants a TypeError."
    ),
    "check_regressor_data_not_an_array": (
        "It wants one model from an array and a frame, but a table's columns get a richer encoding."
    ),
    "check_methods_subset_invariance": (
        "One row alone is summed in another order, which can round a float32 by more than its 1e-7."
    ),
}


@parametrize_with_checks(
    [Classifier(**TINY), Regressor(**TINY)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_cross_validation_takes_a_frame_with_text_and_gaps():
    penguins = pd.read_csv(PENGUINS)
    X, y = penguins.drop(columns="species"), penguins["species"]
    assert cross_val_score(Classifier(**TINY), X, y, cv=3, scoring="roc_auc_ovr").min() > 0.95


def test_a_grid_search_over_a_pipeline_finds_the_setting_that_learns():
    pipeline = make_pipeline(PolynomialFeatures(), Regressor(**TINY))
    search = GridSearchCV(pipeline, {"regressor__learning_rate": [1e-7, 0.02]}, cv=2).fit(*line())
    assert search.best_params_ == {"regressor__learning_rate": 0.02}
    assert search.best_score_ > 0.9


def test_a_pickle_keeps_the_model_and_its_attributes():
    X, y = blobs()
    model = Classifier(**TINY, ignore=[1]).fit(X, y.astype(str))
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert copy.predict(X).dtype == y.astype(str).dtype
    assert (copy.history_, copy.report()) == (model.history_, model.report())


def test_dask_spreads_a_search_over_other_processes():
    X, y = blobs()

    def search():
        grid = GridSearchCV(
            Classifier(**TINY), {"epochs": [1, 9]}, scoring="neg_log_loss", cv=2, n_jobs=-1
        )
        return grid.fit(X, y).cv_results_["mean_test_score"]

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, joblib.parallel_config("dask"):
        spread = search()
        fitted = client.submit(Classifier(**TINY).fit, X, y).result()
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    with joblib.parallel_config("sequential"):
        assert np.array_equal(spread, search())
    assert sum(tasks.values()) > 1
    assert fitted.score(X, y) > 0.9
