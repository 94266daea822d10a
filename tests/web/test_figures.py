"""The page's figures say what is so, and say when they are old."""

import re
from datetime import datetime, timedelta

from playwright.sync_api import expect

from rig.deployment import host_asks
from rig.ipc import ask
from rig.page import forgive, region, visit


def card(page, subcluster):
    return page.get_by_role("article", name=subcluster)


def open_detail(page, admin):
    visit(page, admin, "node")
    page.get_by_role("link", name="nightly").click()
    return region(page, "Why it waits")


def test_each_subcluster_shows_how_full_it_is(deployment, admin, page):
    deployment.do("fill", "sc1")
    deployment.do("fill", "sc2", leave_mb=12288)

    visit(page, admin)

    expect(card(page, "sc0")).to_contain_text("Used 0% of 96 GiB")
    expect(card(page, "sc2")).to_contain_text("Used 88% of 96 GiB")
    expect(card(page, "sc2").locator(".bar rect")).to_have_attribute("width", "87.5%")
    expect(region(page, "Sub-clusters")).to_contain_text("63% of 288 GiB used")
    page.get_by_role("link", name="This node").click()
    expect(card(page, "sc1")).to_contain_text("Headroom 0 MiB")


def test_a_restarted_rm_does_not_look_full(deployment, admin, page):
    job = deployment.start_job()
    job.allocate(asks=[ask(4)])
    job.settle(4)

    deployment.do("restart", "sc1")
    job.beat_until(lambda: job.at("sc1")["calls"].get("allocate", 0) > 3, "calls to the new RM")
    visit(page, admin)

    expect(card(page, "sc1")).to_contain_text("Free 94 GiB")
    page.get_by_role("link", name="This node").click()
    expect(card(page, "sc1")).to_contain_text("Headroom not reported")


def test_asks_that_can_go_nowhere_are_counted_and_name_their_cause(deployment, admin, page):
    job = deployment.start_job(name="nightly")
    admin.drain("sc1")
    admin.call("PUT", "/v1/nodes/sc1-a/drain", {"reason": "going"})
    job.allocate(asks=host_asks(40, "sc1-a", relaxed=False))

    detail = open_detail(page, admin)

    expect(detail).to_contain_text("40 pending 40 asked nowhere")
    expect(detail).to_contain_text("It names sc1-a (drained). sc1: It is drained")


def test_why_it_waits_names_the_label(deployment, admin, page):
    job = deployment.start_job(name="nightly")
    admin.drain("sc0")
    admin.drain("sc1")
    job.allocate(asks=[ask(40) | {"label": "gpu"}])

    expect(open_detail(page, admin)).to_contain_text("It needs the label gpu. sc0: It is drained")


def test_charts_of_an_idle_node_put_old_samples_in_the_past_and_nothing_between(admin, page):
    activity = admin.get("/v1/activity")
    now = datetime.fromisoformat(admin.get("/v1/status")["started_at"].replace("Z", "+00:00"))

    def sample(age, applications, granted):
        figures = {"pending": 0, "containers": 0, "granted": granted}
        time = (now - timedelta(seconds=age)).isoformat()
        return {"time": time, "applications": applications, "subclusters": {"sc0": figures}}

    # Two short jobs, minutes ago. The sample that ends each has its last grants.
    samples = [sample(282, 1, 8), sample(280, 0, 8), sample(182, 1, 8), sample(180, 0, 8)]
    activity |= {"now": now.isoformat(), "samples": samples}
    page.route("**/v1/activity", lambda route: route.fulfill(json=activity))
    visit(page, admin, "node")

    chart = page.get_by_role("img", name="Grants a second: 0 now")
    is_drawn = """(area, age) => {
      const axis = area.ownerSVGElement.querySelector("line");
      const [left, right, y] = [axis.x1, axis.x2, axis.y1].map((one) => one.baseVal.value);
      return area.isPointInFill(new DOMPoint(right - (right - left) * age / 300, y - 5));
    }"""
    area = chart.locator("polygon").first
    assert [age for age in (281, 230, 181, 90, 1) if area.evaluate(is_drawn, age)] == [281, 181]


def test_an_open_application_says_that_the_daemon_is_down(deployment, admin, page, errors):
    deployment.start_job(name="nightly")
    expect(open_detail(page, admin)).to_contain_text("It is waiting for nothing")

    deployment.daemon.stop()
    expect(page.locator("#alerts")).to_contain_text(re.compile("unreachable. What you see is from"))
    deployment.daemon.start()

    expect(page.locator("body")).not_to_contain_text("unreachable")
    forgive(errors, "net::ERR_")


def test_a_quiet_am_does_not_keep_a_dead_rm_up(deployment, admin, page):
    job = deployment.start_job()
    job.beat_until(lambda: admin.subclusters()["sc1"]["health"] == "up", "sc1 to be up")
    visit(page, admin)

    deployment.do("stop", "sc1")
    expect(card(page, "sc1")).to_contain_text("Down")
    deployment.do("start", "sc1")

    expect(card(page, "sc1")).to_contain_text("Up")
