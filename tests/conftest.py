"""Hypothesis profiles: "quick" by default, and `--hypothesis-profile=long` by hand."""

import os

from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],  # Explaining a failure takes minutes.
    report_multiple_bugs=False,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "long",
    settings.get_profile("quick"),
    max_examples=int(os.environ.get("EXAMPLES", 1000)),
    derandomize=False,
    print_blob=True,
)
settings.load_profile("quick")
