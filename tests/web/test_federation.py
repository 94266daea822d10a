"""What the page shows of the whole federation, on a node that runs no AM."""

import re

import pytest
from playwright.sync_api import expect

from rig.admin import Admin
from rig.ipc import ask
from rig.page import change, overflow, region, visit


@pytest.fixture
def elsewhere(deployment):
    """The API of a node that runs no AM."""
    return Admin.of(deployment.add_node("elsewhere"))


def start_spread_job(deployment, **submission):
    """Besides its AM, it has two containers in sc0 and two in sc1."""
    job = deployment.start_job(**{"name": "nightly", "user": "ann", "queue": "etl"} | submission)
    job.allocate(asks=[ask(4)])
    assert job.settle(4) == {"sc0": 2, "sc1": 2}
    return job


def search(page, text):
    page.get_by_role("searchbox", name="Find a job").fill(text)
    page.keyboard.press("Enter")


def test_the_page_opens_on_queues_and_jobs_of_other_nodes(deployment, elsewhere, page):
    job = start_spread_job(deployment)
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(6, priority=2)])
    job.await_pending(sc0=3, sc1=3)

    visit(page, elsewhere)

    queue = page.get_by_role("listitem", name="root.etl")
    expect(queue).to_contain_text("5 GiB used, 6 GiB pending")
    cell = queue.get_by_role("group", name="sc1")
    expect(cell).to_have_text("sc1 weight 50% 2 GiB used, 3 GiB pending")
    # The fullest cell, sc0, has 6 GiB. Half of the queue's 11 GiB is 5.5.
    lengths = [
        cell.locator(shape).get_attribute(name)
        for shape, name in [("rect >> nth=0", "width"), (".pending", "width"), ("line", "x1")]
    ]
    assert [float(text[:-1]) * 6 / 100 for text in lengths] == pytest.approx([2, 3, 5.5])
    expect(region(page, "Running jobs")).to_contain_text("5 containers sc0 3 sc1 2")


def test_an_orphan_is_flagged_and_comes_first(deployment, elsewhere, page):
    orphan = start_spread_job(deployment, name="lost")
    start_spread_job(deployment)
    deployment.daemon.stop()
    deployment.do("kill", "sc0", application=orphan.id)

    visit(page, elsewhere)

    jobs = region(page, "Running jobs")
    expect(jobs).to_contain_text("2 jobs 1 orphaned")
    expect(jobs.get_by_role("listitem")).to_contain_text(["lostOrphaned", "nightly"])


def test_a_drain_shows_what_remains_and_whose_it_is(deployment, elsewhere, page):
    job = start_spread_job(deployment)
    elsewhere.drain("sc1", "new disks")
    elsewhere.drain("sc2", "unused")
    visit(page, elsewhere)
    busy, empty = (region(page, "Drains").get_by_role("listitem").nth(i) for i in (0, 1))
    expect(busy).to_contain_text("2 containers left")
    expect(busy).to_contain_text("nightly ann 2")
    expect(empty).to_contain_text("No container is left")

    deployment.sim.command("complete", container=job.at("sc1")["containers"][0]["id"])

    expect(busy).to_contain_text("1 container left, of 2 at")
    expect(busy.locator(".bar rect")).to_have_attribute("width", "50%")


def test_partial_answers_say_so_and_show_no_zero_for_the_silent_rm(deployment, elsewhere, page):
    job = start_spread_job(deployment)
    elsewhere.drain("sc1")
    deployment.do("stop", "sc1")

    visit(page, elsewhere)

    partial = re.compile("This answer is partial.*sc1: ")
    for name in ("Sub-clusters", "Drains", "Queues", "Running jobs"):
        expect(region(page, name)).to_contain_text(partial)
    expect(region(page, "Drains")).to_contain_text("It is not known how many")
    cell = page.get_by_role("listitem", name="root.etl").get_by_role("group", name="sc1")
    expect(cell).to_contain_text("unknown")
    search(page, job.id)
    expect(region(page, "Job")).to_contain_text(partial)


