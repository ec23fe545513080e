from typing import Any, Self

from sklearn.base import RegressorMixin

from matchstick._frames import Array
from matchstick._incremental import IncrementalEstimator


class Regressor(RegressorMixin, IncrementalEstimator):  # type: ignore[misc]
    """Predicts one amount, or several.

    A setting that is None takes its value from `config`, or else the default of `matchstick train`.
    The config's key for each one is in brackets.

    Parameters
    ----------
    layers : the network, such as `[{"type": "dense", "units": 64}, "relu", "dense"]`
        (`model.layers`)
    loss : a name, or a dict with its options (`loss`)
    epochs, batch_size : the passes over the rows, and the rows in a step (`training`)
    learning_rate : the optimizer's rate (`optimizer.learning_rate`)
    patience : stops after so many epochs without a better one (`training.patience`)
    metric : the score that chooses the best epoch, such as "mae" (`training.metric`)
    ensemble : the number of networks to average (`training.ensemble`)
    validation : the share of the rows to hold out, or 0 (`data.validation`)
    categorical, ignore : columns to read as categories, and to leave out, by name or index (`data`)
    device : "auto", "cpu", "cuda" or "cuda:N" (`training.device`)
    threads : the most threads for training on a CPU (`training.threads`)
    random_state : the seed of the weights and the shuffles (`training.seed`)
    verbose : whether to print the decisions and the progress to standard error
    config : any config, as a dict. X and y take the place of its `data.train` and `data.target`.

    Attributes
    ----------
    n_features_in_, feature_names_in_ : the columns of X, with those that training left out
    output_names_ : what each output of the model stands for
    feature_importances_ : each column's share of the influence on the training rows' predictions
    config_, notes_ : what training decided, as a config and as sentences
    summary_, history_ : the scores and the epochs, as in a run folder's files
    leaderboard_ : a sweep's candidates, best first
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _task(self, y: Any, targets: int) -> str:
        return "regression"

    def _in_order(self, values: Array, axis: int) -> Array:
        return values.squeeze(axis) if values.shape[axis] == 1 else values

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Takes a step for each `batch_size` rows, in their order.

        It goes on from the model so far. If there is none, these rows decide the preprocessing, so
        they should be typical. Tensors on a GPU are used as they are, with no preprocessing.
        """
        return self._partial_fit(X, y, sample_weight, None)

    def predict(self, X: Any) -> Any:
        """A value for each row, or a column for each of `output_names_` if there are several.

        A table's columns are found by name. A tensor on a GPU gives a tensor there.
        """
        values = self._fitted().values(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The low and high ends of intervals that hold about the share `level` of true values."""
        rows = self._fitted().rows_of(X)
        low, high = rows.intervals(level)
        shape = (rows.count, len(low) // rows.count if rows.count else 1)
        return self._in_order(low.reshape(shape), 1), self._in_order(high.reshape(shape), 1)
