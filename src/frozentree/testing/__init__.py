"""Property tests for anyone's tree learner: Hypothesis `strategies`, and the `laws` to hold."""

from frozentree._model.errors import needs_extra

with needs_extra("testing"):
    import hypothesis  # noqa: F401