def test_a_containers_id_leads_to_its_job_and_to_containers_everywhere(deployment, elsewhere, page):
    job = start_spread_job(deployment)
    sought = job.at("sc1")["containers"][1]["id"]
    visit(page, elsewhere)

    page.keyboard.type(f"/http://sc1-a:8042/node/containerlogs/{sought}/ann\n")

    expect(page.get_by_role("heading", name="nightly")).to_be_visible()
    expect(region(page, "Job")).to_contain_text(re.compile(r"MB-seconds \d"))
    expect(region(page, "Job")).to_contain_text("5 containers sc0 3 sc1 2")
    rows = page.locator("#containers tbody tr")
    expect(rows).to_have_count(5)
    expect(rows.first).to_contain_text(sought)
    expect(rows.first.get_by_role("link")).to_have_attribute("href", re.compile(f"^http.*{sought}"))
    page.get_by_label("Filter containers").fill("sc1")
    expect(rows).to_have_count(2)


def test_every_form_of_an_id_finds_the_job(deployment, admin, page):
    job = deployment.start_job(name="nightly")
    _, stamp, number = job.id.split("_")
    visit(page, admin)

    for text in [
        f"  {job.id}\u00a0",
        f"job_{stamp}_{number}",
        f"APPATTEMPT_{stamp}_{number}_000001",
        f"attempt_{stamp}_{number}_m_000003_0",
        f"application_{stamp}_{int(number)}",
        f"application_{stamp[:5]} {stamp[5:]}_{number[:2]} {number[2:]}",
        f"12:00:01 INFO Client: Submitted {job.id} 3 times",
        f"http://rm:8088/login?to=%2Fproxy%2F{job.id}%2F",
    ]:
        search(page, text)
        expect(page).to_have_url(re.compile(f"#job\\?id={job.id}$"))
        expect(page.get_by_role("heading", name="nightly")).to_be_visible()
        page.go_back()
        expect(region(page, "Queues")).to_be_visible()
    search(page, f"application_{stamp}_9999")
    expect(region(page, "Job")).to_contain_text("No RM knows this application")
    search(page, "NIGHT")
    expect(page.get_by_role("link", name="nightly")).to_be_visible()
    expect(page.get_by_label("Part of the name")).to_have_value("NIGHT")


def test_only_a_web_address_becomes_a_link_to_logs(deployment, admin, page):
    job = deployment.start_job()
    answer = admin.get(f"/v1/federation/applications/{job.id}")
    answer["containers"][0]["log_url"] = "javascript:alert(1)//http://x"
    page.route("**/v1/federation/applications/*", lambda route: route.fulfill(json=answer))

    visit(page, admin, f"job?id={job.id}")

    expect(page.locator("#containers tbody tr")).to_have_count(1)
    expect(region(page, "Containers").get_by_role("link")).to_have_count(0)


def test_links_filters_back_and_a_reload_keep_to_the_address(deployment, admin, page):
    start_spread_job(deployment, queue="root.etl.daily")
    deployment.start_job(name="other", user="a&b", queue="adhoc")
    change(admin, "etl", policy="home")
    visit(page, admin)
    names = page.locator("#job-list .name")

    page.get_by_role("link", name="root.etl.daily").click()
    expect(names).to_have_text(["nightly"])
    page.get_by_role("textbox", name="Queue").clear()
    page.get_by_label("User", exact=True).fill("a&b")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["other"])
    page.reload()
    expect(names).to_have_text(["other"])
    page.go_back()
    expect(names).to_have_text(["nightly"])
    expect(page.get_by_label("User", exact=True)).to_have_value("")
    page.go_back()
    page.get_by_role("link", name="home", exact=True).click()

    expect(page.get_by_role("combobox", name="Queue")).to_have_value('["etl"]')


