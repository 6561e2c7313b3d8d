"""Options that make a fit on a few hundred rows take a second or two."""

OPTIONS = {"trials": 1, "max_trees": 25}
