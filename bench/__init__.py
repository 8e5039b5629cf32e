"""Times flightd beside other readers and writers of the same Paimon tables. See README.md."""
