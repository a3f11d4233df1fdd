"""Works Label Studio's editor as a person does: by mouse and keys."""

from playwright.sync_api import expect

PATIENCE = 60_000

_POINT = """([offset, side]) => {
  const walker = document.createTreeWalker(document.querySelector('.cot .lsf-htx-richtext'), 5);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const signs = node.nodeType === 3 ? [...node.data] : node.tagName === 'BR' ? ['\\n'] : [];
    if (offset < signs.length) {
      const range = document.createRange();
      range.setStart(node, signs.slice(0, offset).join('').length);
      range.setEnd(node, signs.slice(0, offset + 1).join('').length);
      const box = range.getBoundingClientRect();
      return [box.left + box.width * side, box.top + box.height / 2];
    }
    offset -= signs.length;
  }
}"""


class Editor:
    """Nodes are named by the numbers on the screen, from 1."""

    def __init__(self, page, link, email, password):
        self.page, self.link = page, link
        page.set_default_timeout(PATIENCE)
        page.goto(link)
        page.fill("#email", email)
        page.fill("#password", password)
        page.keyboard.press("Enter")
        self.ready()

    def ready(self):
        self.page.wait_for_selector(".cot .lsf-richtext__line")
        self.page.get_by_test_id("bottombar-submit-button").wait_for()
        self.settle()

    def reopen(self):
        self.page.goto(self.link)
        self.ready()

    def settle(self):
        self.page.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done), 150))")

    @property
    def kind(self):
        return self.page.locator(".banner .kind").text_content()

    @property
    def side(self):
        return self.page.locator(".side").text_content()

    @property
    def tags(self):
        labelled = self.page.locator(".cot [data-label]")
        return [
            tag.partition(":")[2] for tag in labelled.evaluate_all("all => all.map(e => e.dataset.label)")
        ]

    def highlighted(self, number):
        """The text under a node, without its line breaks."""
        own = self._tag(number).evaluate("e => [...e.classList].find(c => c.startsWith('htx-highlight-'))")
        return "".join(self.page.locator(f".{own}").all_text_contents())

    def _tag(self, number):
        return self.page.locator(f'.cot [data-index="{number}"]')

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def _click(self, number):
        self._tag(number).evaluate("e => e.scrollIntoView({block: 'center'})")
        self.settle()
        box = self._tag(number).evaluate("e => e.getClientRects()[0].toJSON()")
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.settle()

    def select(self, number):
        self.press("Escape")
        self._click(number)
        expect(self._tag(number)).to_contain_class("__active", timeout=PATIENCE)

    def mark(self, number, *keys):
        self.select(number)
        self.press(*keys, "Escape")

    def tick(self, row, choice):
        self.page.locator(f".closing .{row}").get_by_text(choice).first.click()
        self.settle()

    def link_to(self, source, target):
        self.select(source)
        self.press("Alt+r")
        self._click(target)
        self.press("Escape")

    def _relation(self, place):
        self.page.locator("#Relations-draggable").click()
        row = self.page.locator(".lsf-relations__item").nth(place)
        row.hover()
        return row

    def delete_link(self, place):
        self._relation(place).get_by_label("Delete Relation").click()
        self.settle()

    def type_link(self, place, kind):
        row = self._relation(place)
        row.get_by_label("Show Relation Labels").click()
        row.get_by_role("button").last.click()
        self.page.get_by_role("option", name=kind).click()
        self.press("Escape")

    def _drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=6)
        self.page.mouse.up()
        self.settle()

    def move_edge(self, number, side, offset):
        """Drags the node's `left` or `right` handle to an offset of the reasoning."""
        self.select(number)
        box = self.page.locator(f".cot area.__resize_{side}").bounding_box()
        point = self.page.evaluate(_POINT, [offset, 0.1] if side == "left" else [offset - 1, 0.9])
        self._drag((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), point)
        self.press("Escape")

    def new_node(self, key, start, end):
        self.press("Escape", key)
        self._drag(self.page.evaluate(_POINT, [start, 0.1]), self.page.evaluate(_POINT, [end - 1, 0.9]))
        self.press("Escape")

    def _finish(self, button):
        def saving(response):
            return response.request.method == "POST" and "/annotations" in response.url

        self.page.evaluate("document.querySelector('.cot').dataset.old = 'yes'")
        with self.page.expect_response(saving) as saved:
            button.click()
        assert saved.value.ok
        self.page.wait_for_selector(".cot[data-old]", state="detached")
        self.page.locator(".cot .lsf-richtext__line").or_(
            self.page.get_by_text("No more tasks")
        ).first.wait_for()
        self.settle()

    def submit(self):
        self._finish(self.page.get_by_test_id("bottombar-submit-button"))

    def skip(self):
        self._finish(self.page.get_by_test_id("bottombar-skip-button"))
