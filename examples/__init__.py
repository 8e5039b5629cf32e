"""Programs that show flightd at work beside other systems."""
