"""In Chromium, with real git: a change is read file by file, and then answered."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.repos.workspace import WorkspaceDriver
from tests.support.web.browser import assert_usable, button, visit
from tests.support.web.ui import serving

pytestmark = pytest.mark.browser

CODE = 'def total(cart):\n    # <b>Rounded</b>\n    return round(sum(cart), 2) or "none"\n'
LOCK = "".join(f'"package-{n}": "{"0" * 60}"\n' for n in range(2500))


@pytest.fixture
def driver(box):
    made = WorkspaceDriver(box)
    made.configure(check=["sh", "-c", "test ! -e broken"])
    return made


@pytest.fixture
def server(box, driver):
    with serving(box) as running:
        yield running


def file(page, path):
    return page.locator(f'.file[data-path="{path}"]')


def fell(page):
    return page.locator(".fell li > p > :first-child")


def test_a_lock_file_pushes_no_file_out_and_crlf_breaks_no_line(driver, server, page):
    files = {"a.lock": LOCK, "b.bat": "echo one\r\necho two\r\n", "c.py": CODE}
    land = driver.held(files=files | {"mixed.txt": "unix\ndos\r\n"})

    for path in (f"/task/{land.id}", f"/change/{land.id}"):
        visit(page, server.link(path))
        assert file(page, "c.py").locator(".added").all_text_contents() == CODE.splitlines()
        assert file(page, "b.bat").locator(".added").all_text_contents() == ["echo one", "echo two"]
        assert "\ufffd" not in page.locator("main").inner_text()
    expect(page.locator(".mixed .crlf")).to_have_text("dos")
    colours = file(page, "c.py").locator(".added span")
    assert len(set(colours.evaluate_all("(all) => all.map((e) => getComputedStyle(e).color)"))) > 4
    for scheme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        assert_usable(page)

    file(page, "a.lock").get_by_role("link", name="Read all of it").click()
    expect(page.locator(".added")).to_have_count(2500)


def test_a_held_change_is_read_and_landed(driver, server, page):
    land = driver.held("Add the total", {"cart.py": CODE})
    (held,) = driver.holding()
    visit(page, server.link("/report"))
    page.get_by_role("link", name="Read the change").click()
    expect(page.locator(".facts")).to_contain_text("check passed")
    button(page, f"Land {held.commit[:7]}").click()
    expect(page.locator("#toast")).to_have_text(f"Landing {held.commit[:12]}: Add the total")

    driver.drain()
    assert (driver.repo / "cart.py").read_text() == CODE
    expect(page.locator(".pill")).to_have_text("landed")
    page.get_by_role("link", name="Report").click()
    expect(page.locator("#landed code")).to_have_text(driver.git("rev-parse", "main")[:7])
    expect(page.locator("#landed .tag")).to_have_text("checked")
    assert "+def total" in server.json(f"/task/{land.id}.json")["diff"]["text"]


def test_a_change_that_is_sent_back_cannot_be_landed_unread(box, driver, server, page):
    land = driver.held("Add the total", {"cart.py": CODE})
    (read,) = driver.holding()
    visit(page, server.link(f"/change/{land.id}"))
    other_tab = page.context.new_page()
    visit(other_tab, server.link(f"/change/{land.id}"))
    button(other_tab, "Send back").click()
    expect(other_tab.locator("#toast")).to_contain_text("Say what should change")
    other_tab.get_by_label("Your comment").fill("Add a test.")
    button(other_tab, f"Land {read.commit[:7]}").click()
    expect(other_tab.locator("#toast")).to_contain_text("Nobody would read your comment")
    button(other_tab, "Send back").click()
    expect(other_tab.locator("#toast")).to_have_text("Sent back: Add the total")

    revision = driver.ready("execute")
    assert "Add a test." in box.task(revision.id)["body"]
    driver.do(revision, {"test_cart.py": "assert True\n"})
    driver.drain()
    expect(page.get_by_text("no longer the change that you opened")).to_be_visible()
    expect(page.locator("[data-post]")).to_have_count(0)
    for body in ({"commit": read.commit}, {}):
        assert server.ask(f"/api/change/{land.id}/land", body).status == 400
    (revised,) = driver.holding()

    page.get_by_role("link", name="Read the new one").click()
    expect(fell(page)).to_have_text(["cart.py", "test_cart.py"])
    expect(button(page, f"Land {revised.commit[:7]}")).to_be_enabled()


def test_a_held_change_is_dropped_and_the_page_says_where_it_is_kept(driver, server, page):
    land = driver.held()
    visit(page, server.link(f"/change/{land.id}"))
    button(page, "Drop").click()
    expect(page.locator("#toast")).to_contain_text(driver.worktree_of(land).branch)
    expect(page.locator(".pill")).to_have_text("kept")
    assert (driver.statuses(land), driver.holding()) == (["cancelled"], [])


def test_a_conflict_offers_no_replay_and_its_button_sends_it_to_war(driver, server, page):
    land = driver.finished(files={"README.md": "Ours.\n"})
    driver.commit(driver.repo, {"README.md": "Theirs.\n"})
    assert driver.land(land).status == "failed"
    visit(page, server.url)
    expect(page.locator(".controls:visible [data-post]").first).to_have_text(
        "Try the landing again"
    )
    expect(button(page, "Replay")).to_have_count(0)

    button(page, "Try the landing again").click()
    expect(page.get_by_text("Nothing waits on you.")).to_be_visible()
    driver.drain()
    assert driver.ready("execute").title.startswith("Mend")


@pytest.mark.parametrize("worktree", [True, False])
def test_a_task_shows_where_its_shell_edits_fell(box, driver, server, page, worktree):
    earlier = {"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
    start = "mkdir -p docs src/shop && touch docs/a src/shop/cart.py && git add . && git commit -mA"
    box.run("sh", "-c", start, cwd=driver.repo, env=earlier)
    box.run("touch", "-t", "202001010000", "my-notes", cwd=driver.repo)
    task = driver.add(worktree=worktree).task
    driver.claim(task)
    edits = """echo 1 > src/shop/cart.py && git commit -qam B
        mkdir tests && echo 2 > tests/new.py && rm README.md"""
    box.run("sh", "-ec", edits, cwd=driver.worktree(task).path if worktree else driver.repo)

    visit(page, server.link(f"/task/{task.id}"))
    expect(fell(page)).to_have_text(["src/shop/", "cart.py", "tests/", "new.py", "README.md"])
    expect(page.locator(".untouched")).to_have_text("Untouched: docs/")


def test_odd_files_keep_their_own_patches(box, driver, server, page):
    driver.commit(driver.repo, {"old name": CODE, "link": "A file.\n", "run": "true\n"})
    queued = driver.add(land=True, hold=True)
    run, path = driver.claim(queued.task), driver.worktree(queued.task).path
    edits = "git mv 'old name' new.py; ln -sf new.py link; chmod +x run; printf '\\0' > image"
    box.run("sh", "-ec", edits, cwd=path)
    (path / os.fsdecode(b"caf\xe9 <i>#?*")).write_text("x" * 200_000)
    (path / "z.diff").write_text("diff --git a/q b/q\n@@ -1 +1 @@\n")
    box.git(path, "add", ".")
    box.git(path, "commit", "-qm", "Odd")
    driver.complete(queued.task, run)

    visit(page, server.link(f"/change/{queued.task.id}"))
    expect(file(page, "new.py").locator("summary")).to_contain_text("old name → new.py")
    expect(file(page, "link").locator(".removed, .added")).to_have_text(["A file.", "new.py"])
    expect(file(page, "run")).to_contain_text("new mode 100755")
    expect(file(page, "image")).to_contain_text("A binary file.")
    expect(file(page, "z.diff").locator(".added")).to_have_count(2)
    page.get_by_role("link", name="Read all of it").click()
    expect(page.locator(".file .added")).to_have_text("x" * 200_000)


def test_very_many_files_and_lines_come_in_pages(driver, server, page):
    files = {f"f{n:03}": "a\n" for n in range(200)}
    land = driver.held(files=files | {"long": "".join(f"{n}\n" for n in range(6000))})
    visit(page, server.link(f"/change/{land.id}"))
    for link in ("1 more file", "Read all of it", "The next lines"):
        page.get_by_role("link", name=link).click()
    expect(page.locator(".added").last).to_have_text("5999")


def test_colouring_does_not_let_a_secret_through(box, driver, page):
    box.env["SHOP_API_KEY"] = secret = "sk-live-4f9a-77c1-b2d8-e6a0"
    land = driver.held(files={"keys.py": f"key = {secret}\n"})
    with serving(box) as server:
        for query in ({}, {"file": "keys.py"}):
            visit(page, server.link(f"/change/{land.id}", **query))
            expect(page.locator(".added")).to_have_text("key = [secret]")
