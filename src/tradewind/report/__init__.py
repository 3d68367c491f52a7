"""Words, figures and pages, made from finished results.

This package holds what the pages share: `wording`, `figures`, `maps`, and `render` with the layout in
``templates``. Each page is a module in `pages`, with its own template beside it.
"""

from collections.abc import Mapping
from typing import Any

Summary = Mapping[str, Any]  # a result, or a part of one, as nested dictionaries
