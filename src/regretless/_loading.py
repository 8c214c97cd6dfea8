"""Opening a saved model of any kind."""

import os
from typing import Any

from regretless._detector import detector_for
from regretless._estimators import estimator_for
from regretless._ground import archive
from regretless._jobs.detect.job import Detection
from regretless._jobs.kinds import job_from_archive
from regretless._jobs.supervised import Supervised


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by ``save`` or by the command line. It resumes exactly and runs no code.

    Raises ``InputError`` for a file that is damaged, foreign, or from a newer version.
    """
    job = archive.read(path, job_from_archive)
    if isinstance(job, Detection):
        return detector_for(job)
    return estimator_for(job) if isinstance(job, Supervised) else job
