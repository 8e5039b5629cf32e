"""A dialect of SQLAlchemy 1.4 and 2 for flightd, over the Flight SQL driver of ADBC."""
