"""Small neural networks for tables and arrays, as scikit-learn estimators."""

from matchstick._classifier import Classifier
from matchstick._estimator import Explanation
from matchstick._loading import load
from matchstick._model import DataWarning
from matchstick._native import version as __version__
from matchstick._regressor import Regressor
from matchstick._report import Report

__all__ = ["Classifier", "DataWarning", "Explanation", "Regressor", "Report", "__version__", "load"]
