"""Models of normality for ``Detector``, what it hands back, and ways to try it out."""

from regretless._engine.detect.models import PCA, Autoencoder, Gaussian, KMeans, Scores
from regretless._jobs.detect.contamination import contaminate
from regretless._jobs.detect.evaluation import Evaluation, evaluate
from regretless._jobs.detect.findings import Deviation, Findings, Incident, Reason, Verdict
from regretless._jobs.detect.report import DetectorReport

__all__ = [
    "PCA",
    "Autoencoder",
    "DetectorReport",
    "Deviation",
    "Evaluation",
    "Findings",
    "Gaussian",
    "Incident",
    "KMeans",
    "Reason",
    "Scores",
    "Verdict",
    "contaminate",
    "evaluate",
]
