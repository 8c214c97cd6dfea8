"""Opening a saved model of any kind."""

import os
from typing import Any

from regretless._estimators.classifier import Classifier
from regretless._estimators.detector import Detector
from regretless._estimators.regressor import Regressor
from regretless._ground import archive
from regretless._jobs.detect.job import Detection
from regretless._jobs.kinds import job_from_archive
from regretless._jobs.supervised.job import Supervised


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by ``save`` or by the command line. It resumes exactly and runs no code.

    Raises ``InputError`` for a file that is damaged, foreign, or from a newer version.
    """
    job = archive.read(path, job_from_archive)
    if isinstance(job, Detection):
        return Detector._around(job)
    if isinstance(job, Supervised):
        return (Classifier if job.classifies else Regressor)._around(job)
    return job
