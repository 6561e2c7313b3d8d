"""The Table-in, Table-out calls that join photometry to models."""