def test_the_rms_are_asked_seldom_and_only_for_what_is_in_sight(admin, page):
    page.set_viewport_size({"width": 1280, "height": 2000})
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    asked = []
    page.on("request", lambda call: asked.extend(re.findall(r"/v1/federation/(\w+)", call.url)))
    visit(page, admin)
    expect(region(page, "Queues")).to_contain_text("root.default")
    expect(region(page, "Running jobs")).to_contain_text("No job is running")

    def asked_within(seconds):
        """Lets the time pass, and the page draw itself. Its requests go out in order."""
        page.clock.fast_forward(seconds * 1000)
        page.evaluate("dispatchEvent(new Event('scrollend'))")
        with page.expect_response("**/healthz"):
            page.evaluate("void fetch('healthz')")
        seen = sorted(asked)
        asked.clear()
        return seen

    asked.clear()
    assert asked_within(9) == []
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    assert asked_within(20) == []
    page.set_viewport_size({"width": 1280, "height": 100})
    page.evaluate("delete document.hidden")
    assert asked_within(20) == []
    page.set_viewport_size({"width": 1280, "height": 2000})
    assert asked_within(1) == ["applications", "queues"]
    page.get_by_role("link", name="Policies").click()
    expect(page.get_by_label("sc0 weight")).to_be_visible()
    assert asked_within(20) == []


def serve_a_large_federation(page, admin):
    """64 sub-clusters, 1,000 queues and 10,000 jobs, made by multiplying real answers."""
    ids = [f"sc{i}" for i in range(64)]
    member = admin.subclusters()["sc1"]
    capacity = admin.get("/v1/capacity")["subclusters"]["sc1"]
    queue = next(q for q in admin.get("/v1/federation/queues")["queues"] if q["subclusters"])
    (job,) = admin.get("/v1/federation/applications")["applications"]
    job["subclusters"] = [job["subclusters"][0] | {"id": one} for one in ids]

    def numbered(n):
        cells = [
            queue["subclusters"][0] | {"id": one, "used_memory_mb": 1024 * n}
            for one in ids[: 64 if n > 980 else 4]
        ]
        return queue | {"queue": f"root.q{n}", "subclusters": cells}

    def serve(path, answer):
        page.route(f"**/v1/{path}", lambda route: route.fulfill(json=answer))

    def serve_jobs(route):
        limit = int(re.search(r"limit=(\d+)", route.request.url)[1])
        jobs = [job | {"id": f"application_1_{n:04}"} for n in range(limit)]
        route.fulfill(json={"applications": jobs, "total": 10000, "orphaned": 0, "unanswered": []})

    serve("subclusters", {"subclusters": [member | {"id": one} for one in ids]})
    serve("capacity", {"subclusters": dict.fromkeys(ids, capacity)})
    serve("federation/queues", {"queues": [numbered(n) for n in range(1000)], "unanswered": []})
    page.route(re.compile(r"/v1/federation/applications\?"), serve_jobs)


def test_a_large_federation_makes_a_small_document(deployment, admin, page):
    start_spread_job(deployment)
    serve_a_large_federation(page, admin)
    page.set_viewport_size({"width": 360, "height": 640})
    visit(page, admin)
    names = region(page, "Queues").locator(".name")

    expect(names.first).to_have_text("root.q999")
    page.get_by_role("button", name="Next queues").press("Enter")
    expect(names.first).to_have_text("root.q989")
    page.get_by_role("button", name="Figures of root.q989").press("Enter")
    expect(page.get_by_role("group", name="sc63")).to_contain_text("989 GiB used")
    assert overflow(page) == 0
    page.get_by_role("link", name="See more").click()
    expect(page.locator("#job-list")).to_contain_text("10,000 jobs")
    expect(page.locator("#job-list li").first).to_contain_text("61 others")

    assert page.locator("*").count() < 10000
    page.go_back()
    page.get_by_label("Filter queues").fill("q500")
    expect(names).to_have_text(["root.q500"])
