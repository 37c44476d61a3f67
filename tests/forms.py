"""A page's forms as a browser would send them, hidden fields included."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlsplit


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)

    def submit(self, visitor, changes=(), status=200):
        """A change to None clears a tick. The status is that of the page that ends up showing."""
        values = self.values | dict(changes)
        data = {name: value for name, value in values.items() if value is not None}
        response = visitor.client.post(self.action, data=data, follow_redirects=True)
        assert status in (None, response.status_code), (response.status_code, response.text)
        return response


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._select, self._area = [], None, None

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self.forms.append(Form(given.get("action", "")))
        elif tag == "input":
            if given.get("type") not in ("checkbox", "radio", "file") or "checked" in given:
                self.forms[-1].values[given["name"]] = given.get("value", "")
        elif tag == "textarea":
            self._area = given["name"]
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and self._select:
            values = self.forms[-1].values
            if "selected" in given or self._select not in values:
                values[self._select] = given["value"]

    def handle_data(self, data):
        if self._area:
            self.forms[-1].values[self._area] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._select = self._area = None


def served_form(visitor, page, action=None):
    """The page's first form whose address ends with `action`, or else with the page's own."""
    response, parser = visitor.get(page), _Forms()
    assert response.status_code == 200, response.status_code
    parser.feed(response.text)
    ending = action or urlsplit(page).path
    found = [form for form in parser.forms if urlsplit(form.action).path.endswith(ending)]
    assert found, f"{page} has no form for {ending}"
    return found[0]
