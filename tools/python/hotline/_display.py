"""Shows a cell's report so that each viewer of the notebook gets the best that it allows.

| Viewer                             | Shows                                    |
|------------------------------------|------------------------------------------|
| A trusted notebook                 | The page, in a frame                     |
| An untrusted notebook              | The <img> and the text beside that frame |
| An export that sanitises its HTML  | The picture's own output, and the text   |
| A terminal                         | The text                                 |
"""

from __future__ import annotations

import base64
import html
import re

from IPython.display import display

_FRAME_HEIGHT = 720  # In pixels.

# A viewer that keeps the frame keeps these rules too. They hide what stands in for the frame.
_STYLE = """<style>
.hotline-report ~ img, :has(> .hotline-report) + pre,
.jp-OutputArea-child:has(+ .jp-OutputArea-child .hotline-report) { display: none !important; }
</style>"""


def show_report(page: str, picture: str, text: str, notes: str, hint: str) -> None:
    """`page` is the report's HTML, and `picture` an SVG. Only a terminal shows `hint`."""
    picture = _without_script(picture)
    display({"image/svg+xml": picture}, raw=True)

    # In a sandbox the page's script runs, and cannot touch the notebook.
    frame = (f'<iframe class="hotline-report" sandbox="allow-scripts" title="Hotline report" '
             f'srcdoc="{html.escape(page)}" '
             f'style="width:100%;height:{_FRAME_HEIGHT}px;border:0;resize:vertical"></iframe>')
    encoded = base64.b64encode(picture.encode()).decode()
    image = f'<img alt="Flame graph" src="data:image/svg+xml;base64,{encoded}">'
    # A sanitising export prints as text the tags that it does not allow. It also drops each style
    # attribute, and then JupyterLab's own classes hide that text.
    live = ('<div class="lm-Widget lm-mod-hidden" style="display:block !important">'
            f"{_STYLE}{frame}{image}</div>")
    words = "".join(f'<pre style="overflow-x:auto">{html.escape(part)}</pre>'
                    for part in (text, notes) if part)
    display({"text/html": live + words, "text/plain": text + notes + hint}, raw=True)


def _without_script(svg: str) -> str:
    """A user's text has no < in it, so these tags are the graph's own."""
    return re.sub(r"<\?xml[^>]*>|<(script|style|metadata)[^<]*</\1>", "", svg).strip()
