"""Which Hadoop the rig runs. The environment chooses, so that any suite can run on another.

RIG_HADOOP     versions that scripts/setup-hadoop has fetched, with commas between them
RIG_SCHEDULER  capacity (the default) or fair
"""

import os

SCHEDULER = os.environ.get("RIG_SCHEDULER", "capacity")
_VERSIONS = os.environ.get("RIG_HADOOP", "").split(",")


def version_of(index: int) -> str:
    """The sub-clusters take the versions in turn. "" is the one in tests/hadoop/pom.xml."""
    return _VERSIONS[index % len(_VERSIONS)]
