import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "astrosheep"
author = "The astrosheep developers"
project_copyright = "2027, the astrosheep developers"
release = installed_version("astrosheep")

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "pytest_doctestplus.sphinx.doctestplus",
    "reference_tables",
    "resolve_links",
]
default_role = "py:obj"
nitpicky = True  # With -W, a link that leads nowhere fails the build.
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
html_theme = "furo"
html_title = "astrosheep"
html_static_path = ["_static"]
html_css_files = ["lists.css"]
# scikit-learn adds such methods to an estimator, with links into its own manual.
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request"}
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
numpydoc_attributes_as_param_list = False
