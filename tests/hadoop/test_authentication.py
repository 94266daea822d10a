"""Who may enter. The home RM takes the same tests, which shows what Hadoop's own answer is."""

import pytest

from rig.driver import JavaError


@pytest.fixture(params=["proxy", "home-rm"])
def scheduler(request, cluster):
    if request.param == "proxy":
        return request.getfixturevalue("daemon").ipc
    return cluster.schedulers[cluster.home]


@pytest.mark.parametrize(
    ("alteration", "exception"),
    [
        ("copyWithWrongPassword", "javax.security.sasl.SaslException"),
        (
            "copyForUnknownApplication",
            "org.apache.hadoop.security.token.SecretManager$InvalidToken",
        ),
    ],
    ids=["wrong-password", "unknown-token"],
)
def test_bad_token_is_refused_and_the_real_am_still_enters(
    cluster, scheduler, tmp_path, alteration, exception
):
    tokens = cluster.new_application().tokens
    cluster.driver.call("driver", alteration, tokens, tmp_path / "altered.tokens")

    with pytest.raises(JavaError) as refusal:
        cluster.master(scheduler, tmp_path / "altered.tokens").register()

    assert refusal.value.class_name == exception
    assert cluster.master(scheduler, tokens).register().queue.removeprefix("root.") == "default"


def test_am_without_a_token_is_refused(cluster, scheduler):
    with pytest.raises(JavaError) as refusal:
        cluster.master(scheduler, None).register()

    assert refusal.value.class_name == "org.apache.hadoop.security.AccessControlException"
