"""Apache Superset, in headless Chromium, against flightd: `make superset`."""
