"""How the pretrained models are made: ``python -m recipes NAME DATA MODEL``."""
