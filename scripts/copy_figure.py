"""Copy a page's main figure into the manual: ``python scripts/copy_figure.py NAME FOLDER``."""

import base64
import re
import sys
from pathlib import Path

CAPTIONS = {
    "reservoir": "Fig. 2. Skill by lead: supercritical",
    "review": "The deep ensemble: The forecast",
    "precursors": "Link strength: Fig. 2",
    "teleconnections": "The tropical Atlantic: Correlation, leak-free",
    "dipole": "Skill by lead: SON: Correlation",
    "rain-tutorial": "The likeliest tercile",
}

name, folder = sys.argv[1:]
page = Path(folder, "index.html").read_text(encoding="utf-8")
image = re.search(rf'base64,([^"]*)" alt="{re.escape(CAPTIONS[name])}', page)[1]
(Path(__file__).parents[1] / f"docs/figures/{name}.svg").write_bytes(base64.b64decode(image))
