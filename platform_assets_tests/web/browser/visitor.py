"""Someone who uses the console by keyboard alone."""

from playwright.sync_api import expect

_MAX_TABS = 400


class Visitor:
    """`errors` collects script errors, and requests that leave the server or show a key."""

    def __init__(self, browser, url, width):
        self.page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
        self.url, self.errors = url, []
        self.page.on("request", self._check_request)
        # Playwright intercepts file choosers only some time after the first listener is added, so one is added early.
        self.page.on("filechooser", lambda chooser: None)
        self.page.on("pageerror", self.errors.append)
        self.page.on("console", lambda line: "Content Security" in line.text and self.errors.append(line.text))

    def _check_request(self, request):
        if not request.url.startswith(self.url) or "secret" in request.url:
            self.errors.append(request.url)

    def tab_to(self, control):
        """Fails if the Tab key never reaches the control, or if the page is wider than the window."""
        expect(control).to_be_visible()
        self.page.wait_for_load_state()
        self.assert_fits()
        element = control.element_handle()
        for _ in range(_MAX_TABS):
            if element.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    def assert_fits(self):
        assert self.page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0, self.page.url

    def press(self, name, role="button"):
        self.tab_to(self.page.get_by_role(role, name=name).first)
        self.page.keyboard.press("Space" if role == "checkbox" else "Enter")

    def follow(self, name):
        with self.page.expect_navigation():
            self.press(name, "link")

    def type(self, label, text):
        self.tab_to(self.page.get_by_label(label).first)
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.insert_text(text)

    def choose(self, label, option):
        """In a closed list, typing an option's text selects it."""
        self.tab_to(self.page.get_by_label(label).first)
        self.page.keyboard.type(option)

    def attach(self, label, path):
        self.tab_to(self.page.get_by_label(label).first)
        with self.page.expect_file_chooser() as chooser:
            self.page.keyboard.press("Space")
        chooser.value.set_files(path)

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text)
        self.assert_fits()
