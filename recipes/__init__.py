"""How the pretrained models are made: one labelled sky, seen through each camera."""
