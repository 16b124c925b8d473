"""In Chromium: images stand beside the diff, and one that is opened by itself can do nothing."""

import pytest
from playwright.sync_api import expect

from pdx.domain.records import Image
from pdx.store.graph import artifacts
from tests.support.images import picture
from tests.support.repos.workspace import WorkspaceDriver
from tests.support.web.browser import assert_usable, visit
from tests.support.web.ui import serving

pytestmark = pytest.mark.browser

# A real GIF, with a page after its end.
TWO_FACED = picture("GIF") + b"<script>localStorage.ran = 1</script>"


def attach(driver, run, task, title, content, media_type="image/png", size=(64, 48)):
    held = (run, task.id, driver.task(task).fencing_token)
    image = (Image(media_type, *size, len(content)), content)
    with driver.store.write() as tx:
        return artifacts.add(tx, *held, "screenshot", title, "", image).id


def loaded(page):
    """The text and the real width of each image, once all have come."""
    page.wait_for_load_state()
    script = "(all) => Promise.all(all.map((e) => e.decode().then(() => [e.alt, e.naturalWidth])))"
    return page.locator("#images img").evaluate_all(script)


def test_the_images_of_a_piece_of_work_stand_beside_its_diff(box, page):
    driver = WorkspaceDriver(box)
    driver.configure(check=["true"])
    other = driver.add("Another", worktree=True).task
    attach(driver, driver.claim(other), other, "Of other work", picture())
    queued = driver.add("Add the footer", land=True, hold=True)
    task, war = queued.task, driver.claim(queued.task)
    title = '<b>Wide</b> "page"'
    attach(driver, war, task, title, picture(size=(1600, 90)), size=(1600, 90))
    stale = attach(driver, war, task, "Stale", picture("WEBP"), "image/webp")

    with serving(box) as server:
        visit(page, server.link(f"/task/{task.id}"))
        assert loaded(page) == [["Stale", 64], [title, 1600]]
        with driver.store.write() as tx:
            artifacts.reject(tx, war, stale, driver.task(task).fencing_token, "Out of date")
        gif = attach(driver, war, task, "Moving", TWO_FACED, "image/gif")
        expect(page.locator("#images figcaption")).to_contain_text(["Moving", title])
        assert loaded(page) == [["Moving", 64], [title, 1600]]
        assert page.evaluate("window.stayed")
        assert page.locator(f'[src*="{stale}"], [href*="/image/{stale}"]').count() == 0

        driver.commit(driver.worktree(task).path, {"footer.html": "<footer>\n"})
        driver.complete(task, war)
        driver.drain()
        for path, scheme, width in (("task", "light", 1280), ("change", "dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            visit(page, server.link(f"/{path}/{queued.land.id}"))
            assert loaded(page) == [["Moving", 64], [title, 1600]]
            expect(page.locator(".file")).to_contain_text("<footer>")
            assert_usable(page)

        source = page.get_by_alt_text("Moving").get_attribute("src")
        with page.expect_response(f"**/image/{gif}?key=*") as opening:
            page.get_by_alt_text("Moving").click()
        page.wait_for_url("**/image/*")
        assert page.locator("img").evaluate("(e) => e.decode().then(() => e.naturalWidth)") == 64
        # So it could not read the token that the pages keep.
        assert page.evaluate("origin") == "null"
        headers = opening.value.headers
        assert headers["content-type"] == "image/gif"
        assert headers["x-content-type-options"] == "nosniff"
        assert headers["content-security-policy"].startswith("sandbox; default-src 'none'")
        # Its address is safe to copy: the key in it opens nothing else.
        assert (page.url.endswith(source), server.token in page.url) == (True, False)
        key = source.partition("key=")[2]
        for path in (f"/image/{stale}", "/", "/static/app.js"):
            assert server.ask(path, token="", key=key).status == 403
        assert server.ask("/", token=key).status == 403
        assert server.ask(f"/image/{gif}", token="").status == 403
        for id in (stale, "artifact_nothing"):
            assert server.ask(f"/image/{id}").status == 404
