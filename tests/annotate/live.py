"""Works the live screen as a person does, and counts the actions."""

from playwright.sync_api import expect

from tests.annotate.editor import PATIENCE, Editor


class LiveEditor:
    """Nodes are named by the numbers on the screen, from 1."""

    __init__, reopen, settle = Editor.__init__, Editor.reopen, Editor.settle
    actions = 0

    def ready(self):
        self.page.wait_for_selector(".cg-screen")
        self.page.locator(".lsf-controls [name=submit]").wait_for()
        self.settle()

    def press(self, keys):
        """Keys with spaces between them, and no pause."""
        for key in keys.split():
            self.page.keyboard.press(key)
            self.actions += 1

    def block(self, number):
        return self.page.locator(".cg-block").nth(number - 1)

    def click(self, number):
        self.block(number).click()
        self.actions += 1

    @property
    def tags(self):
        read = "all => all.map(tag => [...tag.children].map(chip => chip.textContent).join(', '))"
        return self.page.locator(".cg-tag").evaluate_all(read)

    @property
    def texts(self):
        return self.page.locator(".cg-text").all_text_contents()

    @property
    def selected(self):
        """None is the whole trace."""
        numbers = self.page.locator(".cg-block.cg-selected .cg-number").all_text_contents()
        return int(numbers[0]) if numbers else None

    @property
    def notice(self):
        return self.page.locator(".cg-notice").text_content()

    def pane(self, name):
        return self.page.locator(f".cg-{name} .cg-line").all_text_contents()

    def expect_saved(self, state="saved"):
        expect(self.page.locator(".cg-saved")).to_have_attribute("data-state", state, timeout=PATIENCE)

    def submit(self):
        """Waits for the next task, or for the end of the queue."""
        old = self.page.locator(".cg-screen").element_handle()
        with self.page.expect_response(
            lambda r: r.request.method != "GET" and "/annotations" in r.url and "/drafts" not in r.url
        ) as saved:
            self.press("Control+Enter")
        assert saved.value.ok
        self.page.wait_for_function(
            "old => ![null, old].includes(document.querySelector('.cg-screen'))"
            " || /no more tasks/i.test(document.body.innerText)",
            arg=old,
        )
        self.settle()
