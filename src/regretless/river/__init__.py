"""regretless as River estimators. It needs the extra ``river``."""

from regretless._extras import require

require("river", extra="river")

from regretless.river._estimators import Classifier, Detector, Regressor, load  # noqa: E402
from regretless.river._policy import Policy  # noqa: E402

__all__ = ["Classifier", "Detector", "Policy", "Regressor", "load"]
