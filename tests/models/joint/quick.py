OPTIONS = {"epochs": 60, "hidden": (32, 32)}
