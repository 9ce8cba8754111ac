"""A report's page, parsed."""

import html
import json
import re

import lithocluster


class Report:
    """A report, read without a browser."""

    def __init__(self, path, run, *arguments, **options):
        notes = []
        self.path = path
        feedback = lithocluster.Feedback(note=notes.append)
        self.result = run(*arguments, report=path, feedback=feedback, **options)
        assert path.exists(), notes
        self.body, rest = path.read_text().split('<script type="application/json" id="figures">')
        self.figures = json.loads(rest.partition("</script>")[0])

    def table(self, heading):
        """The cells of the first table after a heading."""
        table = self.body.split(f"<h3>{heading}</h3>")[1].partition("</table>")[0]
        rows = (re.findall("<td.*?>(.*?)</td>", row) for row in table.split("<tr>"))
        return [[html.unescape(re.sub("<.*?>", " ", c)).strip() for c in r] for r in rows if r]
