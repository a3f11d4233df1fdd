"""Sphinx settings for the manual. Build it with `sphinx-build -W -c docs . site`.

The source folder is the repository's root, so that the same relative links work on the site and in a
repository browser.
"""

from importlib import metadata

project = "cotgold"
release = metadata.version("cotgold")
extensions = ["myst_parser", "sphinx_external_toc"]

external_toc_path = "docs/contents.yml"
include_patterns = [
    "*.md",
    "docs/**",
    "examples/README.md",
    "schemas/labelling-guide.md",
    "annotate/screen/keys.md",
]
exclude_patterns = [".*", "node_modules", "site"]
source_suffix = {".md": "markdown"}
myst_heading_anchors = 4
# Typographic quotes and dashes would turn the -- of a flag into a dash.
smartquotes = False

html_theme = "furo"
html_title = f"cotgold {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
