"""The default learner: several models that need no tuning, mixed by their record."""

from regretless._engine.supervised.pool.pool import Pool

__all__ = ["Pool"]
