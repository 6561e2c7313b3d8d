from importlib.metadata import version as installed_version

project = "astrosheep"
author = "The astrosheep developers"
project_copyright = "2027, the astrosheep developers"
release = installed_version("astrosheep")

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "pytest_doctestplus.sphinx.doctestplus",
]
default_role = "py:obj"
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "astrosheep"
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
