"""The rig runs the Hadoop that it was asked for, or a passing suite would prove nothing of it."""

import re
from xml.etree import ElementTree

import pytest

from rig.hadoop_versions import SCHEDULER, version_of
from rig.paths import ROOT


@pytest.mark.usefixtures("hadoop")
def test_each_rm_has_the_chosen_version_and_scheduler(federation):
    default = ElementTree.parse(ROOT / "tests/hadoop/pom.xml").findtext(".//{*}hadoop.version")

    for index, subcluster in enumerate(federation.subclusters.values()):
        log = subcluster.resource_manager.log()
        assert re.findall(r"STARTUP_MSG: +version = (\S+)", log) == [version_of(index) or default]
        assert re.findall(r"Using Scheduler: \S+\.scheduler\.(\w+)\.", log) == [SCHEDULER]
